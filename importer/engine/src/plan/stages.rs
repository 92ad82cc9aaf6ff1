//! Runs a pass over a plan's sources, in the order in which importers need each other.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    thread,
};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::{
    Imported, Pass, Plan, Slot, Source, Status,
    topic::{Topic, Topics},
};
use crate::{
    Error, Result,
    import::{CookedAssets, Importer, Registered, View},
    resources::{LOOK_UPS, threads},
    scan::Folder,
    store::{
        Input, Observed,
        record::{Record, Request},
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Most importers. They may request parts of other sources.
    Requesting,
    /// The importers that serve requests, once all requests are known.
    Serving,
    /// The importers that read cooked assets, and the imports of others that wait for those.
    Reading,
}

/// Whether the readers want the same sources cooked as the first stage had foreseen.
#[derive(PartialEq, Eq)]
enum Demand {
    AsServed,
    Changed,
}

impl Stage {
    fn of(importer: &dyn Importer) -> Self {
        if importer.reads_assets() {
            Self::Reading
        } else if importer.serves_uses() {
            Self::Serving
        } else {
            Self::Requesting
        }
    }
}

impl<'a> Plan<'a> {
    /// Takes every waiting source through `pass`.
    pub fn run(&mut self, view: &View<'a>, pass: &dyn Pass) -> Result<()> {
        let pool = &pass.workers().pool;
        loop {
            self.run_stage(view, pass, Stage::Requesting)?;
            if pool.install(|| self.follow_demand())? {
                continue;
            }

            pool.install(|| self.wake_servers())?;
            let requests = self.requests();
            let uses = by_source(&requests);
            self.run_stage(&View { uses: Some(&uses), ..*view }, pass, Stage::Serving)?;

            // A pass that keeps no assets has none to be read.
            if !pass.keeps_assets() {
                return Ok(());
            }
            pool.install(|| self.wake_readers())?;
            if self.run_readers(view, pass)? == Demand::AsServed {
                return Ok(());
            }
            // Other sources are cooked now, with other requests, so all that followed is checked again.
            for (_, slot) in self.slots_mut().filter(|(_, slot)| slot.is_late && slot.is_source()) {
                slot.status = Status::Waiting;
            }
        }
    }

    /// Takes the sources that [`Plan::run`] left waiting through a pass that keeps no assets. What they
    /// read is cooked as they ask for it, and nothing else.
    pub fn run_readers_on_demand(&mut self, view: &View<'a>, pass: &dyn Pass) -> Result<()> {
        if self.waiting_readers(pass).is_empty() {
            return Ok(());
        }
        let (workers, requests) = (pass.workers(), self.requests());
        let uses = by_source(&requests);
        let view = View { uses: Some(&uses), ..*view };
        let mut assets = CookedAssets::default();
        assets.waiting = view.tree.files().map(|file| file.name.clone()).collect();
        let mut last_wanted = HashSet::new();
        loop {
            self.run_stage(&View { assets: Some(&assets), ..view }, pass, Stage::Reading)?;
            let mut wanted = std::mem::take(assets.wanted.get_mut());
            wanted.retain(|source| assets.waiting.contains(source));
            // The same sources twice wait for each other, which the cook that links will report.
            if wanted.is_empty() || wanted == last_wanted {
                return Ok(());
            }
            let mut inputs = workers.pool.install(|| Plan::new(&view, None))?;
            for (file, slot) in inputs.slots_mut() {
                let is_input = slot.importer.is_some() && wanted.contains(&file.name);
                slot.status = if is_input { Status::Waiting } else { Status::NotASource };
            }
            inputs.run_stage(&view, workers, Stage::Requesting)?;
            inputs.run_stage(&view, workers, Stage::Serving)?;
            // An input may read assets too, as a keyed clip does. What it asks for joins the next round.
            inputs.hand_over(&mut assets, &wanted, workers);
            inputs.run_stage(&View { assets: Some(&assets), ..view }, workers, Stage::Reading)?;
            let blocked = inputs.hand_over(&mut assets, &wanted, workers);
            assets.wanted.get_mut().extend(blocked);
            last_wanted = wanted;
        }
    }

    /// Gives `assets` those of the `wanted` sources that are done or have failed, and returns the others.
    fn hand_over(
        &self,
        assets: &mut CookedAssets,
        wanted: &HashSet<String>,
        pass: &dyn Pass,
    ) -> HashSet<String> {
        self.done().for_each(|(source, entry)| assets.add(source, &entry.record));
        let blocked = self.waiting_readers(pass);
        assets.waiting.retain(|source| !wanted.contains(source) || blocked.contains(source));
        blocked
    }

    /// Wakes the sources whose requesters have changed their wishes. A source that is awake needs all
    /// requests for it, so the folders that make any are loaded.
    fn wake_servers(&mut self) -> Result<()> {
        if !self.is_carried() {
            return Ok(());
        }
        let mut servers = HashSet::new();
        for change in self.changes() {
            let sides = [change.before, change.after];
            let [before, after] = sides.map(|side| side.map_or(&[][..], |record| &record.requests));
            if before != after {
                let requests = before.iter().chain(after).filter(|one| !one.is_demand());
                servers.extend(requests.filter_map(|one| self.view.tree.position(&one.source)));
            }
        }
        for (folder, file) in servers {
            self.folder(folder)?;
            self.folders[folder].get_mut().expect("it has been loaded").slots[file].wake();
        }
        let waiting = self.slots().filter(|(_, slot)| slot.is_waiting());
        self.load_listeners(&waiting.map(|(file, _)| Topic::requests(&file.name)).collect())
    }

    /// Wakes the sources that read an asset which has changed. A reader may ask for any asset, and
    /// another reader for its own, so one that is awake loads the whole plan and wakes the others.
    fn wake_readers(&mut self) -> Result<()> {
        if !self.is_carried() {
            return Ok(());
        }
        let news: Topics = self.changes().map(|change| Topic::assets(change.source)).collect();
        self.load_listeners(&news)?;
        // Topics may collide, and any other source would be imported too late to request parts.
        let is_asset = |(input, _): &(Input, Observed)| matches!(input, Input::Asset(_));
        let is_reader = |record: &Record| record.inputs.iter().any(is_asset);
        self.wake(|record| is_reader(record) && news.concern(record));
        if self.slots().any(|(_, slot)| slot.is_waiting()) {
            self.load_all()?;
            self.wake(is_reader);
        }
        Ok(())
    }

    /// Loads the folders whose files a waiting source has read, which recalls their hashes.
    fn load_inputs(&self) -> Result<()> {
        if !self.is_carried() {
            return Ok(());
        }
        let waiting = self.slots().filter(|(_, slot)| slot.is_waiting());
        let entries = waiting.filter_map(|(_, slot)| slot.entry.as_ref());
        let read = entries.flat_map(|entry| entry.record.files_read());
        let folders = read.filter_map(|name| Some(self.view.tree.position(name)?.0));
        let folders: HashSet<_> = folders.collect();
        self.load_where(|folder| folders.contains(&folder))
    }

    /// The parts that the sources which are done ask of others, sorted. Only those of the first stage
    /// ask in time.
    fn requests(&self) -> Vec<Request> {
        let requesters = self.slots().filter_map(|(_, slot)| {
            let requests = &slot.done()?.record.requests;
            let is_in_time = |known: &Registered| Stage::of(&*known.importer) == Stage::Requesting;
            (!requests.is_empty() && slot.importer.is_some_and(is_in_time)).then_some(requests)
        });
        let requests = requesters.flatten().filter(|one| !one.is_demand());
        let mut requests: Vec<_> = requests.cloned().collect();
        requests.sort();
        requests.dedup();
        requests
    }

    /// Readers may read each other, so they run in rounds: one that asks for an asset that is still to
    /// come waits for the next.
    fn run_readers(&mut self, view: &View<'_>, pass: &dyn Pass) -> Result<Demand> {
        let mut waiting = self.waiting_readers(pass);
        let requests = if waiting.is_empty() { Vec::new() } else { self.requests() };
        let uses = by_source(&requests);
        let mut assets = CookedAssets::default();
        let mut is_first_round = true;
        while !waiting.is_empty() {
            for (source, entry) in self.done() {
                if is_first_round || assets.waiting.contains(source) {
                    assets.add(source, &entry.record);
                }
            }
            let count = waiting.len();
            // To ask for an asset of a dormant source is to wait until that has been woken.
            let dormant = self.loaded().flat_map(|(_, folder)| folder.dormant());
            waiting.extend(dormant.map(String::from));
            (assets.waiting, is_first_round) = (waiting, false);
            let view = View { uses: Some(&uses), assets: Some(&assets), ..*view };
            self.run_stage(&view, pass, Stage::Reading)?;
            if pass.workers().pool.install(|| self.follow_demand())? {
                return Ok(Demand::Changed);
            }
            waiting = self.waiting_readers(pass);
            if waiting.len() == count {
                self.fail_in_a_cycle(&waiting);
                break;
            }
        }
        Ok(Demand::AsServed)
    }

    fn waiting_readers(&self, pass: &dyn Pass) -> HashSet<String> {
        let readers = self.slots().filter(|(_, slot)| {
            slot.is_waiting() && slot.importer.is_some_and(|known| pass.wants(&*known.importer))
        });
        readers.map(|(file, _)| file.name.clone()).collect()
    }

    fn fail_in_a_cycle(&mut self, sources: &HashSet<String>) {
        let message = "it reads a cooked asset whose source waits, in turn, for another such asset";
        let error = Error::new("dependency-cycle", message).help("remove one of the references");
        for (file, slot) in self.slots_mut() {
            if sources.contains(&file.name) {
                slot.status = Status::Failed(error.clone());
            }
        }
    }

    fn run_stage(&mut self, view: &View<'_>, pass: &dyn Pass, stage: Stage) -> Result<()> {
        let workers = pass.workers();
        workers.pool.install(|| self.load_inputs())?;
        let folders = self.view.tree.folders.par_iter().zip(&mut self.folders);
        let loaded =
            folders.filter_map(|(folder, plan)| Some((folder, &mut plan.get_mut()?.slots)));
        let stale = loaded.flat_map_iter(|(folder, slots)| stale(view, pass, stage, folder, slots));
        let mut stale: Vec<_> = workers.pool.install(|| stale.collect());
        // Large files first, so that the cook does not end with one thread on a long import.
        // Small ones stay in the order of their folders, which is quicker to read.
        stale.sort_by_key(|(source, _)| Reverse(source.file.stat.len >> 16));
        workers.progress.add_sources(stale.len());

        // More threads than cores are started for a shared cache, since they mostly wait for it.
        let look_ups = workers.stores.readable_shared().map_or(0, |_| LOOK_UPS);
        let count = (workers.pool.current_num_threads() + look_ups).min(stale.len());
        let queue = Mutex::new(stale.into_iter());
        let next = || queue.lock().next();
        let work = || {
            while let Some((source, slot)) = next() {
                import(view, pass, source, slot);
            }
        };
        thread::scope(|scope| {
            (0..count).try_for_each(|number| {
                let builder = thread::Builder::new().name(format!("import-{number}"));
                let spawned = builder.stack_size(threads::STACK_SIZE).spawn_scoped(scope, work);
                spawned.map(drop).map_err(threads::cannot_start)
            })
        })
    }
}

fn by_source(requests: &[Request]) -> HashMap<&str, &[Request]> {
    requests.chunk_by(|a, b| a.source == b.source).map(|all| (&*all[0].source, all)).collect()
}

/// Marks the fresh sources of a folder and a stage as done, and returns the others.
fn stale<'s, 'a>(
    view: &View<'_>,
    pass: &dyn Pass,
    stage: Stage,
    folder: &'a Folder,
    slots: &'s mut [Slot<'a>],
) -> Vec<(Source<'a>, &'s mut Slot<'a>)> {
    let (mut stale, mut cached) = (Vec::new(), 0);
    for (file, slot) in folder.files.iter().zip(slots) {
        let Some(importer) = slot.importer.filter(|_| slot.is_waiting()) else {
            continue;
        };
        let is_due = stage == Stage::Reading || Stage::of(&*importer.importer) == stage;
        if !is_due || !pass.wants(&*importer.importer) {
            continue;
        }
        slot.is_late = stage != Stage::Requesting;
        let source = Source { folder, file, importer };
        match (source.known_origin(), &slot.entry) {
            (Some(origin), Some(last)) if pass.still_holds(view, origin, last) => {
                cached += last.record.steps();
                (slot.status, slot.unfinished_demands) = (Status::Done, None);
            }
            (Some(origin), Some(last)) if last.is_blocked(view, origin) => {}
            _ => stale.push((source, slot)),
        }
    }
    pass.workers().progress.add_cached(cached);
    stale
}

fn import(view: &View<'_>, pass: &dyn Pass, source: Source<'_>, slot: &mut Slot<'_>) {
    let progress = &pass.workers().progress;
    let shown = progress.working_on(&source.file.name);
    let imported = pass.import(view, source, slot.entry.as_ref());
    drop(shown);
    slot.unfinished_demands =
        match imported.unwrap_or_else(|error| Imported::Failed(error, Vec::new())) {
            Imported::Unchanged => {
                slot.status = Status::Done;
                None
            }
            Imported::New(entry) => {
                slot.set_new(*entry);
                None
            }
            Imported::Blocked(mut demands) => {
                progress.put_back_source();
                demands.extend(slot.demands().map(String::from));
                Some(demands)
            }
            Imported::Failed(error, demands) => {
                slot.status = Status::Failed(error);
                Some(demands)
            }
        };
}
