//! Why the viewer stops.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    process::ExitCode,
};

use lodestone_runtime::{Kind, render::RenderError};

pub type Result<T> = std::result::Result<T, Error>;

const DRIVER_HELP: &str = if cfg!(target_os = "linux") {
    "Install your GPU's Vulkan driver. Mesa covers AMD and Intel, and draws on the CPU where there \
     is no GPU:\n  \
     Debian, Ubuntu:  sudo apt install mesa-vulkan-drivers libvulkan1\n  \
     Fedora:          sudo dnf install mesa-vulkan-drivers vulkan-loader\n  \
     Arch:            sudo pacman -S vulkan-swrast vulkan-icd-loader"
} else {
    "Install the newest driver for your GPU."
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Asset(#[from] lodestone_runtime::Error),
    #[error(transparent)]
    Render(#[from] RenderError),
    #[error(transparent)]
    NoBuild(lodestone_runtime::Error),
    #[error("{} holds no scene, world, model, texture or sound to show", .0.display())]
    NothingToShow(PathBuf),
    #[error(
        "{name} is of the kind `{kind}`; name a scene, a world, a model, a texture, a sound or a navmesh"
    )]
    NotViewable { name: String, kind: Kind },
    #[error("found no graphics adapter with Vulkan, Metal or DX12")]
    NoAdapter,
    #[error("the graphics device failed: {0}")]
    Device(String),
    #[error("cannot open a window: {0}")]
    Window(String),
    #[cfg(not(feature = "window"))]
    #[error("this viewer was built without its `window` feature, so it cannot open a window")]
    BuiltWithoutWindow,
    #[error("--size {width}x{height} is more than can be drawn; the limit is {limit}")]
    TooLarge { width: u32, height: u32, limit: u32 },
    #[error("{place}: {problem}")]
    Path { place: String, problem: String },
    #[error("{0}")]
    TextureOption(String),
    #[error("--edits: {0}")]
    Edits(String),
    #[error("cannot write {}: {cause}", .file.display())]
    Write { file: PathBuf, cause: String },
    #[error("{} exists and is {}; give another name", .0.display(), .1)]
    WouldReplace(PathBuf, &'static str),
}

impl Error {
    pub fn window(cause: impl Display) -> Self {
        Self::Window(cause.to_string())
    }

    pub fn write(file: &Path, cause: impl Display) -> Self {
        Self::Write { file: file.into(), cause: cause.to_string() }
    }

    pub fn check_size([width, height]: [u32; 2], limit: u32) -> Result<()> {
        if width.max(height) <= limit {
            Ok(())
        } else {
            Err(Self::TooLarge { width, height, limit })
        }
    }

    /// The lines that follow the message.
    pub fn help(&self) -> Option<&'static str> {
        match self {
            Self::NoBuild(_) => Some("--built names the folder to open."),
            Self::NoAdapter => Some(DRIVER_HELP),
            Self::Window(_) => Some("With no display, use --screenshot FILE.png."),
            #[cfg(not(feature = "window"))]
            Self::BuiltWithoutWindow => Some(
                "Build lodestone-viewer again without --no-default-features, \
                 or draw to files with --screenshot FILE.png or --path FILE.",
            ),
            _ => None,
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Path { .. }
            | Self::TextureOption(_)
            | Self::TooLarge { .. }
            | Self::WouldReplace(..) => ExitCode::from(2),
            _ => ExitCode::FAILURE,
        }
    }
}
