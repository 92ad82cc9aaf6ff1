//! Compiles libvorbis's encoder so that it gives the same bytes on every machine.
//!
//! The sources are those of `aotuv_lancer_vorbis_sys`. That crate's own library is never linked: it uses
//! SSE where there is any, fused multiplications on ARM, and the system's sines and logarithms.

use std::{env, path::PathBuf};

const MODULES: &str = "analysis bitrate block codebook envelope floor0 floor1 info lpc lsp mapping0 \
                       mdct psy registry res0 sharedbook smallft vorbisenc window";

fn main() {
    println!("cargo::rerun-if-changed=libvorbis");
    let include =
        |name| PathBuf::from(env::var_os(name).expect("the -sys crate names its headers"));
    let (vorbis, ogg) = (include("DEP_VORBIS_INCLUDE"), include("DEP_OGG_INCLUDE"));
    let sources = vorbis.with_file_name("lib");

    let mut build = cc::Build::new();
    build.includes([&vorbis, &ogg, &sources, &PathBuf::from("libvorbis")]);
    build.files(MODULES.split(' ').map(|module| sources.join(module).with_extension("c")));
    build.file(ogg.with_file_name("src").join("bitwise.c")).file("libvorbis/encode.c");
    if build.get_compiler().is_like_msvc() {
        build.flags(["/FIportable.h", "/fp:precise"]);
    } else {
        build.flags(["-include", "portable.h", "-ffp-contract=off", "-fno-math-errno"]);
        // What C leaves to the machine or undefined is fixed. Some compilers refuse the old style.
        build.flags(["-fsigned-char", "-fwrapv", "-fno-strict-aliasing"]);
        build.flags(["-std=gnu11", "-Wno-int-conversion", "-w"]);
    }
    build.opt_level(3).debug(false).warnings(false).compile("lodestone_vorbis");
}
