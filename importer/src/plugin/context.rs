//! An importer's only window on the project.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use lodestone_formats::{Kind, codec::Codec};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Body, Emitted, Job, Notes, PlatformSettings, RuleSettings,
    emit::{BodyState, EmittedBlob},
};
use crate::{
    Content, Error, Located, Pending, Quality, Result,
    content::Digest,
    plan::{
        self, Input, Observed, Reservation, View, Workers,
        record::{AssetRecord, Effect, KeyNote, MadeBy, Record, Request},
    },
    scan, toml_file,
};

/// The largest text source, in bytes.
const MAX_TEXT_LEN: usize = 256 << 20;

/// Gives an [`Importer`](crate::Importer) its inputs and takes its outputs.
///
/// Everything that it hands over is recorded, down to a look-up that finds nothing, and the import
/// runs again when any of it changes.
pub struct Context<'a> {
    name: &'a str,
    content: Content,
    pub(super) view: &'a View<'a>,
    pub(super) workers: &'a Workers,
    pub(super) reservation: Mutex<Reservation>,
    log: Mutex<Log>,
    assets: Vec<Emitted>,
}

#[derive(Default)]
struct Log {
    inputs: BTreeMap<Input, Observed>,
    /// Files are read once, so that one import never sees two versions of a file.
    files: BTreeMap<String, Result<Content>>,
    requests: Vec<Request>,
    jobs: Vec<Pending>,
    notes: Notes,
    key_notes: Vec<KeyNote>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        name: &'a str,
        content: Content,
        view: &'a View<'a>,
        workers: &'a Workers,
    ) -> Self {
        Self {
            name,
            content,
            view,
            workers,
            reservation: workers.reservation().into(),
            log: Mutex::default(),
            assets: Vec::new(),
        }
    }

    /// The source's name: its path under the source folder.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The name of a part of this source: `fox.glb#mesh/Body` for `mesh/Body`.
    pub fn part(&self, part: &str) -> String {
        format!("{}#{}", self.name, scan::normalize(part))
    }

    /// The source's bytes.
    pub fn content(&self) -> Content {
        self.content.clone()
    }

    /// The source as text, without a byte order mark.
    pub fn text(&self) -> Result<String> {
        if self.content.len() > MAX_TEXT_LEN {
            let message = format!("a text source may have {} MiB", MAX_TEXT_LEN >> 20);
            return Err(Error::new("too-large", message).help("split it into smaller files"));
        }
        self.reserve(self.content.len() as u64)?;
        toml_file::decode_text(&self.content)
    }

    /// The source as TOML. Errors show the line and, for an unknown key, the nearest known one.
    pub fn toml<T: DeserializeOwned>(&self) -> Result<T> {
        toml_file::check_len(&self.content)?;
        self.reserve(self.content.len() as u64 * toml_file::EXPANSION)?;
        toml_file::parse(&self.text()?)
    }

    /// Points `error` at the line of this source that holds `span`, as `toml::Spanned` gives it.
    pub fn error_at(&self, span: Range<usize>, error: Error) -> Error {
        match self.text() {
            Ok(text) => error.at(&text, span.start),
            Err(_) => error,
        }
    }

    /// The name that a path in this source refers to: relative to the source, or to the source
    /// folder if it starts with `/`. Fails if that leaves the folders that may be read.
    pub fn resolve(&self, reference: &str) -> Result<String> {
        self.resolve_from(self.name, reference)
    }

    /// Like [`Context::resolve`], for a path found in the file called `base`.
    pub fn resolve_from(&self, base: &str, reference: &str) -> Result<String> {
        let name = scan::join(base, reference);
        if scan::is_outside(&name) {
            self.observe(Input::AllowedFolders);
            if !self.view.config.allows(&name) {
                let message = format!("`{reference}` lies outside the source folder");
                return Err(Error::new("outside-source", message).help(
                    "move the file into it, or list its folder under `allow_folders` in pipeline.toml",
                ));
            }
        }
        Ok(name)
    }

    /// Whether a file exists. The answer is the same on every operating system.
    pub fn locate(&self, name: &str) -> Located {
        self.observe(Input::Exists(name.into()));
        self.view.tree.locate(name)
    }

    /// The bytes of another file.
    pub fn read(&self, name: &str) -> Result<Content> {
        if let Some(known) = self.log().files.get(name) {
            return known.clone();
        }
        let content = self.read_anew(name);
        let content = self
            .log()
            .files
            .entry(name.into())
            .or_insert(content)
            .clone();
        self.note_read(name, content.as_ref().ok().map(|read| read.hash().into()))?;
        content
    }

    /// Records what a file held, which must be the same each time that one import reads it.
    pub(super) fn note_read(&self, name: &str, hash: Option<Digest>) -> Result<()> {
        let observed = Observed::of_file(hash);
        let mut log = self.log();
        let first = log.inputs.entry(Input::File(name.into()));
        if *first.or_insert_with(|| observed.clone()) != observed {
            let message = format!("`{name}` changed while it was being read");
            return Err(Error::new("io", message).help("cook again"));
        }
        Ok(())
    }

    /// The names of the files directly in `folder`, sorted. The source folder itself is `""`.
    pub fn list(&self, folder: &str) -> Vec<String> {
        self.observe(Input::Folder(folder.into()));
        self.view.tree.list(folder)
    }

    /// The names of all files whose name less its extension is `stem`, ignoring case; sorted.
    pub fn find_stem(&self, stem: &str) -> Vec<String> {
        self.observe(Input::Stem(stem.into()));
        self.view.tree.with_stem(stem).names.clone()
    }

    /// What `make` gives for the answer of [`Context::find_stem`], made once for all imports.
    pub(crate) fn index_of_stem<T: Send + Sync + 'static>(
        &self,
        stem: &str,
        make: fn(&[String]) -> T,
    ) -> Arc<T> {
        self.observe(Input::Stem(stem.into()));
        self.view.tree.with_stem(stem).index(make)
    }

    /// The settings that the rules give this source.
    pub fn rule<T: RuleSettings>(&self) -> Result<T> {
        self.observe(Input::Rule(T::SECTION.into()));
        settings(self.view.rule_table(self.name, T::SECTION)).map_err(|e| e.within(T::SECTION))
    }

    /// Says that a key of `T` has no effect on any part of this source, and why: "it has no collision mesh".
    ///
    /// The user is warned of a rule that sets the key if that holds for all that it matches, on all
    /// of its platforms. Call it whether or not the key is set.
    pub fn no_effect<T: RuleSettings>(&self, key: &str, reason: &str) {
        self.note_key::<T>(key, || Effect::None(reason.into()));
    }

    /// Gives the names that entries of the table `key` of `T` can match in this source, such as
    /// those of its materials.
    ///
    /// The user is warned of an entry whose name none of the rule's sources has.
    pub fn rule_names<T: RuleSettings>(
        &self,
        key: &str,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) {
        self.note_key::<T>(key, || {
            Effect::OfNames(names.into_iter().map(Into::into).collect())
        });
    }

    fn note_key<T: RuleSettings>(&self, key: &str, effect: impl FnOnce() -> Effect) {
        self.observe(Input::Rule(T::SECTION.into()));
        let is_set = matches!(
            self.log().inputs.get(&Input::Rule(T::SECTION.into())),
            Some(Observed::Settings(keys)) if keys.iter().any(|(name, _)| name == key)
        );
        if is_set {
            let note = KeyNote {
                section: T::SECTION.into(),
                key: key.into(),
                effect: effect(),
            };
            self.log().key_notes.push(note);
        }
    }

    /// Those of `keys` that the rules give any source.
    pub(crate) fn rule_of<T: RuleSettings>(&self, source: &str, keys: &[&str]) -> Result<T> {
        let keys: Vec<String> = keys.iter().map(|&key| key.into()).collect();
        let table = self.view.rule_keys(source, T::SECTION, &keys);
        let (source, section) = (source.into(), T::SECTION.into());
        self.observe(Input::RuleOf {
            source,
            section,
            keys,
        });
        settings(table).map_err(|error| error.within(T::SECTION))
    }

    /// Settings of the platform that is being cooked.
    pub fn platform<T: PlatformSettings>(&self) -> Result<T> {
        self.observe(Input::Platform(
            T::KEYS.iter().map(|&key| key.into()).collect(),
        ));
        settings(self.view.platform.table(T::KEYS))
    }

    /// How much time the user wants spent.
    pub fn quality(&self) -> Quality {
        self.observe(Input::Quality);
        self.view.quality
    }

    /// How the platform's packs are compressed.
    pub fn compression(&self) -> Codec {
        self.observe(Input::Compression);
        self.view.platform.codec
    }

    /// Warns the user. `code` is stable and kebab-case, so that a rule can allow it.
    pub fn warn(&self, code: &str, message: impl Into<String>) {
        self.log().notes.warn(code, message);
    }

    /// Starts a job, or finds its result in the cache. Blocks while the memory budget is spent.
    ///
    /// `label` says in messages which part of the source the job is for. If the job fails, so does
    /// the import.
    pub fn spawn(&self, label: &str, job: impl Job) -> Pending {
        let asker = (self.view.platform, self.name);
        let pending = self.workers.spawn(asker, label, job);
        self.log().jobs.push(pending.clone());
        pending
    }

    /// Runs `work` on the cook's rayon pool, so that parallel iterators in it obey `--jobs`.
    pub fn parallel<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.workers.pool().install(work)
    }

    /// Adds an asset to the build. `name` is [`Context::name`] or a [`Context::part`].
    pub fn emit(
        &mut self,
        name: impl Into<String>,
        kind: Kind,
        body: impl Into<Body>,
    ) -> &mut Emitted {
        let blob = match body.into().0 {
            BodyState::Bytes(content) => EmittedBlob::Stored(self.workers.store(&content)),
            BodyState::Job(pending) => EmittedBlob::Job(pending),
        };
        self.assets.push_mut(Emitted {
            name: name.into(),
            kind,
            blob,
            references: Vec::new(),
        })
    }

    /// Asks the importer of `source` for the asset `source#part`, made as `params` describes.
    ///
    /// Returns `false` if no importer [serves](crate::Importer::serves_uses) that file: it may be
    /// ignored, outside the source folder, or of no known kind.
    pub fn request(&self, source: &str, part: &str, params: &impl Serialize) -> bool {
        self.observe(Input::Served(source.into()));
        let params = postcard::to_stdvec(params).ok();
        let Some(params) = params.filter(|_| self.view.is_served(source)) else {
            return false;
        };
        self.log().requests.push(Request {
            source: source.into(),
            part: part.into(),
            params,
        });
        true
    }

    /// The parts that other sources [requested](Context::request) of this one, sorted by name.
    pub fn uses<T: DeserializeOwned>(&self) -> Result<Vec<(String, T)>> {
        self.observe(Input::Uses);
        let decode = |request: &&Request| match postcard::from_bytes(&request.params) {
            Ok(params) => Ok((request.part.clone(), params)),
            Err(_) => Err(Error::new(
                "request-invalid",
                format!(
                    "another source asks for `{}`, which this kind of file lacks",
                    request.part
                ),
            )),
        };
        self.view.uses_of(self.name).iter().map(decode).collect()
    }

    /// Whether a shard is counting jobs, so that nothing that is emitted will be kept.
    pub(crate) fn is_only_counting(&self) -> bool {
        self.workers.census.is_some()
    }

    /// A record of only the requests, which is all that a shard needs of an import.
    pub(crate) fn finish_counting(self, outcome: Result<()>) -> Result<Record> {
        let log = self.log.into_inner();
        let log = log.unwrap_or_else(PoisonError::into_inner);
        // A job that nobody waited for must not outlive the cook.
        log.jobs.iter().for_each(|job| drop(job.outcome()));
        match outcome {
            Err(error) if error.code() != plan::HELD_BACK => Err(error),
            _ => Ok(Record {
                requests: log.requests,
                ..Record::default()
            }),
        }
    }

    /// Waits for every job, also after a failure, so that their results reach the cache.
    pub(crate) fn finish(self, outcome: Result<()>) -> Result<Record> {
        let mut log = self
            .log
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        // The jobs hold what they need, and other imports can use the room meanwhile.
        drop((
            self.content,
            std::mem::take(&mut log.files),
            self.reservation,
        ));
        let results: Vec<_> = log.jobs.iter().map(Pending::outcome).collect();
        outcome?;
        for (job, result) in log.jobs.iter().zip(results) {
            for warning in &result?.warnings {
                log.notes
                    .warn(&warning.code, job.labelled(&warning.message));
            }
        }
        let assets = self.assets.into_iter().map(|mut asset| {
            let (blob, job) = match asset.blob {
                EmittedBlob::Stored(stored) => (stored?, None),
                EmittedBlob::Job(job) => {
                    let (key, result) = (job.key(), job.outcome()?);
                    let warnings = result.warnings.clone();
                    (result.blob, Some(Box::new(MadeBy { key, warnings })))
                }
            };
            let part = asset.name.strip_prefix(self.name);
            let part = part.filter(|part| part.is_empty() || part.starts_with('#'));
            let part = part.ok_or_else(|| {
                let message = format!(
                    "the importer made `{}`, which is not a part of it",
                    asset.name
                );
                Error::new("importer-bug", message)
            })?;
            asset.references.sort();
            asset.references.dedup();
            Ok(AssetRecord {
                part: part.into(),
                kind: asset.kind.into(),
                blob,
                references: asset.references,
                job,
            })
        });
        let mut record = Record {
            inputs: log.inputs.into_iter().collect(),
            assets: assets.collect::<Result<_>>()?,
            requests: log.requests,
            warnings: log.notes.warnings,
            jobs: log.jobs.iter().map(Pending::job_use).collect(),
            key_notes: log.key_notes,
        };
        record.put_in_order();
        Ok(record)
    }

    fn read_anew(&self, name: &str) -> Result<Content> {
        let tree = self.view.tree;
        if let Some((folder, file)) = tree.file(name) {
            self.reserve(file.stat.len)?;
            return folder.read(file).map_err(|error| error.within(name));
        }
        Err(match self.locate(name) {
            Located::WrongCase(actual) => {
                let message = format!("it refers to `{name}`, but the file is called `{actual}`");
                Error::new("wrong-case", message)
                    .help("use the exact case, as Linux and Android need")
                    .caused_by(name)
            }
            _ => {
                let help = match tree.nearest(name) {
                    Some(near) if scan::prefix(near) == scan::prefix(self.name) => {
                        format!("did you mean `{}`?", &near[scan::prefix(near).len()..])
                    }
                    Some(near) => format!(
                        "did you mean `/{near}`? A path with no leading `/` starts at this file's folder"
                    ),
                    None => "add it, or correct the reference".into(),
                };
                let message = format!("it refers to `{name}`, which does not exist");
                let error = Error::new("file-not-found", message).help(help);
                error.caused_by(tree.why_missing(name))
            }
        })
    }

    fn observe(&self, input: Input) {
        if !self.log().inputs.contains_key(&input) {
            let observed = self.view.observe(self.name, &input);
            self.log().inputs.insert(input, observed);
        }
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn settings<T: DeserializeOwned>(table: toml::Table) -> Result<T> {
    table.try_into().map_err(|error| {
        toml_file::explain("", &error).help("correct the settings in pipeline.toml")
    })
}
