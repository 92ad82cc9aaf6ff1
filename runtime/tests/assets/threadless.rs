//! Loading with no workers, and from a source that answers "not yet", as in a browser.

use std::{
    collections::HashSet,
    io,
    ops::Range,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use lodestone_runtime::{
    Assets, Bytes, Kind, Result, Texture,
    formats::{MemoryBuild, codec::Codec, texture},
    residency::{Allowance, Level, Sink, Step, Stored, Transfer},
    source::{FileKind, MemorySource, Source, SourceFile},
};

use crate::{fixture::*, samples};

type Request = (String, Range<u64>);

/// Answers "not yet" the first time that each pack is opened, and that each range is read.
#[derive(Clone, Default)]
pub struct Remote {
    pub files: MemorySource,
    asked: Arc<Mutex<HashSet<Request>>>,
}

struct RemotePack(Box<dyn SourceFile>, String, Remote);

impl Remote {
    fn ask(&self, path: &str, range: Range<u64>) -> io::Result<()> {
        let is_new = self.asked.lock().unwrap().insert((path.into(), range));
        if is_new { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(()) }
    }
}

impl Source for Remote {
    fn open(&self, path: &str, kind: FileKind) -> io::Result<Box<dyn SourceFile>> {
        let file = self.files.open(path, kind)?;
        if kind != FileKind::Pack {
            return Ok(file);
        }
        self.ask(path, 0..0)?;
        Ok(Box::new(RemotePack(file, path.into(), self.clone())))
    }

    fn describe(&self, path: &str) -> String {
        self.files.describe(path)
    }
}

impl SourceFile for RemotePack {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        self.2.ask(&self.1, range.clone())?;
        self.0.read(range)
    }
}

/// Another engine's store of textures.
struct Heap;
struct Mips(Bytes);

impl Sink for Heap {
    fn prepare(&self, level: &Level<'_>) -> Result<Box<dyn Transfer>> {
        let texture = level.as_texture().unwrap();
        Ok(Box::new(Mips(texture.read(level.number()..texture.descriptor().mip_count())?)))
    }
}

impl Transfer for Mips {
    fn bytes(&self) -> u64 {
        self.0.len() as u64
    }

    fn step(&mut self, _: &mut Allowance<'_>) -> Result<Step<Stored>> {
        Ok(Step::Done(Arc::new(self.0.clone())))
    }
}

#[test]
fn a_source_that_answers_not_yet_is_asked_again_until_everything_is_there() {
    let drives = [serial(), serial().without_workers(Duration::MAX)];
    for (builder, blocks) in drives.iter().flat_map(|drive| [(drive, false), (drive, true)]) {
        let texture = texture::Texture::new(texture::TextureFormat::Rgba8, [512; 2]);
        let (blob, mips) = samples::texture_of(texture, 1);
        let mut build = notes(&[("level", &["map", "sign"]), ("sign", &[])]);
        build.codec(if blocks { Codec::Zstd } else { Codec::None }).add(
            "map",
            Kind::TEXTURE,
            blob,
            &[],
        );
        let (assets, source) = (builder.clone().build(), Remote::default());
        source.files.publish(&build).unwrap();
        assets.register(NOTE, Note::load);
        assets.mount(source.clone()).unwrap();
        assets.attach_sink(Heap);

        let level = assets.load::<Note>("level");
        if blocks {
            level.wait().unwrap();
            assets.settle();
        }
        eventually(|| {
            assets.update();
            assets.is_settled()
        });
        assert_eq!(level.try_get().unwrap().text, "level");
        let stored = assets.find::<Texture>("map").unwrap().get().unwrap().stored::<Bytes>();
        assert!(stored.unwrap()[..] == mips.into_iter().rev().flatten().collect::<Vec<_>>());
        assert!(source.asked.lock().unwrap().len() > 4);
    }
}

#[test]
fn without_workers_an_update_loads_until_its_time_is_up() {
    static MILLISECONDS: AtomicU64 = AtomicU64::new(0);
    let mut build = MemoryBuild::new();
    let names: Vec<_> = (0..10).map(|number| number.to_string()).collect();
    names.iter().for_each(|name| _ = build.add(name, NOTE, name.clone(), &[]));
    let builder = Assets::builder().without_workers(Duration::from_millis(3));
    let (assets, source) =
        open(builder.clock(|| Duration::from_millis(MILLISECONDS.load(Relaxed))), &build);
    assets.register(NOTE, |cx| {
        MILLISECONDS.fetch_add(1, Relaxed);
        Note::load(cx)
    });
    let handles: Vec<_> = names.iter().map(|name| assets.load::<Note>(name)).collect();
    let ready = || handles.iter().filter(|handle| handle.is_ready()).count();
    assert_eq!(ready(), 0);
    assets.update();
    assert_eq!(ready(), 3);
    assert!(assets.step());
    assert_eq!(ready(), 4);
    assets.settle();
    assert_eq!((ready(), assets.step()), (10, false));
    assert!(source.was_read_on_this_thread());
}
