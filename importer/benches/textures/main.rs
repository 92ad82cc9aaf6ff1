//! Whole texture cooks, from PNG to blocks with mips, beside the encoders of `ctt`.
//!
//! ```text
//! cargo bench -p lodestone-importer --bench textures -- --images DIR [--threads N] [PART]...
//! ```
//!
//! The parts are `bc7`, `bc5`, `bc4`, `astc`, `rdo` and `scaling`; the default is all, on one thread and
//! then on every core. `CTT` names the peers' program, if it is not on the path. Each PNG in the folder
//! has the role that the importer guesses from its name.

mod peers;
mod pictures;

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Instant,
};

use lodestone_formats::codec::Codec;
use lodestone_testkit::{
    Project,
    bench::{Figure, heading, median, not_run, wants},
};
use rayon::prelude::*;

use crate::{peers::Peer, pictures::Picture};

/// A format, and the roles that are cooked to it.
#[derive(Clone, Copy)]
struct Format {
    name: &'static str,
    platform: &'static str,
    roles: &'static [&'static str],
}

const BC: &str = "textures = \"bc\"";
const BC7: Format = Format { name: "BC7", platform: BC, roles: &["color", "data"] };
const BC5: Format = Format { name: "BC5", platform: BC, roles: &["normal"] };
const BC4: Format = Format { name: "BC4", platform: BC, roles: &["mask"] };
const ASTC_4X4: Format = Format {
    name: "ASTC 4x4",
    platform: "textures = \"astc\"\nastc_block = \"4x4\"",
    roles: &["color", "data", "normal", "mask"],
};
const ASTC_6X6: Format =
    Format { name: "ASTC 6x6", platform: "textures = \"astc\"\nastc_block = \"6x6\"", ..ASTC_4X4 };

/// One encoder's work on the pictures of one format.
struct Outcome {
    seconds: f64,
    /// A KTX2 file for each picture.
    files: Vec<Vec<u8>>,
    /// Empty unless the round reports quality.
    psnrs: Vec<f64>,
}

/// The least that is aimed for, each against the peer.
#[derive(Clone, Copy, Default)]
struct Targets {
    speed: Option<f64>,
    mean_gain: Option<f64>,
    worst_gain: Option<f64>,
}

/// The benchmark on one number of threads.
struct Round<'a> {
    pictures: &'a [Picture],
    scratch: &'a Path,
    threads: usize,
    /// Quality does not depend on the threads, so only the first round reports it.
    reports_quality: bool,
}

const PARTS: [&str; 6] = ["bc7", "bc5", "bc4", "astc", "rdo", "scaling"];

fn main() {
    let option = |name: &str| env::args().skip_while(|arg| arg != name).nth(1);
    let Some(folder) = option("--images").map(PathBuf::from) else {
        return not_run("Textures", "no folder of pictures was given");
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut thread_counts =
        option("--threads").map_or(vec![1, cores], |count| vec![count.parse().unwrap()]);
    thread_counts.dedup();
    let scratch = tempfile::tempdir().unwrap();
    let pictures = pictures::load(&folder, scratch.path());
    for (number, &threads) in thread_counts.iter().enumerate() {
        heading(&format!("{threads} thread(s)"));
        let reports_quality = number == 0;
        let round =
            Round { pictures: &pictures, scratch: scratch.path(), threads, reports_quality };
        if peers::is_installed() {
            round.beside_peers();
        } else {
            not_run("The peers", "`ctt` is not installed");
        }
        if wants("rdo", &PARTS) {
            [BC7, BC5, BC4, ASTC_4X4, ASTC_6X6].into_iter().for_each(|format| round.rdo(format));
        }
        if wants("scaling", &PARTS) && threads > 1 {
            round.many_textures();
            round.large_png();
        }
    }
}

/// The median seconds of five runs, or of as many as start within three seconds. `prepare` is not timed.
fn timed(prepare: impl Fn(), work: impl Fn()) -> f64 {
    let mut times = Vec::new();
    while times.len() < 5 && times.iter().sum::<f64>() < 3.0 {
        prepare();
        let start = Instant::now();
        work();
        times.push(start.elapsed().as_secs_f64());
    }
    median(times)
}

/// The seconds of the whole `importer` process, from no cache to a published build.
fn time_cook(project: &Project, quality: &str, threads: usize) -> f64 {
    let forget = || {
        for entry in fs::read_dir(project.path("")).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() && path != project.source("") {
                fs::remove_dir_all(path).unwrap();
            }
        }
    };
    let args = ["cook", "--quality", quality, "--jobs", &threads.to_string()];
    timed(forget, || drop(project.run(&args).success()))
}

/// A project that compresses every picture, with more keys for its `texture` rule.
fn project(format: Format, keys: &str) -> Project {
    pictures::project(&format!(
        "[platforms.only]\n{}\n[[rules]]\nmatch = \"*\"\ntexture = {{ exact = false{keys} }}\n",
        format.platform
    ))
}

fn at_least(figure: Figure, target: Option<f64>) {
    match target {
        Some(target) => figure.at_least(target),
        None => figure.record(),
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

impl Round<'_> {
    fn pictures(&self, format: Format) -> Vec<&Picture> {
        let has_role = |picture: &&Picture| format.roles.contains(&picture.role.as_str());
        self.pictures.iter().filter(has_role).collect()
    }

    fn outcome(&self, format: Format, seconds: f64, files: Vec<Vec<u8>>) -> Outcome {
        let psnrs = self.reports_quality.then(|| pictures::psnrs(&self.pictures(format), &files));
        Outcome { seconds, files, psnrs: psnrs.unwrap_or_default() }
    }

    fn ours(&self, format: Format, quality: &str, keys: &str) -> Outcome {
        let (project, pictures) = (project(format, keys), self.pictures(format));
        pictures.iter().for_each(|picture| project.copy(&picture.path, &picture.name));
        let seconds = time_cook(&project, quality, self.threads);
        let files = pictures.iter().map(|picture| project.export(&picture.name, "ktx2", &[]));
        self.outcome(format, seconds, files.collect())
    }

    /// `ctt` takes one picture, so as many of it run at once as there are threads, each with them all.
    fn theirs(&self, format: Format, peer: Peer) -> Outcome {
        let pictures = self.pictures(format);
        let output = |picture: &Picture| self.scratch.join(&picture.name).with_extension("ktx2");
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build().unwrap();
        let cook = |picture: &&Picture| peer.cook(picture, &output(picture), self.threads);
        let seconds =
            timed(|| (), || pool.install(|| pictures.par_iter().with_max_len(1).for_each(cook)));
        let files = pictures.iter().map(|picture| fs::read(output(picture)).unwrap());
        self.outcome(format, seconds, files.collect())
    }

    fn beside_peers(&self) {
        use peers::*;
        let none = Targets::default();
        let near = Targets { mean_gain: Some(-0.2), ..none };
        let astc_normal = Targets { speed: Some(4.0), worst_gain: Some(-0.75), ..near };
        let astc_draft = Targets { speed: Some(12.0), mean_gain: Some(-1.2), ..none };
        let astc = [("draft", astc_draft), ("normal", astc_normal)];
        let rows: [(_, _, _, &[_]); 10] = [
            ("bc7", BC7, BC7F, &[("draft", none), ("normal", none)]),
            ("bc7", BC7, BC7E, &[("normal", none)]),
            ("bc7", BC7, INTEL_BC7, &[("normal", none)]),
            ("bc7", BC7, BC7E_VERY_SLOW, &[("best", none)]),
            ("bc5", BC5, AMD_BC5, &[("normal", near)]),
            ("bc5", BC5, INTEL_BC5, &[("normal", none)]),
            ("bc4", BC4, AMD_BC4, &[("normal", near)]),
            ("bc4", BC4, INTEL_BC4, &[("normal", none)]),
            ("astc", ASTC_4X4, ASTCENC_4X4, &astc),
            ("astc", ASTC_6X6, ASTCENC_6X6, &astc),
        ];
        for (part, format, peer, qualities) in rows {
            if !wants(part, &PARTS) || self.pictures(format).is_empty() {
                continue;
            }
            let theirs = self.theirs(format, peer);
            for &(quality, targets) in qualities {
                let ours = self.ours(format, quality, "");
                let time = Figure::new(format!("{} `{quality}`", format.name), ours.seconds, "s");
                at_least(time.faster_than(peer.name, theirs.seconds), targets.speed);
                self.compare_quality(format, &ours, peer.name, &theirs, targets);
            }
        }
    }

    fn compare_quality(
        &self,
        format: Format,
        ours: &Outcome,
        peer: &str,
        theirs: &Outcome,
        targets: Targets,
    ) {
        let gain = |&number: &usize| ours.psnrs[number] - theirs.psnrs[number];
        let Some(worst) = (0..ours.psnrs.len()).min_by(|a, b| gain(a).total_cmp(&gain(b))) else {
            return;
        };
        let figure = Figure::new("Its mean PSNR", mean(&ours.psnrs), "dB");
        at_least(figure.minus(peer, mean(&theirs.psnrs)), targets.mean_gain);
        let what = format!("Its worst, {}", self.pictures(format)[worst].name);
        let figure = Figure::new(what, ours.psnrs[worst], "dB");
        at_least(figure.minus(peer, theirs.psnrs[worst]), targets.worst_gain);
    }

    fn rdo(&self, format: Format) {
        if self.pictures(format).is_empty() {
            return;
        }
        let packed_megabytes = |outcome: &Outcome| {
            let packed = |file: &Vec<u8>| Codec::Zstd.encode(file.clone().into()).1.len();
            outcome.files.par_iter().map(packed).sum::<usize>() as f64 / 1e6
        };
        let plain = self.ours(format, "normal", "");
        for rdo in [1.0, 3.0] {
            let smaller = self.ours(format, "normal", &format!(", rdo = {rdo:?}"));
            let time = Figure::new(format!("{} `rdo = {rdo}`", format.name), smaller.seconds, "s");
            time.over("without", plain.seconds).at_most(5.0);
            if !self.reports_quality {
                continue;
            }
            let size = Figure::new("All its mips after zstd", packed_megabytes(&smaller), "MB");
            let size = size.over("without", packed_megabytes(&plain));
            if rdo == 1.0 {
                size.at_most(0.88)
            } else {
                size.record()
            }
            let targets = Targets { mean_gain: Some(-rdo), ..Targets::default() };
            self.compare_quality(format, &smaller, "without", &plain, targets);
        }
    }

    fn many_textures(&self) {
        let project = project(BC7, "");
        pictures::write_copies(self.pictures, 200, &project);
        let [one, all] = [1, self.threads].map(|threads| time_cook(&project, "draft", threads));
        let figure = Figure::new("200 textures, `draft`", all, "s").faster_than("one thread", one);
        figure.at_least(self.threads as f64 / 2.0);
    }

    /// Decoding a PNG takes one thread, so no cook can be faster than that.
    fn large_png(&self) {
        let Some(mosaic) = pictures::mosaic(self.pictures, 4096) else {
            return not_run("A large PNG", "no picture is an opaque colour map");
        };
        let project = project(BC7, "");
        let path = project.source("mosaic.png");
        mosaic.save(&path).unwrap();
        let decoding = timed(|| (), || drop(image::open(&path).unwrap()));
        let seconds = time_cook(&project, "normal", self.threads);
        Figure::new("One PNG of 4096², BC7 `normal`", seconds, "s")
            .over("decoding it", decoding)
            .record();
    }
}
