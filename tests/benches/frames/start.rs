//! From starting the viewer to its first frame of the showcase.

use std::{
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use lodestone_testkit::bench::{Figure, median};

use crate::game::milliseconds;

pub fn run(built: &Path, [width, height]: [u32; 2]) {
    let file = built.with_file_name("first-frame.png");
    let once = |uses_cache: bool| {
        let _ = std::fs::remove_file(&file);
        let mut viewer = Command::new(env!("CARGO_BIN_EXE_test-viewer"));
        if !uses_cache {
            viewer.envs([("__GL_SHADER_DISK_CACHE", "0"), ("MESA_SHADER_CACHE_DISABLE", "true")]);
        }
        viewer.args(["showcase.scene.toml", &format!("--size={width}x{height}")]);
        viewer.arg("--built").arg(built).arg("--screenshot").arg(&file);
        let start = Instant::now();
        let mut child = viewer.spawn().unwrap();
        // The file is made once the finished frame has been read back.
        while !file.exists() && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(1));
        }
        let time = milliseconds(start);
        assert!(child.wait().unwrap().success());
        time
    };
    let first = once(true);
    let [usual, uncached] = [true, false].map(|cached| median((0..3).map(|_| once(cached))));
    Figure::new("From process start to the showcase", usual, "ms").at_most(1000.0);
    Figure::new("Without NVIDIA's or Mesa's shader cache", uncached, "ms").record();
    Figure::new("The very first start", first.into(), "ms").record();
}
