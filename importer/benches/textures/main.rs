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
use lodestone_testkit::{Project, corpus};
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
}

type Part = fn(&Bench);

fn main() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let (mut parts, mut thread_counts, mut folder) = (Vec::new(), vec![1, cores], None);
    let mut args = std::env::args().skip(1);
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--bench" => {}
            "--threads" => thread_counts = vec![args.next().unwrap().parse().unwrap()],
            "--images" => folder = args.next().map(PathBuf::from),
            _ => parts.push(arg),
        }
    }
    thread_counts.dedup();
    let mut bench = Bench {
        images: load(&folder.unwrap_or_else(|| corpus("textures"))),
        threads: 1,
    };
    let all: [(&str, Part); 6] = [
        ("encode", |bench| {
            bench.encode(Quality::Normal, IntelPreset::Basic)
        }),
        ("best", |bench| {
            bench.encode(Quality::Best, IntelPreset::Slow)
        }),
        ("cook", Bench::whole_cook),
        ("astc", Bench::astc),
        ("alpha", Bench::exact_alpha),
        ("rdo", Bench::rdo),
    ];
    for threads in thread_counts {
        bench.threads = threads;
        println!("{} images, {threads} thread(s)", bench.images.len());
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        for (name, part) in all {
            if parts.is_empty() || parts.iter().any(|wanted| wanted == name) {
                pool.install(|| part(&bench));
            }
        }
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
        sum += (0..channels)
            .map(|c| u64::from(a[c].abs_diff(b[c])).pow(2))
            .sum::<u64>();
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

impl Bench {
    fn compare(&self, title: &str, ours: &Outcome, peer: &Outcome) {
        let gains = ours
            .psnr
            .iter()
            .zip(&peer.psnr)
            .map(|(ours, peer)| ours - peer);
        let (worst, image) = gains
            .zip(&self.images)
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap();
        println!(
            "  {title}: {:.1}× ({:.2} s against {:.2} s); {:.2} dB against {:.2} dB; worst {worst:+.2} dB, {}",
            peer.seconds / ours.seconds,
            ours.seconds,
            peer.seconds,
            ours.mean(),
            peer.mean(),
            image.name,
        );
    }

    /// Times `encode`, which gives an image's top mip in BC7.
    fn bc7(&self, encode: impl Fn(&Image) -> Vec<u8> + Send + Sync) -> Outcome {
        let (blocks, seconds) = timed(|| self.images.par_iter().map(encode).collect::<Vec<_>>());
        let quality = |(image, blocks): (&Image, Vec<u8>)| {
            psnr(
                &image.pixels,
                &decode_bc7(&blocks, image.pixels.dimensions()),
            )
        };
        let psnr = self.images.iter().zip(blocks).map(quality).collect();
        Outcome { seconds, psnr }
    }

    fn encode(&self, quality: Quality, preset: IntelPreset) {
        let peer = self.bc7(|image| intel(&image.pixels, preset));
        let ours = self.bc7(|image| {
            encode_rgba8(image.pixels.clone(), TextureFormat::Bc7, quality, 0.0).unwrap()
        });
        self.compare(
            &format!("{quality:?} encoding, Intel {preset:?}"),
            &ours,
            &peer,
        );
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
        let (_, seconds) = timed(|| {
            project
                .run(&["cook", "--quality", quality, "--jobs", &jobs])
                .success()
        });
        let quality = |image: &Image| {
            let decoded = image::load_from_memory(&project.export(&image.name, "png", &[]));
            psnr(&image.pixels, &decoded.unwrap().into_rgba8())
        };
        let psnr = self.images.iter().map(quality).collect();
        (Outcome { seconds, psnr }, project)
    }

    fn whole_cook(&self) {
        let peer = self.bc7(|image| intel_cook(&image.path).swap_remove(0));
        for quality in ["normal", "draft"] {
            let title = format!("{quality} cook, `image` and Intel Basic");
            self.compare(&title, &self.cook("bc", quality, "").0, &peer);
        }
    }

    /// The peer is charged only the coding time that it reports: no start-up, decoding or filtering.
    fn astc(&self) {
        let (_, plain) = self.cook("rgba", "normal", "");
        let mut peer = Outcome {
            seconds: 0.0,
            psnr: Vec::new(),
        };
        for image in &self.images {
            for mip in 0..plain.inspect(&image.name)["mips"].as_u64().unwrap() {
                plain.export(&image.name, "png", &["--mip", &mip.to_string()]);
                let Some((decoded, seconds)) = astcenc(&plain.path("export.png"), self.threads)
                else {
                    return println!("  ASTC: skipped, since `astcenc` is not installed");
                };
                peer.seconds += seconds;
                if mip == 0 {
                    peer.psnr.push(psnr(&image.pixels, &decoded));
                }
            }
        }
        self.compare(
            "ASTC 4x4 cook, astcenc -medium",
            &self.cook("astc", "normal", "").0,
            &peer,
        );
    }

    fn exact_alpha(&self) {
        let (plain, _) = self.cook("bc", "normal", "");
        let (exact, _) = self.cook("bc", "normal", ", exact_alpha = true");
        self.compare("exact alpha, without", &exact, &plain);
    }

    fn rdo(&self) {
        let packed_len = |project: &Project| -> usize {
            let blocks = |image: &Image| project.export(&image.name, "ktx2", &[]);
            let files = self.images.iter().map(blocks);
            files
                .map(|file| Codec::Zstd.encode(file.into()).1.len())
                .sum()
        };
        let (plain, plain_project) = self.cook("bc", "normal", "");
        let (smaller, project) = self.cook("bc", "normal", ", rdo = 1.0");
        self.compare("rdo = 1, without", &smaller, &plain);
        let [before, after] = [&plain_project, &project].map(packed_len);
        let saved = 100.0 - 100.0 * after as f64 / before as f64;
        println!("    all mips after zstd: {after} bytes against {before}, {saved:.1} % smaller");
    }
}
