//! Runs an importer, and turns what it did into a record.

use std::collections::BTreeMap;

use super::{Context, Emitted, Importer, View, emit::EmittedBlob};
use crate::{
    Error, Result,
    files::{Content, names},
    jobs::{Notes, Pending, Runner},
    resources::threads::catch_panic,
    store::{
        Input, Observed,
        record::{AssetRecord, KeyNote, MadeBy, Record, Request},
    },
};

/// What an importer has asked for and said.
#[derive(Default)]
pub(super) struct Log {
    pub inputs: BTreeMap<Input, Observed>,
    /// Files are read once, so that one import never sees two versions of a file.
    pub files: BTreeMap<Input, Result<Content>>,
    pub requests: Vec<Request>,
    pub jobs: Vec<Pending>,
    pub notes: Notes,
    pub key_notes: Vec<KeyNote>,
    /// Why the cache could not give an asset. It fails the import even if the importer carries on,
    /// because the record would say that the asset was read.
    pub cache_failure: Option<Error>,
}

impl Log {
    fn awaits_asset(&self) -> bool {
        self.inputs.values().any(|seen| *seen == Observed::NotYet)
    }
}

/// An import whose importer has returned, and whose jobs all have their outcomes.
pub(crate) struct Draft<'a> {
    name: &'a str,
    outcome: Result<()>,
    log: Log,
    assets: Vec<Emitted>,
    /// Whether the importer wanted a job's result or an asset that it could not have yet. Its outcome
    /// then says nothing about the source.
    pub is_blocked: bool,
}

impl<'a> Draft<'a> {
    pub fn import(
        importer: &dyn Importer,
        name: &'a str,
        content: Content,
        view: &View<'_>,
        runner: &dyn Runner,
    ) -> Result<Self> {
        if content.is_empty() && !importer.accepts_empty() {
            let help = "export it again, delete it, or add it to `ignore` in pipeline.toml";
            return Err(Error::new("file-empty", "the file is empty").help(help));
        }
        let mut cx = Context::new(name, content, view, runner);
        let outcome = catch_panic(|| importer.import(&mut cx));

        // The jobs hold what they need, so other imports can have this one's memory meanwhile.
        let (mut log, assets) = cx.into_results();
        log.files.clear();
        let outcome = log.cache_failure.take().map_or(outcome, Err);
        // Jobs are waited for after a failure too, so that their results reach the cache.
        let mut is_blocked = log.awaits_asset();
        for job in &log.jobs {
            is_blocked |= job.has_blocked_import();
        }
        let mut draft = Self { name, outcome, log, assets, is_blocked };
        draft.note_demands(view);
        Ok(draft)
    }

    /// Asks for the sources that it refers to and that are cooked on demand. An import that has
    /// stopped early would probably have referred to the files that it has looked for.
    fn note_demands(&mut self, view: &View<'_>) {
        let registry = view.registry;
        let has_stopped =
            if self.is_blocked { view.assets.is_none() } else { self.outcome.is_err() };
        // A file of that very kind looks for others in order to read them, as its libraries.
        let is_guessed = has_stopped && !registry.may_be_on_demand(self.name);
        let references = self.assets.iter().flat_map(|asset| &asset.references);
        let read = self.log.inputs.keys().filter_map(|input| match input {
            Input::Asset(name) => Some(name),
            Input::Exists(name) if is_guessed => Some(name),
            _ => None,
        });
        let targets = references.map(|reference| &reference.target).chain(read);
        let sources = targets.flat_map(|target| names::possible_sources(target));
        let wanted = sources.filter(|&name| registry.may_be_on_demand(name) && name != self.name);
        self.log.requests.extend(wanted.map(Request::demand));
    }

    /// The sources that it has asked to be cooked.
    pub fn demands(&self) -> Vec<String> {
        let demands = self.log.requests.iter().filter(|one| one.is_demand());
        demands.map(|demand| demand.source.clone()).collect()
    }

    /// Whether it stopped for an asset that is not cooked yet.
    pub fn awaits_asset(&self) -> bool {
        self.log.awaits_asset()
    }

    /// A record of only the parts that it has requested of other sources, so far as it came.
    pub fn into_requests(self) -> Result<Record> {
        if !self.is_blocked {
            self.outcome?;
        }
        Ok(Record { requests: self.log.requests, ..Record::default() })
    }

    pub fn into_record(self) -> Result<Record> {
        self.outcome?;
        let mut log = self.log;
        for job in &log.jobs {
            for warning in &job.result()?.warnings {
                let message = job.labelled(&warning.message);
                log.notes.warn(&warning.code, message);
            }
        }
        let assets = self.assets.into_iter().map(|asset| asset_record(self.name, asset));
        let mut record = Record {
            inputs: log.inputs.into_iter().collect(),
            assets: assets.collect::<Result<_>>()?,
            requests: log.requests,
            warnings: log.notes.warnings,
            jobs: log.jobs.iter().map(|pending| pending.job).collect(),
            key_notes: log.key_notes,
        };
        record.put_in_order();
        Ok(record)
    }
}

fn asset_record(source: &str, mut asset: Emitted) -> Result<AssetRecord> {
    let (blob, job) = match asset.blob {
        EmittedBlob::Stored(stored) => (stored?, None),
        EmittedBlob::Job(pending) => {
            let (key, result) = (pending.job.key, pending.result()?);
            (result.blob, Some(Box::new(MadeBy { key, warnings: result.warnings.clone() })))
        }
        EmittedBlob::Discarded => unreachable!("a runner that keeps no assets wants no record"),
    };
    let part = asset.name.strip_prefix(source);
    let Some(part) = part.filter(|part| part.is_empty() || part.starts_with('#')) else {
        let name = &asset.name;
        let message = format!("the importer made `{name}`, which is not a part of it");
        return Err(Error::new("importer-bug", message));
    };
    asset.references.sort();
    asset.references.dedup();
    Ok(AssetRecord {
        part: part.into(),
        kind: asset.kind.into(),
        blob,
        references: asset.references,
        job,
    })
}
