//! The depth prepass, after which most opaque pixels are shaded only once.

use wgpu::{LoadOp, StoreOp};

use super::Recorder;
use crate::render::{
    device::depth_attachment,
    frame::{CAMERA, Phase},
    geometry::Geometry,
};

/// What one prepass draws.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occluders {
    All,
    Models,
    /// Adds to the depth that [`Self::Models`] has left.
    Chunks,
}

pub(crate) fn record(recorder: &mut Recorder<'_>, geometry: &mut Geometry, occluders: Occluders) {
    let load = match occluders {
        Occluders::All | Occluders::Models => LoadOp::Clear(0.0),
        Occluders::Chunks => LoadOp::Load,
    };
    let depth = depth_attachment(&recorder.scene.depth, load, StoreOp::Store);
    let mut pass = recorder.begin("depth", None, Some(depth));
    recorder.frame.bind_unlit(&mut pass, CAMERA);
    let cx = &mut recorder.cx;
    if occluders != Occluders::Chunks {
        geometry.models.draw(cx, &mut pass, CAMERA, Phase::Prepass);
    }
    #[cfg(feature = "voxel")]
    if occluders != Occluders::Models {
        geometry.chunks.draw(cx, &mut pass, CAMERA, Phase::Prepass);
    }
}
