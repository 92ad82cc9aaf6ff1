//! The command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum, builder::PossibleValuesParser};
use lodestone_runtime::render::{Camera, Settings, ToneMap};

use super::{
    render_options::{view_named, view_names},
    texture_options::TextureOptions,
    values::{parse_camera, parse_factor},
};

/// Shows a cooked scene, world, model, texture or font.
#[derive(Debug, Parser)]
#[command(name = "viewer", version)]
#[cfg_attr(feature = "window", command(after_help = super::key_help::table()))]
pub struct Args {
    /// The asset's name, as `importer list` prints it [default: the build's first scene]
    pub asset: Option<String>,

    /// Shows a model as a level, with its own lights and cameras, as a game that loads it as a scene does
    #[arg(long)]
    pub as_scene: bool,

    /// A platform's cooked folder [default: the nearest assets-built/desktop, from here upward]
    #[arg(long, value_name = "DIR", default_value_os_t = nearest_build(), hide_default_value = true)]
    pub built: PathBuf,

    /// Metres and degrees. Yaw 0 looks along -Z and 90 along -X; positive pitch looks up. A sixth number
    /// makes it orthographic, and is the height of its view [default: the scene's camera, or a view of the whole asset]
    #[arg(long, value_name = "X,Y,Z,YAW,PITCH", allow_hyphen_values = true)]
    #[arg(value_parser = parse_camera)]
    pub camera: Option<Camera>,

    /// The picture's size in pixels
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = parse_size)]
    pub size: [u32; 2],

    /// Multiplies all light
    #[arg(long, value_name = "E", default_value = "1", allow_hyphen_values = true)]
    #[arg(value_parser = parse_factor)]
    pub exposure: f32,

    /// The headlamp
    #[arg(long, default_value = "off")]
    pub lamp: Switch,

    /// How light that is too bright for the screen is shown
    #[arg(long, default_value = "neutral")]
    pub tonemap: ToneMapName,

    /// The share of light that spreads into a glow; 0.05 is subtle
    #[arg(long, value_name = "SHARE", default_value = "0", value_parser = parse_factor)]
    pub bloom: f32,

    /// A debug view
    #[arg(long, default_value = "off")]
    #[arg(value_parser = PossibleValuesParser::new(view_names()))]
    pub view: String,

    #[command(flatten)]
    pub distances: Distances,

    #[command(flatten)]
    pub texture: TextureOptions,

    /// The memory that textures, meshes, chunks and cells may take together [default: no limit]
    #[arg(long, value_name = "MIB", allow_hyphen_values = true, value_parser = parse_factor)]
    pub budget: Option<f32>,

    /// Starts with the world's edits that `save edits` wrote
    #[arg(long, value_name = "FILE")]
    pub edits: Option<PathBuf>,

    /// Saves one frame once loading has settled, with no window
    #[arg(long, value_name = "FILE.png")]
    pub screenshot: Option<PathBuf>,

    /// Draws one frame for each `X,Y,Z,YAW,PITCH [; COMMAND]` line of FILE, with no window
    #[arg(long, value_name = "FILE")]
    pub path: Option<PathBuf>,

    /// Saves the frames of --path here, as 0000.png, 0001.png, ...
    #[arg(long, value_name = "DIR", requires = "path")]
    pub frames: Option<PathBuf>,

    /// Whether the window opens with its panels; H switches them [default: on, if they fit]
    #[arg(long, conflicts_with_all = ["screenshot", "path"])]
    pub panels: Option<Switch>,

    /// Runs the commands that are typed in the terminal while the window is open
    // Not the default, because a shell stops a background job that reads the terminal.
    #[arg(long, conflicts_with_all = ["screenshot", "path"])]
    pub console: bool,

    /// Writes each frame's times and counts
    #[arg(long, value_name = "FILE.json")]
    pub stats: Option<PathBuf>,

    /// Prints the script that completes this command in a shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    pub completions: Option<clap_complete::Shell>,
}

// How far a world is streamed. A doc comment here would replace the program's description.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Distances {
    /// Loads no chunk of a world that is further away [default: as far as memory allows]
    #[arg(long, value_name = "METRES", value_parser = parse_factor)]
    pub view_distance: Option<f32>,

    /// How far a world is shown in full detail [default: 256, or all of a small world]
    #[arg(long, value_name = "VOXELS", value_parser = parse_factor)]
    pub detail_distance: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Switch {
    On,
    Off,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum ToneMapName {
    /// Eases towards white
    Neutral,
    /// Clamps
    None,
}

impl Args {
    pub fn budget_bytes(&self) -> u64 {
        self.budget.map_or(u64::MAX, |mebibytes| (f64::from(mebibytes) * f64::from(1 << 20)) as u64)
    }

    pub fn render_settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.exposure = self.exposure;
        settings.bloom = self.bloom;
        settings.debug_view = view_named(&self.view).unwrap_or_default();
        settings.tone_map = match self.tonemap {
            ToneMapName::Neutral => ToneMap::Neutral,
            ToneMapName::None => ToneMap::None,
        };
        settings
    }
}

fn parse_size(text: &str) -> Result<[u32; 2], String> {
    let side = |text: &str| text.parse().ok().filter(|&pixels| pixels > 0);
    let size = text.split_once(['x', 'X', '×']);
    size.and_then(|(width, height)| Some([side(width)?, side(height)?]))
        .ok_or_else(|| "give a width and a height above zero, such as 1280x720".into())
}

fn nearest_build() -> PathBuf {
    let usual = PathBuf::from("assets-built/desktop");
    let here = std::env::current_dir().unwrap_or_default();
    let mut above = here.ancestors().skip(1).map(|folder| folder.join(&usual));
    let found = above.find(|folder| !usual.is_dir() && folder.is_dir());
    found.unwrap_or(usual)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::values::format_camera;

    #[test]
    fn a_camera_may_start_with_a_minus_sign_and_prints_as_it_was_read() {
        let text = "-1.500,2.000,-3.250,-120.0,15.0";
        let args = Args::try_parse_from(["viewer", "--camera", text, "a.glb"]).unwrap();
        assert_eq!(format_camera(&args.camera.unwrap()), text);
        assert_eq!(args.asset.as_deref(), Some("a.glb"));
    }

    #[test]
    fn values_that_cannot_be_drawn_are_refused() {
        for bad in [
            ["--camera", "1,2,3,4"],
            ["--camera", "1,2,3,4,nan"],
            ["--size", "0x10"],
            ["--size", "640"],
            ["--exposure", "-1"],
            ["--exposure", "inf"],
            ["--budget", "-1"],
            ["--frames", "without-a-path"],
        ] {
            let parsed = Args::try_parse_from(["viewer", bad[0], bad[1]]);
            assert!(parsed.is_err(), "{bad:?}");
        }
    }
}
