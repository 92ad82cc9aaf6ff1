//! Cooked clips, played by the runtime, against an independent evaluation of their sources.

#[allow(dead_code)]
#[path = "../../../importer/tests/models/author.rs"]
mod author;
#[allow(dead_code)]
mod cooked;
mod reference;
#[allow(dead_code)]
#[path = "../../../importer/tests/worlds/vox_file.rs"]
mod vox_file;

mod corpus;
mod curves;
mod events;
mod keyed;

use self::{cooked::Cooked, reference::Reference};

/// Cooks a file, and checks that each clip is within the error that it states.
#[track_caller]
fn within_error(glb: &[u8], animation: &str, most_moments: usize) -> Cooked {
    let reference = Reference::new(glb);
    let cooked = Cooked::new(&reference.glb, animation);
    assert!(!cooked.clips.is_empty());
    for (clip, found) in cooked.clips.iter().zip(cooked.errors(&reference, most_moments)) {
        let stated = clip.descriptor().error;
        println!("{}: {found:.2e} m of {stated:.2e}; {} bytes in all", clip.name(), cooked.bytes());
        assert!(found <= stated.into(), "{} is off by {found} m, not {stated}", clip.name());
    }
    cooked
}
