//! One frame's work: plan the memory, upload within the budget, and ask workers for what is next.

use std::{cmp::Reverse, sync::Arc};

use super::{
    Fetch, Followups, Table, TableEntry, TransferStage,
    resident::{Readiness, Resource},
};
use crate::{
    Error, ErrorKind, Priority, Result,
    assets::catching_panics,
    gpu::{
        Gpu, Step, Uploader, catching_refusal,
        memory::{self, Candidate},
    },
};

/// Making a buffer or a texture takes tens of microseconds, however small it is.
const MAX_NEW_RESOURCES_A_FRAME: usize = 128;

/// Fine mips are not read further ahead of the upload than this, which bounds the heap.
const MAX_STAGED_BYTES: u64 = 64 << 20;

/// A long upload is submitted in pieces, so that the device copies one while the next is staged, and
/// staging memory is used again.
const SUBMISSION_BYTES: u64 = 2 << 20;

/// What comes first in a frame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// It frees memory that others may be waiting for.
    Shrinking,
    /// An asset is waiting for it.
    Missing,
    Refining,
}

struct ActiveResource {
    urgency: Urgency,
    priority: Priority,
    resource: Arc<Resource>,
}

impl TableEntry {
    fn urgency(&self, resource: &Resource) -> Urgency {
        let ladder = resource.recipe.ladder();
        if ladder.is_some_and(|ladder| ladder.bytes(self.level) < self.bytes) {
            Urgency::Shrinking
        } else if resource.value.read().is_none() {
            Urgency::Missing
        } else {
            Urgency::Refining
        }
    }

    /// The memory of a resource that cannot shrink, as far as it is known.
    fn fixed_bytes(&self) -> u64 {
        match &self.stage {
            TransferStage::Prepared(transfer) => transfer.staged_bytes(),
            _ => self.bytes.max(self.incoming.unwrap_or(0)),
        }
    }
}

impl Table {
    /// Gives every texture its level, if anything that decides them has changed.
    pub(super) fn plan(&mut self, priority_changes: u64) {
        // Priorities decide levels only while memory is short.
        let planned = std::mem::replace(&mut self.planned_priorities, priority_changes);
        let reordered = self.is_over_budget && planned != priority_changes;
        if !std::mem::take(&mut self.plan_is_stale) && !reordered {
            return;
        }
        // Add up what everything would take at the finest level that the device allows.
        let mut wanted = 0;
        let mut textures = Vec::new();
        for entry in self.entries.values() {
            let resource = entry.resource.upgrade();
            match resource.filter(|_| self.target.wants(entry.kind)) {
                Some(resource) if resource.is_adjustable() => textures.push(resource),
                Some(_) => wanted += entry.fixed_bytes(),
                None => {}
            }
        }
        let max_side = self.target.max_side();
        let candidates = textures.iter().filter_map(|resource| {
            let ladder = resource.recipe.ladder()?;
            let level = ladder.finest_within(max_side);
            wanted += ladder.bytes(level);
            Some(Candidate { ladder, priority: resource.priority(), level })
        });
        let mut candidates: Vec<_> = candidates.collect();
        // Give up mips until that fits, and activate the textures whose level has changed.
        self.is_over_budget = wanted > self.memory_budget;
        if self.is_over_budget {
            memory::drop_mips(&mut candidates, wanted - self.memory_budget);
        }
        for (resource, candidate) in textures.iter().zip(candidates) {
            if let Some(entry) = self.entries.get_mut(&resource.serial)
                && std::mem::replace(&mut entry.level, candidate.level) != candidate.level
            {
                self.active.insert(resource.serial);
            }
        }
    }

    /// Uploads in order of urgency, within the frame's budget if `limited`, and then asks for more
    /// reads.
    pub(super) fn advance(&mut self, limited: bool, followups: &mut Followups) {
        let Some(gpu) = self.target.gpu.clone() else {
            return;
        };
        let queue = self.by_urgency();
        let mut submitted = self.budget.total;
        let (mut new_resources, mut memory_will_be_freed) = (0, false);
        for active in &queue {
            // While a texture is shrinking, the others wait for its memory instead of exceeding the
            // budget.
            let may_grow = active.urgency == Urgency::Shrinking || !memory_will_be_freed;
            new_resources += usize::from(self.begin(active.resource.serial, may_grow));
            let finished = self.send(&gpu, &active.resource, limited, followups);
            memory_will_be_freed |= active.urgency == Urgency::Shrinking && finished != Some(true);
            if self.budget.total - submitted >= SUBMISSION_BYTES {
                gpu.queue.submit([]);
                submitted = self.budget.total;
            }
            if limited && (finished == Some(false) || new_resources >= MAX_NEW_RESOURCES_A_FRAME) {
                break;
            }
        }
        // Staging memory is only freed by a submission, and the game may not be drawing yet.
        if self.budget.total != submitted {
            gpu.queue.submit([]);
        }
        self.fetch(&queue, followups);
    }

    /// The resources that may have work left, most urgent first.
    fn by_urgency(&self) -> Vec<ActiveResource> {
        let queue = self.active.iter().filter_map(|serial| {
            let entry = self.entries.get(serial)?;
            let resource = entry.resource.upgrade()?;
            Some(ActiveResource {
                urgency: entry.urgency(&resource),
                priority: resource.priority(),
                resource,
            })
        });
        let mut queue: Vec<_> = queue.collect();
        queue.sort_by_key(|active| (active.urgency, Reverse(active.priority)));
        queue
    }

    /// Starts sending a prepared transfer, unless it should wait for memory to be freed.
    fn begin(&mut self, serial: u64, may_exceed_budget: bool) -> bool {
        let room = self.memory_budget.saturating_sub(self.memory_used());
        let Some(TableEntry { stage: TransferStage::Prepared(transfer), level, .. }) =
            self.entries.get_mut(&serial)
        else {
            return false;
        };
        let size = transfer.begin(*level);
        if size.is_some_and(|size| size > room) && !may_exceed_budget {
            return false;
        }
        self.resize(serial, |entry| {
            if let TransferStage::Prepared(transfer) =
                std::mem::replace(&mut entry.stage, TransferStage::Idle)
            {
                (entry.stage, entry.incoming) = (TransferStage::Sending(transfer), size);
            }
        });
        true
    }

    /// Takes one step of a transfer, if one is under way, and returns whether that ended it.
    fn send(
        &mut self,
        gpu: &Gpu,
        resource: &Resource,
        limited: bool,
        followups: &mut Followups,
    ) -> Option<bool> {
        let serial = resource.serial;
        let TransferStage::Sending(transfer) = &mut self.entries.get_mut(&serial)?.stage else {
            return None;
        };
        let mut uploader =
            Uploader { gpu, budget: &mut self.budget, limited, name: &resource.name };
        let step = catching_gpu_errors(gpu, || catching_panics(|| transfer.step(&mut uploader)));
        let (value, finished) = match step {
            Ok(Step::Pending) => return Some(false),
            Ok(Step::Partial(value)) => (value, false),
            Ok(Step::Done(value)) => (value, true),
            Err(error) => {
                self.fail(serial, error, followups);
                return Some(true);
            }
        };
        self.resize(serial, |entry| {
            entry.bytes = entry.incoming.take().unwrap_or(entry.bytes);
            if finished {
                entry.stage = TransferStage::Idle;
            }
        });
        *resource.value.write() = Some(value);
        *resource.readiness.lock() = Readiness::Usable;
        followups.changed = true;
        Some(finished)
    }

    /// Deactivates the entries that are whole, and has workers read what the others lack.
    fn fetch(&mut self, queue: &[ActiveResource], followups: &mut Followups) {
        let entries = queue.iter().filter_map(|active| {
            let entry = self.entries.get(&active.resource.serial)?;
            Some(match &entry.stage {
                TransferStage::Idle => 0,
                TransferStage::Fetching(_) => active.resource.bytes_at(entry.level),
                TransferStage::Prepared(transfer) | TransferStage::Sending(transfer) => {
                    transfer.staged_bytes()
                }
            })
        });
        let mut staged: u64 = entries.sum();
        for ActiveResource { urgency, priority, resource } in queue {
            let entry = self.entries.get_mut(&resource.serial);
            let Some(entry) = entry.filter(|entry| matches!(entry.stage, TransferStage::Idle))
            else {
                continue;
            };
            if !self.active.contains(&resource.serial) {
                continue;
            }
            let value = resource.value.read().clone();
            let refines = value.is_some() && *urgency != Urgency::Shrinking;
            if value.is_some_and(|value| resource.recipe.is_whole(&value, entry.level)) {
                *resource.readiness.lock() = Readiness::Whole;
                self.active.remove(&resource.serial);
            } else if !refines || staged < MAX_STAGED_BYTES {
                staged += resource.bytes_at(entry.level);
                self.last_ticket += 1;
                entry.stage = TransferStage::Fetching(self.last_ticket);
                followups.fetches.push(Fetch {
                    resource: entry.resource.clone(),
                    // Detail comes after the assets of equal priority that have nothing yet.
                    priority: Priority(priority.0.saturating_sub(refines.into())),
                    level: entry.level,
                    ticket: self.last_ticket,
                });
            }
        }
    }
}

impl Resource {
    fn is_adjustable(&self) -> bool {
        self.recipe.ladder().is_some() && !matches!(*self.readiness.lock(), Readiness::Failed(_))
    }

    fn bytes_at(&self, level: u32) -> u64 {
        self.recipe.ladder().map_or(0, |ladder| ladder.bytes(level))
    }
}

/// Turns what `wgpu` would panic with into the failure of one resource.
fn catching_gpu_errors<T>(gpu: &Gpu, run: impl FnOnce() -> Result<T>) -> Result<T> {
    let (result, refusal) = catching_refusal(&gpu.device, run);
    match refusal {
        Some(error) if result.is_ok() => {
            let message = format!("the GPU device refused it: {error}");
            Err(Error::new(ErrorKind::Device, message))
        }
        _ => result,
    }
}
