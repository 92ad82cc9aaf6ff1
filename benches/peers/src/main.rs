//! Loads 10,000 small assets with Lodestone, `bevy_asset` and `assets_manager`, each on two threads.
//!
//! There are 8,000 leaves of 4 KiB and 2,000 parents of four. The peers read them as loose files and
//! Lodestone from a build of the same bytes. Every side touches every page, and is then checked.

mod with_assets_manager;
mod with_bevy;
mod with_lodestone;

#[path = "../../../tests/benches/loading/measure.rs"]
mod measure;

use std::{error::Error, fs, time::Duration};

use lodestone_runtime::formats::MemoryBuild;
use lodestone_testkit::bench::Figure;

use self::with_lodestone::{LEAF, PARENT};

const THREADS: usize = 2;
const PARENTS: usize = 2000;

/// The time that a side took, and the sum of the bytes that it touched in the leaves.
type Outcome = (Duration, u64);

fn main() -> Result<(), Box<dyn Error>> {
    // The system's temporary folder may be in memory, where nothing can be evicted.
    let program = std::env::current_exe()?;
    let scratch = tempfile::tempdir_in(program.parent().ok_or("no folder")?)?;
    let (loose, built) = (scratch.path().join("loose"), scratch.path().join("built"));
    fs::create_dir(&loose)?;

    let (mut build, mut expected) = (MemoryBuild::new(), 0);
    let parents: Vec<_> = (0..PARENTS).map(|it| format!("p{it}.parent")).collect();
    for (number, parent) in parents.iter().enumerate() {
        let leaves = [0, 1, 2, 3].map(|it| format!("l{}.leaf", number * 4 + it));
        for leaf in &leaves {
            let bytes: Vec<u8> = leaf.bytes().cycle().take(4096).collect();
            expected += measure::touch(&bytes);
            fs::write(loose.join(leaf), &bytes)?;
            build.add(leaf, LEAF, bytes, &[]);
        }
        fs::write(loose.join(parent), leaves.join("\n"))?;
        build.add(parent, PARENT, leaves.join("\n"), &leaves.each_ref().map(String::as_str));
    }
    measure::write_build(&build, &built)?;
    measure::evict_and_read_back(scratch.path())?;

    let checked = |(time, sum): Outcome| {
        assert_eq!(sum, expected);
        time
    };
    let [ours, manager, bevy] = measure::medians(
        9,
        [
            &mut || checked(with_lodestone::load(&built, &parents)),
            &mut || checked(with_assets_manager::load(&loose, &parents)),
            &mut || checked(with_bevy::load(&loose, &parents)),
        ],
    );
    for (name, time, target) in [("`assets_manager`", manager, 2.5), ("`bevy_asset`", bevy, 15.0)] {
        Figure::new("10,000 small assets", ours * 1e3, "ms")
            .faster_than(name, time * 1e3)
            .at_least(target);
    }
    Ok(())
}
