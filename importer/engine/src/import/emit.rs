//! An asset on its way out of an importer.

use lodestone_formats::Kind;

use crate::{
    Result,
    files::Content,
    jobs::Pending,
    store::record::{Reference, Stored},
};

/// An asset's blob: bytes at hand, or the result of a job.
pub struct Body(pub(crate) BodyState);

pub(crate) enum BodyState {
    Bytes(Content),
    Job(Pending),
}

impl From<Content> for Body {
    fn from(content: Content) -> Self {
        Self(BodyState::Bytes(content))
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Content::from(bytes).into()
    }
}

impl From<Pending> for Body {
    fn from(pending: Pending) -> Self {
        Self(BodyState::Job(pending))
    }
}

/// An asset from [`Context::emit`](crate::Context::emit), to which dependencies can be added.
pub struct Emitted {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) blob: EmittedBlob,
    pub(crate) references: Vec<Reference>,
}

pub(crate) enum EmittedBlob {
    /// Already in the cache, so that an importer never holds all its output at once.
    Stored(Result<Stored>),
    Job(Pending),
    /// The runner keeps no assets.
    Discarded,
}

impl Emitted {
    /// The asset called `name` must be loaded before this one.
    pub fn needs(&mut self, name: impl Into<String>) -> &mut Self {
        self.refer(name.into(), None, false)
    }

    /// Like [`Emitted::needs`], and the cook fails unless that asset is of `kind`.
    pub fn needs_kind(&mut self, name: impl Into<String>, kind: Kind) -> &mut Self {
        self.refer(name.into(), Some(kind), false)
    }

    /// The asset called `name` ships with this one and is loaded on demand.
    pub fn streams(&mut self, name: impl Into<String>) -> &mut Self {
        self.refer(name.into(), None, true)
    }

    fn refer(&mut self, target: String, kind: Option<Kind>, streamed: bool) -> &mut Self {
        self.references.push(Reference { target, streamed, kind: kind.map(Into::into) });
        self
    }
}
