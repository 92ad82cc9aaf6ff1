//! An importer's only window on the project.

use std::{ops::Range, sync::Arc};

use lodestone_formats::Kind;
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Body, Emitted, View,
    draft::Log,
    emit::{BodyState, EmittedBlob},
};
use crate::{
    Error, Result,
    config::NamePattern,
    files::{Content, Digest, LineEnds, names, text},
    jobs::{Job, Pending, Runner, Task},
    resources::Reservation,
    scan::Located,
    store::{Input, Observed, record::Request},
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
    pub(super) runner: &'a dyn Runner,
    pub(super) reservation: Mutex<Reservation>,
    pub(super) log: Mutex<Log>,
    assets: Vec<Emitted>,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        name: &'a str,
        content: Content,
        view: &'a View<'a>,
        runner: &'a dyn Runner,
    ) -> Self {
        Self {
            name,
            content,
            view,
            runner,
            reservation: runner.workers().budget.reservation().into(),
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
        format!("{}#{}", self.name, names::normalize(part))
    }

    /// The source's bytes, with LF for each CRLF if it [is text](crate::Importer::is_text).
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
        Ok(text::decode(&self.content)?.into())
    }

    /// The source as TOML. Errors show the line and, for an unknown key, the nearest known one.
    pub fn toml<T: DeserializeOwned>(&self) -> Result<T> {
        text::check_toml_len(&self.content)?;
        self.reserve(self.content.len() as u64 * text::TOML_EXPANSION)?;
        text::parse_toml(&self.text()?)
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
        let name = names::join(base, reference);
        if names::is_outside(&name) {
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

    /// Whether a file exists and an importer takes it, so that an asset may refer to it.
    pub fn is_source(&self, name: &str) -> bool {
        self.observe(Input::IsSource(name.into()));
        self.view.importer_of_file(name).is_some()
    }

    /// The bytes of another file.
    pub fn read(&self, name: &str) -> Result<Content> {
        self.read_with(name, LineEnds::AsStored)
    }

    /// The bytes of a text file with LF for each CRLF, so that checkouts with either share their
    /// results. [`text::decode`] makes a string of them.
    pub fn read_text(&self, name: &str) -> Result<Content> {
        self.read_with(name, LineEnds::Lf)
    }

    fn read_with(&self, name: &str, line_ends: LineEnds) -> Result<Content> {
        let input = Input::of_file(name, line_ends);
        if let Some(known) = self.log.lock().files.get(&input) {
            return known.clone();
        }
        let content = self.read_anew(name, line_ends);
        let content = self.log.lock().files.entry(input).or_insert(content).clone();
        self.note_read(name, line_ends, content.as_ref().ok().map(|read| read.hash().into()))?;
        content
    }

    /// Records what a file held, which must be the same each time that one import reads it.
    pub(super) fn note_read(
        &self,
        name: &str,
        line_ends: LineEnds,
        hash: Option<Digest>,
    ) -> Result<()> {
        let observed = Observed::of_file(hash);
        let mut log = self.log.lock();
        let first = log.inputs.entry(Input::of_file(name, line_ends));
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

    /// The names of the files that match `pattern`, sorted. It is written as a rule's `match` is, and
    /// looks into an ignored folder only if it starts there.
    pub fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        let pattern = NamePattern::new(pattern)?;
        self.observe(Input::Glob(pattern.text.clone()));
        Ok(self.view.tree.glob(&pattern))
    }

    /// The names of all files whose name less its extension is `stem` in any case, sorted. Ignored
    /// files are left out.
    pub fn find_stem(&self, stem: &str) -> Vec<String> {
        self.observe(Input::Stem(stem.into()));
        self.view.tree.with_stem(self.view.config, stem).names.clone()
    }

    /// What `make` gives for the answer of [`Context::find_stem`], made once for all imports.
    /// Thousands of sources may each choose among thousands of files with one stem.
    pub fn index_of_stem<T: Send + Sync + 'static>(
        &self,
        stem: &str,
        make: fn(&[String]) -> T,
    ) -> Arc<T> {
        self.observe(Input::Stem(stem.into()));
        self.view.tree.with_stem(self.view.config, stem).index(make)
    }

    /// Warns the user. `code` is stable and kebab-case, so that a rule can allow it.
    pub fn warn(&self, code: &str, message: impl Into<String>) {
        self.log.lock().notes.warn(code, message);
    }

    /// Starts a job, or finds its result in the cache. Blocks while the memory budget is spent.
    ///
    /// `label` says in messages which part of the source the job is for. If the job fails, so does
    /// the import.
    pub fn spawn(&self, label: &str, job: impl Job) -> Pending {
        let (pending, task) = Task::new(label, job, self.runner.workers().stores.cache());
        if let Some(task) = task {
            self.runner.run(self.name, task);
        }
        self.log.lock().jobs.push(pending.clone());
        pending
    }

    /// What the local cache holds under the key of `job`, which is neither run nor asked whether it
    /// [accepts](Job::accepts) that. It may be read inside another job.
    ///
    /// This is not recorded, so it may only save time: a job can mend such a result, if it ends with the
    /// bytes that it would make from nothing. Under `--recheck` there is none.
    pub fn earlier_result(&self, job: impl Job) -> Option<Pending> {
        let stores = &self.runner.workers().stores;
        let (pending, _) = Task::new("", job, stores.cache());
        pending.settled_from_cache().filter(|_| !stores.audit.is_recheck)
    }

    /// Runs `work` on the cook's rayon pool, so that parallel iterators in it obey `--jobs`.
    pub fn parallel<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.runner.workers().pool.install(work)
    }

    /// How many threads the cook may keep busy.
    pub fn threads(&self) -> usize {
        self.runner.workers().pool.current_num_threads()
    }

    /// Adds an asset to the build. `name` is [`Context::name`] or a [`Context::part`].
    pub fn emit(
        &mut self,
        name: impl Into<String>,
        kind: Kind,
        body: impl Into<Body>,
    ) -> &mut Emitted {
        let blob = match body.into().0 {
            _ if !self.keeps_assets() => EmittedBlob::Discarded,
            BodyState::Bytes(content) => {
                EmittedBlob::Stored(self.runner.workers().stores.cache().put_blob(&content))
            }
            BodyState::Job(pending) => EmittedBlob::Job(pending),
        };
        self.assets.push_mut(Emitted { name: name.into(), kind, blob, references: Vec::new() })
    }

    /// Asks the importer of `source` for the asset `source#part`, made as `params` describes.
    ///
    /// Returns `false` if no importer [serves](crate::Importer::serves_uses) that file: it may be
    /// ignored, outside the source folder, or of no known kind. An importer that
    /// [reads assets](crate::Importer::reads_assets) runs too late to be served, and always gets `false`.
    pub fn request(&self, source: &str, part: &str, params: &impl Serialize) -> bool {
        self.observe(Input::Served(source.into()));
        let params = postcard::to_stdvec(params).ok();
        let Some(params) = params.filter(|_| self.view.is_served(source)) else {
            return false;
        };
        self.log.lock().requests.push(Request { source: source.into(), part: part.into(), params });
        true
    }

    /// The parts that other sources [requested](Context::request) of this one, sorted by name.
    pub fn uses<T: DeserializeOwned>(&self) -> Result<Vec<(String, T)>> {
        self.observe(Input::Uses);
        let decode = |request: &Request| match postcard::from_bytes(&request.params) {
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

    /// Whether what is emitted is kept. A shard wants only an import's jobs and requests, so there an
    /// importer may skip costly work that is no job.
    pub fn keeps_assets(&self) -> bool {
        self.runner.keeps_assets()
    }

    pub(super) fn into_results(self) -> (Log, Vec<Emitted>) {
        (self.log.into_inner(), self.assets)
    }

    fn read_anew(&self, name: &str, line_ends: LineEnds) -> Result<Content> {
        let tree = self.view.tree;
        if let Some((folder, file)) = tree.file(name) {
            self.reserve(file.stat.len)?;
            return folder.read(file, line_ends).map_err(|error| error.within(name));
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
                    Some(near) if names::prefix(near) == names::prefix(self.name) => {
                        format!("did you mean `{}`?", &near[names::prefix(near).len()..])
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

    pub(super) fn observe(&self, input: Input) {
        if !self.log.lock().inputs.contains_key(&input) {
            let observed = self.view.observe(self.name, &input);
            self.log.lock().inputs.insert(input, observed);
        }
    }
}
