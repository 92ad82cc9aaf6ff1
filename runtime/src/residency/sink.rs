//! Where levels go: a GPU, or whatever another engine keeps its textures and meshes in.

use std::{any::Any, sync::Arc};

use lodestone_formats::Kind;

use super::upload_budget::UploadBudget;
use crate::{BlobReader, Result};

/// What a sink has made of an asset at some level. Dropping it frees that memory.
pub type Stored = Arc<dyn Any + Send + Sync>;

/// Takes in the levels of textures and meshes; see [`Assets::attach_sink`](crate::Assets::attach_sink).
///
/// ```
/// use std::sync::Arc;
/// use lodestone_runtime::{Assets, Bytes, Kind, Result, Texture, residency::*};
///
/// /// Keeps the wanted mips of each texture in main memory.
/// struct Heap;
/// struct Mips(Bytes);
///
/// impl Sink for Heap {
///     fn takes(&self, kind: Kind) -> bool {
///         kind == Kind::TEXTURE
///     }
///
///     fn prepare(&self, level: &Level<'_>) -> Result<Box<dyn Transfer>> {
///         let texture = level.as_texture().expect("it takes only textures");
///         let mips = level.number()..texture.descriptor().mip_count();
///         Ok(Box::new(Mips(texture.read(mips)?)))
///     }
/// }
///
/// impl Transfer for Mips {
///     fn bytes(&self) -> u64 {
///         self.0.len() as u64
///     }
///
///     fn step(&mut self, allowance: &mut Allowance<'_>) -> Result<Step<Stored>> {
///         Ok(match allowance.take(self.bytes(), 1) {
///             0 => Step::Pending,
///             _ => Step::Done(Arc::new(self.0.clone())),
///         })
///     }
/// }
///
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1")).unwrap();
/// let assets = Assets::open("assets-built/desktop")?;
/// assets.attach_sink(Heap);
/// # let name = assets.list("", Some(Kind::TEXTURE))?.remove(0).name;
/// let texture = assets.load::<Texture>(&name).wait()?;
/// assert!(texture.stored::<Bytes>().is_some());
/// # Ok::<(), lodestone_runtime::Error>(())
/// ```
pub trait Sink: Any + Send + Sync {
    /// Reads what is needed to hold an asset at a level. It runs on a worker, and again whenever
    /// the level changes, up or down. What the sink has of the asset stays in use meanwhile.
    fn prepare(&self, level: &Level<'_>) -> Result<Box<dyn Transfer>>;

    /// Whether it takes assets of this kind. Others are ready without it.
    fn takes(&self, kind: Kind) -> bool {
        kind == Kind::TEXTURE || kind == Kind::MESH
    }

    /// The longest side of a texture that it can hold. A larger one starts at a mip that fits.
    fn max_texture_side(&self) -> u32 {
        u32::MAX
    }

    /// The memory that a level will take, if the sink converts it and so changes its size. The
    /// budget is planned with this. It runs on the game's thread, so it must not read.
    fn converted_bytes(&self, _level: &Level<'_>) -> Option<u64> {
        None
    }

    /// Starts each update.
    fn begin_frame(&self) {}

    /// Follows a run of [`Transfer::step`]s, before the game sees what they gave.
    fn flush(&self) {}
}

/// A level in memory, on its way into a sink.
pub trait Transfer: Send {
    /// The memory that the result takes.
    fn bytes(&self) -> u64;

    /// Sends as much as `allowance` gives. It runs on the game's thread, so it must not read files
    /// or decode.
    fn step(&mut self, allowance: &mut Allowance<'_>) -> Result<Step<Stored>>;
}

/// How far an upload has come.
#[derive(Debug)]
#[non_exhaustive]
pub enum Step<R> {
    /// The budget ran out before anything new could be used.
    Pending,
    /// The budget ran out, but this much can be used.
    Partial(R),
    /// It waits for the device rather than for the budget, so other uploads may go on.
    Waiting,
    /// It is complete.
    Done(R),
}

/// The level of an asset that a sink is asked for.
pub struct Level<'a> {
    pub(super) name: &'a str,
    pub(super) number: u32,
    pub(super) current: Option<Stored>,
    pub(crate) reader: &'a BlobReader,
    /// What the asset's loader gave for finding its levels in the blob.
    pub(crate) layout: &'a (dyn Any + Send + Sync),
}

impl Level<'_> {
    /// The name of the asset, or of the first of those that share its blob.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The finest mip or LOD to hold. All coarser ones go with it.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// What the sink has of the asset now, so that it need not read those levels again.
    pub fn current<R: Any + Send + Sync>(&self) -> Option<Arc<R>> {
        self.current.clone()?.downcast().ok()
    }
}

/// What is left of the frame's upload budget.
#[derive(Debug)]
pub struct Allowance<'a> {
    pub(super) budget: &'a mut UploadBudget,
    /// False while a thread blocks for assets.
    pub(super) limited: bool,
}

impl Allowance<'_> {
    /// Takes as many of `count` pieces of `size` bytes as fit, and returns how many. The first call
    /// of a frame gets at least one.
    pub fn take(&mut self, size: u64, count: u64) -> u64 {
        if self.limited {
            return self.budget.take(size, count);
        }
        self.budget.spend(size.saturating_mul(count));
        count
    }

    /// The same allowance, for a shorter time.
    #[cfg(feature = "gpu")]
    pub(crate) fn lend(&mut self) -> Allowance<'_> {
        Allowance { budget: self.budget, limited: self.limited }
    }
}
