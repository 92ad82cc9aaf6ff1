//! The encoders that Lodestone is measured against, all through the `ctt` program.

use std::{env, ffi::OsString, path::Path, process::Command};

use crate::pictures::Picture;

/// One of `ctt`'s encoders, at one of its qualities.
#[derive(Clone, Copy)]
pub struct Peer {
    pub name: &'static str,
    /// The name of the format, after that of the encoder.
    format: &'static str,
    quality: &'static str,
}

const fn peer(name: &'static str, format: &'static str, quality: &'static str) -> Peer {
    Peer { name, format, quality }
}

pub const BC7E: Peer = peer("bc7e `basic`", "bc7e_bc7", "basic");
pub const BC7E_VERY_SLOW: Peer = peer("bc7e `very-slow`", "bc7e_bc7", "very-slow");
pub const BC7F: Peer = peer("bc7f `basic`", "bc7f_bc7", "basic");
pub const INTEL_BC7: Peer = peer("Intel `basic`", "intel_bc7", "basic");
pub const AMD_BC5: Peer = peer("AMD `slow`", "amd_bc5", "slow");
pub const AMD_BC4: Peer = peer("AMD `slow`", "amd_bc4", "slow");
pub const INTEL_BC5: Peer = peer("Intel", "intel_bc5", "basic");
pub const INTEL_BC4: Peer = peer("Intel", "intel_bc4", "basic");
pub const ASTCENC_4X4: Peer = peer("astcenc `medium`", "astc_4x4", "basic");
pub const ASTCENC_6X6: Peer = peer("astcenc `medium`", "astc_6x6", "basic");

fn ctt() -> Command {
    Command::new(env::var_os("CTT").unwrap_or_else(|| OsString::from("ctt")))
}

pub fn is_installed() -> bool {
    ctt().arg("--list-encoders").output().is_ok_and(|output| output.status.success())
}

impl Peer {
    /// Writes a picture with all of its mips as a KTX2 file. Each encoder is told the role, and to
    /// minimize the error that is measured.
    pub fn cook(self, picture: &Picture, output: &Path, threads: usize) {
        let mut command = ctt();
        command.arg(&picture.path).arg("--output").arg(output);
        command.args(["--format", self.format, "--quality", self.quality, "--mipmap"]);
        command.args(["--threads", &threads.to_string(), "--allow-discarding-alpha"]);
        if picture.role != "color" {
            command.args(["--input-color-space", "linear"]);
        }
        if picture.is_opaque {
            command.args(["--input-alpha", "opaque"]);
        }
        if self.format.starts_with("bc7e") {
            command.args(["--bc7e-opts", "perceptual=false"]);
        } else if self.format.starts_with("astc") {
            let usage = match picture.role.as_str() {
                "normal" => "normal-map",
                "mask" => "single-channel",
                _ => "color",
            };
            command.args(["--astcenc-opts", &format!("usage={usage};decode-unorm8=true")]);
        }
        let result = command.output().unwrap();
        assert!(
            result.status.success(),
            "{command:?}: {}",
            String::from_utf8_lossy(&result.stderr)
        );
    }
}
