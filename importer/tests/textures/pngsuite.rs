//! PngSuite against a decoder that is written here from the PNG specification.

use std::{fs, io::Read};

use image::RgbaImage;
use lodestone_testkit::{Project, corpus};

use crate::studio::*;

/// A project with the valid or the corrupt files, and their names.
fn suite(corrupt: bool) -> (Project, Vec<String>) {
    // Most of the files have a gamma of 1, and what is compared is their stored numbers.
    let project = project(RGBA, &[("*", "ignore_tags = true")]);
    let mut names = Vec::new();
    for entry in fs::read_dir(corpus("pngsuite")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.ends_with(".png") && name.starts_with('x') == corrupt {
            project.copy(&corpus("pngsuite").join(&name), &name);
            names.push(name);
        }
    }
    (project, names)
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn every_valid_file_cooks_to_its_exact_pixels() {
    let (project, names) = suite(false);
    assert_eq!(names.len(), 161);
    project.cook();
    for name in names {
        let expected = reference(&fs::read(project.source(&name)).unwrap());
        assert!(levels(&project, &name)[0] == *expected.as_raw(), "{name}");
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn every_corrupt_file_is_refused_by_name() {
    let (project, names) = suite(true);
    assert_eq!(names.len(), 14);
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let run = project.run(&["cook", "--json"]).exits_with(1).says(&names);
    assert_eq!(run.json()["failed"], 14);
}

fn number(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |all, &byte| all << 8 | u32::from(byte))
}

/// The data of every chunk of a kind, joined.
fn chunks(file: &[u8], kind: &[u8]) -> Vec<u8> {
    let (mut rest, mut data) = (&file[8..], Vec::new());
    while !rest.is_empty() {
        let len = number(&rest[..4]) as usize;
        if &rest[4..8] == kind {
            data.extend(&rest[8..8 + len]);
        }
        rest = &rest[12 + len..];
    }
    data
}

fn unfilter(filter: u8, row: &mut [u8], above: &[u8], step: usize) {
    for at in 0..row.len() {
        let before = |bytes: &[u8]| at.checked_sub(step).map_or(0, |at| i32::from(bytes[at]));
        let (a, b, c) = (before(row), i32::from(above[at]), before(above));
        let paeth = [a, b, c].into_iter().min_by_key(|near| (a + b - c - near).abs());
        let predicted = [0, a, b, (a + b) / 2, paeth.unwrap()][usize::from(filter)];
        row[at] = row[at].wrapping_add(predicted as u8);
    }
}

fn reference(file: &[u8]) -> RgbaImage {
    let [header, palette, clear, packed] =
        [b"IHDR", b"PLTE", b"tRNS", b"IDAT"].map(|kind| chunks(file, kind));
    let (width, height) = (number(&header[..4]), number(&header[4..8]));
    let (depth, kind) = (usize::from(header[8]), usize::from(header[9]));
    let channels = [1, 0, 3, 1, 2, 0, 4][kind];
    let most = (1u32 << depth) - 1;
    let color = |samples: &[u32]| {
        let byte = |at: usize| ((samples[at] * 255 + most / 2) / most) as u8;
        let keyed = if clear.chunks(2).map(number).eq(samples.iter().copied()) { 0 } else { 255 };
        let index = samples[0] as usize;
        match kind {
            0 => [byte(0), byte(0), byte(0), keyed],
            2 => [byte(0), byte(1), byte(2), keyed],
            3 => [
                palette[3 * index],
                palette[3 * index + 1],
                palette[3 * index + 2],
                *clear.get(index).unwrap_or(&255),
            ],
            4 => [byte(0), byte(0), byte(0), byte(1)],
            _ => [0, 1, 2, 3].map(byte),
        }
    };
    // Each pass's first column and row, then their steps.
    let passes: &[[u32; 4]] = match header[12] {
        0 => &[[0, 0, 1, 1]],
        _ => &[
            [0, 0, 8, 8],
            [4, 0, 8, 8],
            [0, 4, 4, 8],
            [2, 0, 4, 4],
            [0, 2, 2, 4],
            [1, 0, 2, 2],
            [0, 1, 1, 2],
        ],
    };
    let mut stream = flate2::read::ZlibDecoder::new(&packed[..]);
    let mut image = RgbaImage::new(width, height);
    for &[left, top, across, down] in passes.iter().filter(|pass| pass[0] < width) {
        let columns = (left..width).step_by(across as usize);
        let mut above = vec![0; (columns.len() * channels * depth).div_ceil(8)];
        for y in (top..height).step_by(down as usize) {
            let mut row = vec![0; above.len() + 1];
            stream.read_exact(&mut row).unwrap();
            let filter = row.remove(0);
            unfilter(filter, &mut row, &above, (channels * depth).div_ceil(8));
            for (index, x) in columns.clone().enumerate() {
                let sample = |channel: usize| {
                    let bit = (index * channels + channel) * depth;
                    let bytes = &row[bit / 8..][..depth.div_ceil(8)];
                    number(bytes) >> (8 * bytes.len() - depth - bit % 8) & most
                };
                image.get_pixel_mut(x, y).0 = color(&(0..channels).map(sample).collect::<Vec<_>>());
            }
            above = row;
        }
    }
    image
}
