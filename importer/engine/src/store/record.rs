//! What an import read and made, and the keys under which the cache keeps that.
//!
//! An import's inputs are known only after it has run, so a look-up takes two steps. The
//! [`Origin`] gives the lists of inputs that earlier runs had. The present values of one such list
//! then give the key of a [`Record`].

use lodestone_formats::Kind;
use serde::{Deserialize, Serialize};

use super::{Input, Observe, Observed};
use crate::{files::Digest, messages::Warning};

/// Raise this when a type in this file or in `input`, or the meaning of an input, changes.
pub(crate) const VERSION: u32 = 4;

/// How many different lists of inputs are remembered for one version of a source.
pub(crate) const MOST_INPUT_LISTS: usize = 32;

/// What is known of an import before it runs.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Origin<'a> {
    /// Identifies the importer and its version.
    pub stamp: u64,
    pub name: &'a str,
    pub content: Digest,
}

impl Origin<'_> {
    /// The key of the lists of inputs.
    pub fn lists_key(&self) -> Digest {
        Digest::of_value(&("lists", VERSION, self))
    }

    /// The key of the record for these values of the inputs.
    pub fn record_key(&self, inputs: &[(Input, Observed)]) -> Digest {
        Digest::of_value(&("import", VERSION, self, inputs))
    }

    /// The key of the record for the present values of a list of inputs.
    pub fn present_key(&self, list: &[Input], observe: Observe<'_>) -> Digest {
        let inputs = list.iter().map(|input| (input.clone(), observe(input)));
        self.record_key(&inputs.collect::<Vec<_>>())
    }
}

/// The result of one import.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Everything that it read, besides its own source.
    pub inputs: Vec<(Input, Observed)>,
    pub assets: Vec<AssetRecord>,
    pub requests: Vec<Request>,
    pub warnings: Vec<Warning>,
    pub jobs: Vec<JobUse>,
    pub key_notes: Vec<KeyNote>,
}

impl Record {
    /// Removes repeats, and any trace of the order in which threads ran.
    pub fn put_in_order(&mut self) {
        self.assets.sort_by(|a, b| a.part.cmp(&b.part));
        self.assets.dedup();
        self.requests.sort();
        self.requests.dedup();
        self.warnings.sort();
        self.warnings.dedup();
        self.jobs.sort_by_key(|job| job.key);
        self.key_notes.sort();
        self.key_notes.dedup();
    }

    /// The questions that it asked, without their answers.
    pub fn input_list(&self) -> Vec<Input> {
        self.inputs.iter().map(|(input, _)| input.clone()).collect()
    }

    /// The import and its jobs, as a cook counts them.
    pub fn steps(&self) -> usize {
        1 + self.jobs.len()
    }

    /// The files that it read or tried to.
    pub fn files_read(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().filter_map(|(input, _)| match input {
            Input::File(name) | Input::Text(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// Whether each of its inputs has the answer that it had.
    pub fn holds(&self, observe: Observe<'_>) -> bool {
        self.inputs.iter().all(|(input, then)| observe(input) == *then)
    }

    /// The keys and results of the jobs that made its assets.
    pub fn job_results(&self) -> impl Iterator<Item = (Digest, JobRecord)> {
        self.assets.iter().filter_map(AssetRecord::job_result)
    }

    pub fn asset(&self, part: &str) -> Option<&AssetRecord> {
        let position = self.assets.binary_search_by(|asset| asset.part.as_str().cmp(part));
        Some(&self.assets[position.ok()?])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AssetRecord {
    /// What follows the source's name in the asset's: nothing, or `#` and more.
    pub part: String,
    pub kind: StoredKind,
    pub blob: Stored,
    /// Sorted.
    pub references: Vec<Reference>,
    /// The job whose result it is, if any.
    pub job: Option<Box<MadeBy>>,
}

impl AssetRecord {
    /// The key and the result of the job that made it.
    pub fn job_result(&self) -> Option<(Digest, JobRecord)> {
        let job = self.job.as_ref()?;
        let record = JobRecord {
            blob: self.blob,
            warnings: job.warnings.clone(),
            name: String::new(),
            micros: 0,
        };
        Some((job.key, record))
    }

    /// Whether the two put the same asset into a build, whichever job made it.
    pub fn is_same(&self, other: &Self) -> bool {
        (self.kind, self.blob, &self.references) == (other.kind, other.blob, &other.references)
    }
}

/// With an asset's blob, all that is needed to answer its job again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct MadeBy {
    pub key: Digest,
    pub warnings: Vec<Warning>,
}

/// What an importer said of a key that the rules set for its source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct KeyNote {
    pub section: String,
    pub key: String,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Effect {
    /// The key has none, for this reason.
    None(String),
    /// The key is a table, and only entries with these names have one.
    OfNames(Vec<String>),
}

/// A job that an import spawned.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct JobUse {
    pub key: Digest,
    pub share: Share,
}

impl JobUse {
    /// Whether its result belongs in the shared cache.
    pub fn is_shared(&self) -> bool {
        !matches!(self.share, Share::Local)
    }
}

/// A job's [`Sharing`](crate::Sharing), with what shards need to know of it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Share {
    Local,
    Cached,
    Split(Cost),
}

/// A job's estimated time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cost {
    /// The start of the hash of the job's name.
    pub kind: u16,
    pub micros: u32,
}

/// A blob in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub hash: Digest,
    pub len: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub target: String,
    pub streamed: bool,
    /// The kind that the target must have.
    pub kind: Option<StoredKind>,
}

/// One source's wish for a part of another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Request {
    pub source: String,
    pub part: String,
    pub params: Vec<u8>,
}

impl Request {
    /// The wish that a source which is [cooked on demand](crate::Importer::is_on_demand) be cooked.
    pub fn demand(source: &str) -> Self {
        Self { source: source.into(), part: String::new(), params: Vec::new() }
    }

    pub fn is_demand(&self) -> bool {
        self.part.is_empty() && self.params.is_empty()
    }
}

/// The result of one job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JobRecord {
    pub blob: Stored,
    pub warnings: Vec<Warning>,
    /// The job's [name](crate::Job::NAME); empty if only its import's result came to this machine.
    pub name: String,
    /// How long it ran, wherever that was; 0 if that is not known. It is in no key and no build.
    pub micros: u64,
}

/// A [`Kind`] as an integer, which is short to store because its high bytes are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct StoredKind(u128);

impl From<Kind> for StoredKind {
    fn from(kind: Kind) -> Self {
        Self(bytemuck::cast(kind))
    }
}

impl From<StoredKind> for Kind {
    fn from(kind: StoredKind) -> Self {
        bytemuck::cast(kind.0)
    }
}
