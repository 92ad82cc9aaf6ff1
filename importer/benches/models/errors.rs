//! How far levels of detail are from full detail, at the numbers of triangles that gltfpack gives.

#[allow(dead_code)]
#[path = "../../tests/models/exported.rs"]
mod exported;

use std::{
    fs,
    path::{Path, PathBuf},
};

use lodestone_testkit::bench::Figure;

use self::exported::Exported;
use crate::{
    distance::{Distance, Surface},
    gltfpack, project,
};

/// gltfpack as it is, where it may cross hard edges, and where it may also move vertices.
const MODES: [&[&str]; 3] = [&[], &["-sp"], &["-sp", "-sv"]];
/// Smaller distances are rounding, as a share of a model's size.
const NOISE: f64 = 1e-6;

/// One level from each program. Distances are shares of the model's size.
struct Pair {
    name: String,
    ours: Distance,
    theirs: Distance,
}

pub fn compare(models: &[PathBuf]) {
    let fulls: Vec<Surface> =
        models.iter().map(|model| surface(&fs::read(model).unwrap())).collect();
    for mode in MODES {
        let pairs = models.iter().zip(&fulls).flat_map(|(model, full)| pairs(model, full, mode));
        let pairs: Vec<Pair> = pairs.collect();
        let peer = format!("`{}`", [&["-si"], mode].concat().join(" "));
        if pairs.is_empty() {
            println!("  {peer} makes no level");
            continue;
        }
        // Lodestone's levels share their vertices, so moving them is no like for like.
        let has_target = !mode.contains(&"-sv");
        record(&pairs, "mean error", &peer, has_target, |distance| distance.mean * 1000.0, "‰");
        record(
            &pairs,
            "largest error",
            &peer,
            has_target,
            |distance| distance.largest * 1000.0,
            "‰",
        );
        record(&pairs, "turn of normals", &peer, false, |distance| distance.normals, "°");
    }
}

/// The geometric mean over all levels and, if there is a target, the level that does worst.
fn record(
    pairs: &[Pair],
    what: &str,
    peer: &str,
    has_target: bool,
    value: fn(&Distance) -> f64,
    unit: &'static str,
) {
    let mean = |side: fn(&Pair) -> &Distance| {
        (pairs.iter().map(|pair| value(side(pair)).ln()).sum::<f64>() / pairs.len() as f64).exp()
    };
    Figure::new(format!("The {what}, over {} levels", pairs.len()), mean(|pair| &pair.ours), unit)
        .over(peer, mean(|pair| &pair.theirs))
        .record();
    let ratio = |pair: &Pair| value(&pair.ours) / value(&pair.theirs);
    if let Some(worst) =
        pairs.iter().max_by(|a, b| ratio(a).total_cmp(&ratio(b))).filter(|_| has_target)
    {
        Figure::new(format!("The same at its worst, {}", worst.name), value(&worst.ours), unit)
            .over(peer, value(&worst.theirs))
            .at_most(1.0);
    }
}

fn pairs(model: &Path, full: &Surface, mode: &[&str]) -> Vec<Pair> {
    // gltfpack goes first, since it often stops short of a share. A level that hardly shrinks is left out.
    let mut theirs = Vec::<Surface>::new();
    for share in gltfpack::SHARES {
        let options =
            [&["-noq", "-kn", "-km", "-si", share], &gltfpack::ERROR_LIMIT[..], mode].concat();
        let level = surface(&gltfpack::pack(model, &options));
        if (1..theirs.last().unwrap_or(full).len() * 9 / 10).contains(&level.len()) {
            theirs.push(level);
        }
    }
    let shares: Vec<f64> =
        theirs.iter().map(|level| level.len() as f64 / full.len() as f64).collect();
    let project = project(&[model.into()], "", &format!("lods = {shares:?}, position_error = 0"));
    project.cook();

    let measure = |level: &Surface| {
        let Distance { mean, largest, normals } = full.distance(level);
        let [mean, largest] = [mean, largest].map(|distance| (distance / full.size()).max(NOISE));
        Distance { mean, largest, normals }
    };
    let file = model.file_name().unwrap().to_str().unwrap();
    let pair = |(lod, theirs): (usize, &Surface)| {
        let ours = surface(&project.export(file, "glb", &["--lod", &lod.to_string()]));
        let name = format!("{file} with {} triangles beside {}", ours.len(), theirs.len());
        let (ours, theirs) = (measure(&ours), measure(theirs));
        let [mean, largest] = [ours.mean / theirs.mean, ours.largest / theirs.largest];
        println!("    {name} {mode:?}: mean {mean:.2}×, largest {largest:.2}×");
        Pair { name, ours, theirs }
    };
    (1..).zip(&theirs).map(pair).collect()
}

/// The triangles of a GLB, at rest.
fn surface(glb: &[u8]) -> Surface {
    let exported = Exported::parse(glb);
    let triangles = if exported.gltf.meshes().len() == 0 { Vec::new() } else { exported.rest().0 };
    let corners = |triangle: &[exported::Corner; 3]| triangle.map(|at| (at.position, at.normal));
    Surface::new(triangles.iter().map(corners).collect())
}
