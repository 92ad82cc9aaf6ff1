//! Makes an [`Assets`]: takes its fixed settings, and gives it the residency layer and the built-in
//! loaders.

use std::time::Duration;
#[cfg(not(target_family = "wasm"))]
use std::{path::Path, sync::LazyLock, time::Instant};

use lodestone_formats::{Kind, scene::IdPage};

use crate::{
    Assets, Bake, CollisionMesh, Font, LoadContext, Material, Mesh, Model, Raw, Result, Scene,
    Shader, Texture,
    animation::AnimationClip,
    assets::{Core, CoreSettings},
    kinds::Cell,
    residency, source,
};

/// A browser runs the game on one thread, and gives it no files.
const IN_BROWSER: bool = cfg!(target_family = "wasm");

/// For how long an update works there: a quarter of a frame at 60 Hz.
const BROWSER_WORK_TIME: Duration = Duration::from_millis(4);

/// Opening.
impl Assets {
    /// Opens one platform's folder, such as `assets-built/desktop`, with the default settings.
    #[cfg(not(target_family = "wasm"))]
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::builder().open(folder)
    }

    /// Settings for a new `Assets`.
    pub fn builder() -> AssetsBuilder {
        AssetsBuilder::default()
    }
}

/// Makes an [`Assets`]; see [`Assets::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct AssetsBuilder {
    workers: Option<usize>,
    watch: bool,
    core: CoreSettings,
    upload_budget: u64,
    gpu_memory_budget: u64,
}

impl Default for AssetsBuilder {
    fn default() -> Self {
        Self {
            workers: IN_BROWSER.then_some(0),
            watch: false,
            core: CoreSettings {
                grace: Duration::from_secs(2),
                verify_hashes: false,
                clock: system_clock,
                work_time: IN_BROWSER.then_some(BROWSER_WORK_TIME),
            },
            upload_budget: residency::DEFAULT_UPLOAD_BUDGET,
            gpu_memory_budget: u64::MAX,
        }
    }
}

impl AssetsBuilder {
    /// The number of worker threads, at least one. Default: one less than the cores, from 2 to 8.
    /// A browser has none, whatever this says.
    pub fn workers(mut self, workers: usize) -> Self {
        if !IN_BROWSER {
            (self.workers, self.core.work_time) = (Some(workers.max(1)), None);
        }
        self
    }

    /// Starts no workers. Each [`Assets::update`] then does their work, until `time` has passed or
    /// none is left; a piece that has begun is finished. With a time of zero, call
    /// [`Assets::step`] yourself. In a browser this is the default, with 4 ms.
    pub fn without_workers(mut self, time: Duration) -> Self {
        (self.workers, self.core.work_time) = (Some(0), Some(time));
        self
    }

    /// Where the time comes from, in place of the system or the browser. It must never go back.
    pub fn clock(mut self, clock: fn() -> Duration) -> Self {
        self.core.clock = clock;
        self
    }

    /// How long an asset stays loaded after its last handle is dropped. Default: 2 seconds.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.core.grace = grace;
        self
    }

    /// Whether newly cooked builds are looked for and hot reloaded. Default: no.
    pub fn watch(mut self, watch: bool) -> Self {
        self.watch = watch;
        self
    }

    /// Whether each blob is checked against its hash before it is loaded. Default: no.
    ///
    /// Every read is checked for damage either way, by checksums. This also catches a blob that
    /// was changed together with those, at the cost of reading every blob whole.
    pub fn verify_hashes(mut self, verify: bool) -> Self {
        self.core.verify_hashes = verify;
        self
    }

    /// See [`Assets::set_upload_budget`].
    pub fn upload_budget(mut self, bytes: u64) -> Self {
        self.upload_budget = bytes;
        self
    }

    /// See [`Assets::set_gpu_memory_budget`].
    pub fn gpu_memory_budget(mut self, bytes: u64) -> Self {
        self.gpu_memory_budget = bytes;
        self
    }

    /// Starts the workers and mounts one platform's folder.
    #[cfg(not(target_family = "wasm"))]
    pub fn open(self, folder: impl AsRef<Path>) -> Result<Assets> {
        let assets = self.build();
        assets.mount(source::Folder::new(folder))?;
        Ok(assets)
    }

    /// Mounts one platform's folder on a web server; see [`source::Web`].
    #[cfg(target_family = "wasm")]
    pub async fn open_url(self, url: &str) -> Result<Assets> {
        let assets = self.build();
        assets.mount(source::Web::open(url).await?)?;
        Ok(assets)
    }

    /// Starts the workers, with no build mounted.
    ///
    /// # Panics
    ///
    /// If the system refuses to start a thread.
    pub fn build(self) -> Assets {
        let workers = self.workers.unwrap_or_else(|| {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            (cores - 1).clamp(2, 8)
        });
        let core = Core::new(self.core, residency::new_admission());
        let assets = Assets::start(core, workers, self.watch).expect("cannot start a thread");
        assets.set_upload_budget(self.upload_budget);
        assets.set_gpu_memory_budget(self.gpu_memory_budget);
        register_builtin(&assets);
        assets
    }
}

#[cfg(not(target_family = "wasm"))]
fn system_clock() -> Duration {
    static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
    STARTED.elapsed()
}

#[cfg(target_family = "wasm")]
fn system_clock() -> Duration {
    source::browser::now()
}

fn register_builtin(assets: &Assets) {
    assets.register(Kind::RAW, Raw::load);
    assets.register(Kind::SHADER, Shader::load);
    assets.register(Kind::FONT, Font::load);
    assets.register(Kind::TEXTURE, Texture::load);
    assets.register(Kind::MESH, Mesh::load);
    assets.register(Kind::MATERIAL, Material::load);
    assets.register(Kind::MODEL, Model::load);
    assets.register(Kind::ANIMATION, AnimationClip::load);
    assets.register(Kind::COLLISION, CollisionMesh::load);
    assets.register(Kind::BAKE, Bake::load);
    assets.register(Kind::SCENE, Scene::load);
    assets.core.register_conversion([Kind::MODEL, Kind::SCENE], Scene::of_model);
    assets.register(Kind::CELL, Cell::load);
    assets.register(Kind::ID_PAGE, |cx: &mut LoadContext<'_>| Ok(IdPage::from_blob(&cx.blob()?)?));
    #[cfg(feature = "navigation")]
    crate::navigation::register(assets);
    #[cfg(feature = "sound")]
    assets.register(Kind::SOUND, crate::sound::Sound::load);
    #[cfg(feature = "voxel")]
    crate::voxel::register(assets);
}
