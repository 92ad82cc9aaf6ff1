//! A GPU resource as the assets that share it see it.

use std::{
    any::TypeId,
    fmt,
    marker::PhantomData,
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
    task::Poll,
};

use lodestone_formats::{BlobHash, Kind};

use super::{Mailbox, Message};
use crate::{
    BlobReader, Error, LoadContext, Priority, Result,
    assets::{PendingUpload, Slot, Value, catching_panics},
    gpu::{Step, Upload, Uploader, memory::Ladder, unique_number},
    sync::{Mutex, RwLock},
};

/// Makes a resource from a blob, as often as needed.
///
/// A level is a step down in detail to save memory; only textures have any but 0.
pub(in crate::gpu) trait Recipe: Send + Sync {
    /// Reads, on a worker, what brings `current` closer to being whole at `level`.
    fn prepare(
        &self,
        reader: &BlobReader,
        current: Option<Value>,
        level: u32,
    ) -> Result<Box<dyn Transfer>>;

    fn ladder(&self) -> Option<&Ladder> {
        None
    }

    /// Whether `value`, which a finished transfer gave, is all that `level` asks for.
    fn is_whole(&self, _value: &Value, _level: u32) -> bool {
        true
    }
}

/// An [`Upload`] of any type.
pub(in crate::gpu) trait Transfer: Send {
    /// The bytes that it holds in memory.
    fn staged_bytes(&self) -> u64;

    /// Fixes the level before the first step. Returns the size of the resource that it will make,
    /// or `None` if it adds to the current one.
    fn begin(&mut self, level: u32) -> Option<u64>;

    fn step(&mut self, uploader: &mut Uploader<'_>) -> Result<Step<Value>>;
}

/// Assets share a resource if they have the same blob and make it the same way.
pub(super) type SharingKey = (BlobHash, TypeId);

#[derive(Clone)]
pub(super) enum Readiness {
    /// There is no device, or its kind is withheld, so no asset waits for it.
    Dormant,
    Pending,
    Usable,
    Whole,
    Failed(Error),
}

pub(super) struct Resource {
    pub serial: u64,
    pub key: SharingKey,
    pub kind: Kind,
    /// The first asset's name.
    pub name: Box<str>,
    pub recipe: Box<dyn Recipe>,
    pub reader: BlobReader,
    pub value: RwLock<Option<Value>>,
    pub readiness: Mutex<Readiness>,
    pub owners: Mutex<Vec<Weak<Slot>>>,
    mailbox: Arc<Mailbox>,
}

impl Resource {
    /// The highest priority among the assets that share it.
    pub fn priority(&self) -> Priority {
        let mut owners = self.owners.lock();
        owners.retain(|owner| owner.strong_count() > 0);
        let owners = owners.iter().filter_map(Weak::upgrade);
        let highest = owners.map(|owner| owner.priority.load(Relaxed)).max();
        Priority(highest.unwrap_or(i32::MIN))
    }

    pub fn prepare(&self, reader: &BlobReader, level: u32) -> Result<Box<dyn Transfer>> {
        let current = self.value.read().clone();
        catching_panics(|| self.recipe.prepare(reader, current, level))
            .map_err(|error| reader.stored().add_pack_name(error))
    }

    fn error(&self) -> Option<Error> {
        match &*self.readiness.lock() {
            Readiness::Failed(error) => Some(error.clone()),
            _ => None,
        }
    }
}

impl PendingUpload for Resource {
    fn poll(&self, whole: bool) -> Poll<Result<()>> {
        match &*self.readiness.lock() {
            Readiness::Pending => Poll::Pending,
            Readiness::Usable if whole => Poll::Pending,
            Readiness::Dormant | Readiness::Usable | Readiness::Whole => Poll::Ready(Ok(())),
            Readiness::Failed(error) => Poll::Ready(Err(error.clone())),
        }
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        self.mailbox.post(Message::Dropped(self.serial, self.key));
    }
}

/// An asset's resource on whichever device is attached. It is freed with the last asset that has it.
pub struct Resident<R> {
    resource: Arc<Resource>,
    marker: PhantomData<fn() -> R>,
}

impl<R: Send + Sync + 'static> Resident<R> {
    /// The resource, unless there is no device or it has yet to be uploaded to a new one.
    pub fn get(&self) -> Option<Arc<R>> {
        let value = self.resource.value.read().clone();
        value?.downcast().ok()
    }

    /// Why the upload to the attached device failed, if it has.
    pub fn error(&self) -> Option<Error> {
        self.resource.error()
    }
}

impl<R> fmt::Debug for Resident<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Resident({})", self.resource.name)
    }
}

/// The GPU (feature `gpu`).
impl LoadContext<'_> {
    /// Gives the asset a GPU resource. `prepare` reads and decodes on a worker: for the attached
    /// device, if any, and again for each new one.
    ///
    /// Assets with equal blobs share the resource, so it must depend on the blob alone.
    pub fn upload<U: Upload>(
        &mut self,
        prepare: impl Fn(&BlobReader) -> Result<U> + Send + Sync + 'static,
    ) -> Resident<U::Resource> {
        self.share(SingleLevel(prepare))
    }

    pub(in crate::gpu) fn share<R, T: Recipe + 'static>(&mut self, recipe: T) -> Resident<R> {
        let uploads = self.slot.core.gpu();
        let key = (self.hash, TypeId::of::<T>());
        let kind = self.kind;
        let is_wanted = uploads.is_wanted(kind);

        let mut shared = uploads.shared.lock();
        let known = shared.get(&key).and_then(Weak::upgrade);
        // A failed one is not shared, so that a retry really tries again.
        let known = known.filter(|resource| resource.error().is_none());
        let is_new = known.is_none();
        let resource = known.unwrap_or_else(|| {
            let resource = Arc::new(Resource {
                serial: unique_number(),
                key,
                kind,
                name: self.slot.name().into(),
                recipe: Box::new(recipe),
                reader: BlobReader::new(self.stored.clone()),
                value: RwLock::default(),
                readiness: Mutex::new(if is_wanted {
                    Readiness::Pending
                } else {
                    Readiness::Dormant
                }),
                owners: Mutex::default(),
                mailbox: uploads.mailbox.clone(),
            });
            shared.insert(key, Arc::downgrade(&resource));
            resource
        });
        drop(shared);

        let (owner, mut owners) = (Arc::downgrade(self.slot), resource.owners.lock());
        owners.retain(|known| known.strong_count() > 0 && !known.ptr_eq(&owner));
        owners.push(owner);
        drop(owners);
        if is_new {
            let reader = resource.reader.with_prefix(self.prefix.clone());
            let first = is_wanted.then(|| resource.prepare(&reader, 0));
            let added = Message::Added(Arc::downgrade(&resource), first);
            uploads.mailbox.post(added);
        }
        let attachments = &mut self.attachments;
        attachments.readers.push(Arc::downgrade(&resource.reader.source));
        attachments.uploads.push(resource.clone());
        Resident { resource, marker: PhantomData }
    }
}

/// A recipe or a transfer with one level.
struct SingleLevel<T>(T);

impl<U: Upload, F: Fn(&BlobReader) -> Result<U> + Send + Sync> Recipe for SingleLevel<F> {
    fn prepare(&self, reader: &BlobReader, _: Option<Value>, _: u32) -> Result<Box<dyn Transfer>> {
        Ok(Box::new(SingleLevel(self.0(reader)?)))
    }
}

impl<U: Upload> Transfer for SingleLevel<U> {
    fn staged_bytes(&self) -> u64 {
        self.0.gpu_bytes()
    }

    fn begin(&mut self, _level: u32) -> Option<u64> {
        Some(self.0.gpu_bytes())
    }

    fn step(&mut self, uploader: &mut Uploader<'_>) -> Result<Step<Value>> {
        Ok(match self.0.step(uploader)? {
            Step::Pending => Step::Pending,
            Step::Partial(resource) => Step::Partial(Arc::new(resource)),
            Step::Done(resource) => Step::Done(Arc::new(resource)),
        })
    }
}
