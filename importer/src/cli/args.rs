//! The command line.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::{
    Args, Parser, Subcommand, ValueHint,
    builder::{PossibleValue, PossibleValuesParser, TypedValueParser},
};
use lodestone_engine::{Quality, Shard};

/// Cooks a game's source assets into builds that the Lodestone runtime streams.
#[derive(Parser)]
#[command(
    name = "importer",
    version,
    after_help = "Exit status: 0 success; 1 an asset or a check failed; \
                  2 a bad command line or pipeline.toml."
)]
pub(super) struct Cli {
    /// The project's settings [default: the nearest pipeline.toml, from here upward]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Start a project: a commented pipeline.toml and its folders
    Init {
        /// Where to start it [default: here]
        dir: Option<PathBuf>,
    },
    /// Bring the builds up to date with the sources
    Cook(Cook),
    /// Show one row for each asset
    List {
        #[command(flatten)]
        platform: OnePlatform,
        /// Show the files that are not cooked instead, each with the reason
        #[arg(long)]
        skipped: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show one asset in full
    Inspect {
        #[command(flatten)]
        asset: OneAsset,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write an asset's cooked data back out
    Export {
        #[command(flatten)]
        asset: OneAsset,
        /// The file to write. Its extension picks the format: .png, .ktx2, .dds, .json, .glb, .wav, .ttf, .otf or .wgsl
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// A texture's mip level; 0 is the largest
        #[arg(long, default_value_t = 0, value_name = "N")]
        mip: u32,
        /// A model's level of detail; 0 is the fullest
        #[arg(long, default_value_t = 0, value_name = "N")]
        lod: u32,
    },
    /// Say why an asset was last cooked, what it needs and what needs it
    Explain {
        #[command(flatten)]
        asset: OneAsset,
    },
    /// Check every hash and reference of the builds
    Verify {
        /// Check only this platform [default: the first, and all others that have a build]
        #[arg(long, value_name = "NAME", value_hint = ValueHint::Other)]
        platform: Option<String>,
        /// Check the build in this folder instead, with no project
        #[arg(conflicts_with = "platform")]
        dir: Option<PathBuf>,
    },
    /// Write a page of sizes, times, pictures and dependencies
    Report {
        #[command(flatten)]
        platform: OnePlatform,
        /// The HTML file to write; it needs no other
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// List the assets that differ between two builds
    Diff {
        #[command(flatten)]
        builds: TwoBuilds,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write the patch that turns one build into another
    Patch {
        #[command(flatten)]
        builds: TwoBuilds,
        /// The patch file to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Apply a patch to the build that it was made from
    Apply {
        /// The patch
        file: PathBuf,
        /// The platform's folder that holds the old build
        dir: PathBuf,
    },
    /// Move or rename a source or a folder, and rewrite the references to it
    Mv {
        /// The file or folder: its path, or its name in the source folder
        from: PathBuf,
        /// Its new path or name, or a folder to move it into
        to: PathBuf,
        /// Only show what would change
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
    /// Delete the packs and cache entries that nothing uses
    Gc,
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(super) struct Cook {
    /// Cook only this platform; may be repeated [default: all]
    #[arg(long, value_name = "NAME", value_hint = ValueHint::Other)]
    pub platform: Vec<String>,
    /// Override the project's quality
    #[arg(long, value_name = "Q", value_parser = quality())]
    pub quality: Option<Quality>,
    /// How many threads work [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = threads)]
    pub jobs: Option<NonZeroUsize>,
    /// Print the result as one JSON object, also on failure
    #[arg(long)]
    pub json: bool,
    /// Fail, and publish nothing, if there is a warning
    #[arg(long)]
    pub deny_warnings: bool,
    /// Publish whatever cooked and needs nothing that failed; the exit status is still 1
    #[arg(long)]
    pub keep_going: bool,
    /// Trust no stat and no cache: cook everything, and report and replace what differs
    #[arg(long, conflicts_with_all = ["watch", "shard", "base"])]
    pub recheck: bool,
    /// Bake light on the GPU
    #[arg(long)]
    pub gpu: bool,
    /// Lay the packs out as a clean cook would, for shipping
    #[arg(long)]
    pub compact: bool,
    /// Keep running, and cook again after every save
    #[arg(long)]
    pub watch: bool,
    /// Share results through file:///FOLDER, http(s)://HOST/PATH or s3://BUCKET/PREFIX
    // Text, because clap would repeat a value that does not parse, password and all.
    #[arg(long, value_name = "URL")]
    pub remote_cache: Option<String>,
    /// Only read from the shared cache
    #[arg(long, requires = "remote_cache")]
    pub remote_read_only: bool,
    /// Without S3 credentials in the environment, ask the cloud's metadata service for them
    #[arg(long, requires = "remote_cache")]
    pub remote_instance_credentials: bool,
    /// Cook share I (from 0) of N into the shared cache, and publish nothing
    #[arg(
        long,
        value_name = "I/N",
        requires = "remote_cache",
        conflicts_with_all = ["remote_read_only", "watch"]
    )]
    pub shard: Option<Shard>,
    /// Keep the blobs of this shipped build wherever their inputs have not changed, and cook
    /// at its quality
    #[arg(long, value_name = "DIR")]
    pub base: Option<PathBuf>,
}

fn quality() -> impl TypedValueParser<Value = Quality> {
    let values = [
        PossibleValue::new("draft").help("Quick, for iterating"),
        PossibleValue::new("normal").help("Good enough to ship"),
        PossibleValue::new("best").help("The best that the encoders can do"),
    ];
    PossibleValuesParser::new(values).try_map(|name| serde_json::from_value(name.into()))
}

fn threads(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().or(Err("expected a whole number of 1 or more"))
}

#[derive(Args)]
pub(super) struct TwoBuilds {
    /// The platform's folder as it was shipped
    pub old: PathBuf,
    /// The platform's folder with the newer build
    pub new: PathBuf,
}

#[derive(Args)]
pub(super) struct OnePlatform {
    /// The platform to read [default: the first in pipeline.toml]
    #[arg(long = "platform", id = "platform", value_name = "NAME", value_hint = ValueHint::Other)]
    pub name: Option<String>,
}

#[derive(Args)]
pub(super) struct OneAsset {
    /// The asset's name, such as props/fox.glb or props/fox.glb#mesh/Body
    #[arg(id = "asset", value_name = "ASSET", value_hint = ValueHint::Other)]
    pub name: String,
    #[command(flatten)]
    pub platform: OnePlatform,
}
