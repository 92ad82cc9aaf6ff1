//! What a loader works with.

use std::{
    any::TypeId,
    sync::{Arc, Weak},
    task::Poll,
};

use lodestone_formats::{AssetId, Blob, BlobHash, BlobHead, Bytes, Descriptor, FormatError, Kind};

use super::{
    handle::{Asset, Handle, UntypedHandle, wrong_type},
    slot::{Slot, Value},
};
use crate::{
    BlobReader, Error, Levels, Result,
    archive::{BlobSource, SharedBlobSource},
};

type LoadFn = dyn Fn(&mut LoadContext<'_>) -> Result<Value> + Send + Sync;

/// A registered loader.
#[derive(Clone)]
pub(crate) struct Loader {
    /// The type of its values.
    pub value_type: TypeId,
    pub load: Arc<LoadFn>,
}

impl Loader {
    pub fn new<T: Asset>(
        load: impl Fn(&mut LoadContext<'_>) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self { value_type: TypeId::of::<T>(), load: Arc::new(move |cx| Ok(Arc::new(load(cx)?))) }
    }
}

/// What a sink holds of an asset. Its first level must be there before the asset is ready.
pub(crate) trait AdmittedResource: Send + Sync {
    /// Whether the asset can be used or, with `whole`, has all the detail that it should have.
    fn poll(&self, whole: bool) -> Poll<Result<()>>;

    /// Notes a user that states no needs.
    fn hold_whole(&self);

    /// `None` while the sink has nothing of it.
    fn levels(&self) -> Option<Levels>;
}

/// What a loader leaves behind besides its value.
#[derive(Default)]
pub(crate) struct Attachments {
    pub resources: Vec<Weak<dyn AdmittedResource>>,
    pub readers: Vec<Weak<SharedBlobSource>>,
    /// The value was computed from its dependencies' values, and is stale when they change.
    pub derived: bool,
}

/// One asset's bytes and dependencies, as its loader sees them.
///
/// A loader runs on a worker, after everything that its asset needs is ready.
pub struct LoadContext<'a> {
    pub(crate) slot: &'a Arc<Slot>,
    pub(crate) stored: &'a BlobSource,
    pub(crate) kind: Kind,
    pub(crate) hash: BlobHash,
    pub(crate) len: u64,
    /// Sorted by id.
    pub(crate) needs: &'a [Arc<Slot>],
    /// What has been read of the blob's start, so that it is decompressed only once.
    pub(crate) prefix: Bytes,
    /// Whether a user that states no needs has asked for the asset.
    pub(crate) is_held_whole: bool,
    pub(crate) attachments: Attachments,
}

impl LoadContext<'_> {
    /// The asset's name.
    pub fn name(&self) -> &str {
        self.slot.name()
    }

    /// The asset's id.
    pub fn id(&self) -> AssetId {
        self.slot.id
    }

    /// The asset's kind, for a loader that serves several.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The hash of the asset's blob.
    pub fn hash(&self) -> BlobHash {
        self.hash
    }

    /// The whole blob: decompressed, or a slice of the mapping whose pages are in memory.
    pub fn bytes(&self) -> Result<Bytes> {
        if self.prefix.len() as u64 == self.len {
            return Ok(self.prefix.clone());
        }
        self.stored.read(None)
    }

    /// The whole blob, with its descriptor validated.
    pub fn blob<D: Descriptor>(&self) -> Result<Blob<D>> {
        Ok(Blob::parse(self.bytes()?)?)
    }

    /// The validated descriptor alone, for an asset whose bulk is read later.
    pub fn head<D: Descriptor>(&mut self) -> Result<BlobHead<D>> {
        if self.prefix.is_empty() {
            self.prefix = self.stored.read_prefix()?;
        }
        let reader = BlobReader::new(self.stored.clone());
        let head = reader.with_prefix(self.prefix.clone()).head::<D>()?;
        if head.blob_len() != self.len {
            let (expected, found) = (head.blob_len(), self.len);
            return Err(FormatError::Length { expected, found }.into());
        }
        Ok(head)
    }

    /// A reader of the blob that the asset can keep.
    pub fn reader(&mut self) -> BlobReader {
        let reader = BlobReader::new(self.stored.clone());
        self.attachments.readers.push(Arc::downgrade(&reader.source));
        reader
    }

    /// Every asset that this one needs, in the order of their ids.
    pub fn dependencies(&self) -> impl ExactSizeIterator<Item = UntypedHandle> {
        let needs = self.needs.iter();
        needs.map(|slot| UntypedHandle::new(slot.clone(), None))
    }

    /// A handle to an asset that this one needs, whatever its type.
    pub fn dependency_untyped(&self, id: AssetId) -> Result<UntypedHandle> {
        Ok(UntypedHandle::new(self.needed(id)?.clone(), None))
    }

    /// A handle to an asset that this one needs. It follows that asset's hot reloads.
    pub fn dependency<T: Asset>(&self, id: AssetId) -> Result<Handle<T>> {
        self.newest_value::<T>(id)?;
        Ok(self.dependency_untyped(id)?.assume_type())
    }

    /// The value of an asset that this one needs. This asset is then reloaded whenever that one is.
    pub fn dependency_value<T: Asset>(&mut self, id: AssetId) -> Result<Arc<T>> {
        self.attachments.derived = true;
        self.newest_value(id)
    }

    /// During a hot reload, the value that this loader's will replace.
    pub(crate) fn old_value<T: Asset>(&self) -> Option<Arc<T>> {
        let value = self.slot.content.read().value.clone();
        value?.downcast().ok()
    }

    /// During a hot reload, this is the value that will be swapped in together with ours.
    fn newest_value<T: Asset>(&self, id: AssetId) -> Result<Arc<T>> {
        let slot = self.needed(id)?;
        let content = slot.content.read();
        let (kind, value) = (content.kind, content.staged.as_ref());
        let value = value.or(content.value.as_ref()).cloned();
        drop(content);
        let value = value.and_then(|value| value.downcast().ok());
        value.ok_or_else(|| Error::needs(self.name(), wrong_type::<T>(slot.name(), kind)))
    }

    pub(super) fn needed(&self, id: AssetId) -> Result<&Arc<Slot>> {
        match self.needs.binary_search_by_key(&id, |slot| slot.id) {
            Ok(position) => Ok(&self.needs[position]),
            Err(_) => Err(Error::invalid(format!(
                "it refers to asset {id}, which is not among those that it needs"
            ))),
        }
    }
}
