//! Texture speed and quality beside Intel's ISPC encoder and Arm's `astcenc` program.
//!
//! ```text
//! LODESTONE_CORPUS=… cargo bench -p lodestone-importer --bench textures -- [PART]... [--threads N] [--images DIR]
//! ```
//!
//! The parts are `encode`, `best`, `cook`, `astc`, `alpha` and `rdo`; the default is all, on one
//! thread and then on every core. Every PNG is cooked with role `data`. PSNR is of the top mip, over
//! RGB, or RGBA where there is alpha. A cook's time is the whole `importer` process, from no cache.

mod peers;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use image::RgbaImage;
use lodestone_formats::{codec::Codec, texture::TextureFormat};
use lodestone_importer::{Quality, texture::encode_rgba8};
use lodestone_testkit::{
    Project,
    bench::{Figure, has_corpus, not_run, wants},
    corpus,
};
use rayon::prelude::*;

use crate::peers::{IntelPreset, astcenc, decode_bc7, intel, intel_cook};

struct Image {
    name: String,
    path: PathBuf,
    pixels: RgbaImage,
}

/// One encoder's work on all the images.
struct Outcome {
    seconds: f64,
    psnr: Vec<f64>,
}

struct Bench {
    images: Vec<Image>,
    threads: usize,
    /// Quality does not depend on the threads, so only the first round reports it.
    reports_quality: bool,
}

type Part = fn(&Bench);

fn main() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let (mut thread_counts, mut folder) = (vec![1, cores], None);
    let mut args = std::env::args().skip(1);
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--threads" => thread_counts = vec![args.next().unwrap().parse().unwrap()],
            "--images" => folder = args.next().map(PathBuf::from),
            _ => {}
        }
    }
    thread_counts.dedup();
    if folder.is_none() && !has_corpus("Textures") {
        return;
    }
    let mut bench = Bench {
        images: load(&folder.unwrap_or_else(|| corpus("textures"))),
        threads: 1,
        reports_quality: true,
    };
    let all: [(&str, Part); 6] = [
        ("encode", Bench::normal),
        ("best", Bench::best),
        ("cook", Bench::whole_cook),
        ("astc", Bench::astc),
        ("alpha", Bench::exact_alpha),
        ("rdo", Bench::rdo),
    ];
    for threads in thread_counts {
        bench.threads = threads;
        println!("{} images, {threads} thread(s)", bench.images.len());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for (name, part) in all {
            if wants(name, &all.map(|(name, _)| name)) {
                pool.install(|| part(&bench));
            }
        }
        bench.reports_quality = false;
    }
}

fn load(folder: &Path) -> Vec<Image> {
    let entries = fs::read_dir(folder).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "png"));
    paths.sort();
    let image = |path: PathBuf| Image {
        name: path.file_name().unwrap().to_str().unwrap().to_owned(),
        pixels: image::open(&path).unwrap().into_rgba8(),
        path,
    };
    paths.into_iter().map(image).collect()
}

fn has_alpha(image: &RgbaImage) -> bool {
    image.pixels().any(|pixel| pixel[3] != 255)
}

fn psnr(source: &RgbaImage, decoded: &RgbaImage) -> f64 {
    assert_eq!(source.dimensions(), decoded.dimensions());
    let channels = if has_alpha(source) { 4 } else { 3 };
    let mut sum = 0;
    for (a, b) in source.pixels().zip(decoded.pixels()) {
        sum += (0..channels).map(|c| u64::from(a[c].abs_diff(b[c])).pow(2)).sum::<u64>();
    }
    let samples = source.pixels().len() * channels;
    10.0 * (255.0 * 255.0 * samples as f64 / sum.max(1) as f64).log10()
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

impl Outcome {
    fn mean(&self) -> f64 {
        self.psnr.iter().sum::<f64>() / self.psnr.len() as f64
    }
}

/// The least that is aimed for, each against the peer.
#[derive(Default)]
struct Targets {
    speed: Option<f64>,
    mean_gain: Option<f64>,
    worst_gain: Option<f64>,
}

const NEAR_BASIC: Targets =
    Targets { speed: None, mean_gain: Some(-0.15), worst_gain: Some(-0.75) };

impl Bench {
    fn compare(&self, what: &str, ours: &Outcome, name: &str, peer: &Outcome, targets: Targets) {
        let record = |figure: Figure, target| match target {
            Some(target) => figure.at_least(target),
            None => figure.record(),
        };
        let time = Figure::new(format!("{what}, {} thread(s)", self.threads), ours.seconds, "s");
        record(time.faster_than(name, peer.seconds), targets.speed);
        if !self.reports_quality {
            return;
        }
        let mean = Figure::new("Its mean PSNR", ours.mean(), "dB");
        record(mean.minus(name, peer.mean()), targets.mean_gain);
        let gain = |&at: &usize| ours.psnr[at] - peer.psnr[at];
        let worst = (0..self.images.len()).min_by(|a, b| gain(a).total_cmp(&gain(b)));
        let worst = worst.expect("the folder has no PNG");
        let what = format!("Its worst, {}", self.images[worst].name);
        let figure = Figure::new(what, ours.psnr[worst], "dB");
        record(figure.minus(name, peer.psnr[worst]), targets.worst_gain);
    }

    /// Times `encode`, which gives an image's top mip in BC7.
    fn bc7(&self, encode: impl Fn(&Image) -> Vec<u8> + Send + Sync) -> Outcome {
        let (blocks, seconds) = timed(|| self.images.par_iter().map(encode).collect::<Vec<_>>());
        let quality = |(image, blocks): (&Image, Vec<u8>)| {
            psnr(&image.pixels, &decode_bc7(&blocks, image.pixels.dimensions()))
        };
        let psnr = self.images.iter().zip(blocks).map(quality).collect();
        Outcome { seconds, psnr }
    }

    fn normal(&self) {
        let targets = Targets { speed: Some(5.0), ..NEAR_BASIC };
        self.encode(Quality::Normal, IntelPreset::Basic, targets);
    }

    fn best(&self) {
        let targets = Targets { speed: Some(1.0), mean_gain: None, worst_gain: Some(0.0) };
        self.encode(Quality::Best, IntelPreset::Slow, targets);
    }

    fn encode(&self, quality: Quality, preset: IntelPreset, targets: Targets) {
        let peer = self.bc7(|image| intel(&image.pixels, preset));
        let ours = self.bc7(|image| {
            encode_rgba8(image.pixels.clone(), TextureFormat::Bc7, quality, 0.0).unwrap()
        });
        let (what, name) = (format!("BC7 {quality:?}, encoding"), format!("Intel {preset:?}"));
        self.compare(&what, &ours, &name, &peer, targets);
    }

    /// Cooks every image for one platform, with more keys for the `texture` rule.
    fn cook(&self, textures: &str, quality: &str, rule: &str) -> (Outcome, Project) {
        let pipeline = format!(
            "[platforms.only]\ntextures = \"{textures}\"\n\
             [[rules]]\nmatch = \"*\"\ntexture = {{ role = \"data\"{rule} }}\n"
        );
        let project = Project::new(env!("CARGO_BIN_EXE_importer"), &pipeline);
        for image in &self.images {
            project.copy(&image.path, &image.name);
        }
        let jobs = self.threads.to_string();
        let (_, seconds) =
            timed(|| project.run(&["cook", "--quality", quality, "--jobs", &jobs]).success());
        let quality = |image: &Image| {
            let decoded = image::load_from_memory(&project.export(&image.name, "png", &[]));
            psnr(&image.pixels, &decoded.unwrap().into_rgba8())
        };
        let psnr = self.images.iter().map(quality).collect();
        (Outcome { seconds, psnr }, project)
    }

    fn whole_cook(&self) {
        let peer = self.bc7(|image| intel_cook(&image.path).swap_remove(0));
        let [normal, draft] = ["normal", "draft"].map(|it| self.cook("bc", it, "").0);
        let name = "`image` and Intel Basic";
        let targets = Targets { speed: Some(4.0), ..NEAR_BASIC };
        self.compare("BC7 Normal, cook", &normal, name, &peer, targets);
        let targets = Targets { speed: Some(15.0), ..Targets::default() };
        self.compare("BC7 Draft, cook", &draft, name, &peer, targets);
        if self.reports_quality {
            Figure::new("Its mean PSNR alone", draft.mean(), "dB").at_least(44.0);
        }
    }

    /// The peer is charged only the coding time that it reports: no start-up, decoding or filtering.
    fn astc(&self) {
        let (_, plain) = self.cook("rgba", "normal", "");
        let mut peer = Outcome { seconds: 0.0, psnr: Vec::new() };
        for image in &self.images {
            for mip in 0..plain.inspect(&image.name)["mips"].as_u64().unwrap() {
                plain.export(&image.name, "png", &["--mip", &mip.to_string()]);
                let Some((decoded, seconds)) = astcenc(&plain.path("export.png"), self.threads)
                else {
                    return not_run("ASTC", "`astcenc` is not installed");
                };
                peer.seconds += seconds;
                if mip == 0 {
                    peer.psnr.push(psnr(&image.pixels, &decoded));
                }
            }
        }
        let (ours, _) = self.cook("astc", "normal", "");
        let targets = Targets { speed: Some(1.3), mean_gain: Some(-0.1), worst_gain: None };
        self.compare("ASTC 4x4, cook", &ours, "`astcenc -medium`", &peer, targets);
    }

    fn exact_alpha(&self) {
        let (plain, _) = self.cook("bc", "normal", "");
        let (exact, _) = self.cook("bc", "normal", ", exact_alpha = true");
        self.compare("Exact alpha", &exact, "without", &plain, Targets::default());
    }

    fn rdo(&self) {
        let packed_len = |project: &Project| -> usize {
            let blocks = |image: &Image| project.export(&image.name, "ktx2", &[]);
            let files = self.images.iter().map(blocks);
            files.map(|file| Codec::Zstd.encode(file.into()).1.len()).sum()
        };
        let (plain, plain_project) = self.cook("bc", "normal", "");
        let (smaller, project) = self.cook("bc", "normal", ", rdo = 1.0");
        let targets = Targets { mean_gain: Some(-1.0), ..Targets::default() };
        self.compare("`rdo = 1`", &smaller, "without", &plain, targets);
        if self.reports_quality {
            let [before, after] = [&plain_project, &project].map(|it| packed_len(it) as f64 / 1e6);
            Figure::new("All its mips after zstd", after, "MB")
                .over("without", before)
                .at_most(0.8);
        }
    }
}
