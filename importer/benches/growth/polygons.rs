//! One OBJ face with very many corners.

use std::{f64::consts::TAU, fmt::Write};

use lodestone_testkit::Project;

use crate::Case;

pub const CASES: &[Case] = &[
    Case::cooks("Corners of a disc", 10_000, disc),
    Case::cooks("Corners of a star", 10_000, star),
    Case::cooks("Corners of a comb", 10_000, comb),
    Case::cooks("Corners of a spiral", 10_000, spiral),
];

fn write(project: &Project, count: usize, corner: impl Fn(usize) -> [f64; 2]) {
    let (mut text, mut face) = (String::new(), String::from("f"));
    for index in 0..count {
        let [x, y] = corner(index);
        writeln!(text, "v {x:.9} {y:.9} 0").unwrap();
        write!(face, " {}", index + 1).unwrap();
    }
    project.write("a.obj", text + &face + "\n");
}

fn polar(radius: f64, turns: f64) -> [f64; 2] {
    let (sin, cos) = (turns * TAU).sin_cos();
    [radius * cos, radius * sin]
}

fn disc(project: &Project, count: usize) {
    write(project, count, |index| polar(10.0, index as f64 / count as f64));
}

fn star(project: &Project, count: usize) {
    write(project, count, |index| polar([10.0, 5.0][index % 2], index as f64 / count as f64));
}

fn comb(project: &Project, count: usize) {
    let width = (count / 2 - 2) as f64 * 0.01;
    write(project, count, |index| match count - index {
        1 => [0.0, 2.0],
        2 => [width, 2.0],
        _ => [(index / 2) as f64 * 0.01, [1.0, 0.0, 0.0, 1.0][index % 4]],
    });
}

/// A band that winds outward twenty times, and comes back along its inner side.
fn spiral(project: &Project, count: usize) {
    write(project, count, |index| {
        let turns = index.min(count - 1 - index) as f64 / count as f64 * 40.0;
        polar(turns + if index < count / 2 { 1.5 } else { 1.0 }, turns)
    });
}
