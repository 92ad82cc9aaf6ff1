//! Loads a kind of the game's own: the dialogue that the importer's example `custom_importer` cooks.
//! `cargo run --example custom_kind --no-default-features -- greeting.dialogue.toml`

use lodestone_runtime::{
    AssetId, Assets, Handle, Kind, LoadContext, Raw,
    formats::{Descriptor, rkyv},
};

/// What is cooked. A game keeps these two in a crate that its importer uses too.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(crate = rkyv)]
struct Dialogue {
    lines: Vec<Line>,
}

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(crate = rkyv)]
struct Line {
    rows: Vec<String>,
    voice: AssetId,
}

impl Descriptor for Dialogue {
    const KIND: Kind = Kind::new("dialogue");
    const VERSION: u32 = 1;
}

/// What the game uses.
struct Speech(Vec<(String, Handle<Raw>)>);

/// Runs on a worker, once the voices have loaded.
fn load(cx: &mut LoadContext<'_>) -> lodestone_runtime::Result<Speech> {
    let lines = cx.blob::<Dialogue>()?.deserialize()?.lines.into_iter();
    let spoken = lines.map(|line| Ok((line.rows.join("\n"), cx.dependency(line.voice)?)));
    Ok(Speech(spoken.collect::<lodestone_runtime::Result<_>>()?))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).ok_or("name a cooked dialogue")?;
    let assets = Assets::open("assets-built/desktop")?;
    assets.register(Dialogue::KIND, load);
    for (text, voice) in &assets.load::<Speech>(&name).wait()?.0 {
        let len = voice.try_get()?.bytes().len();
        println!("{text}\n    ({}, {len} bytes)", voice.name());
    }
    Ok(())
}
