//! Keeps the models of objects that stand still in static batches.
//!
//! A model is either loose, and added to the draw list in each frame, or rests in a batch. Any change
//! makes it loose again in the same frame, and its batch is built anew without it.

use std::{
    mem::{replace, take},
    sync::Arc,
};

use super::{ModelInstance, hierarchy::ObjectNode};
use crate::{
    render::DrawList,
    statics::{BatchId, StaticBatch, Statics},
};

/// The most models in a batch, which bounds the cost of moving one of them.
const BATCH_SIZE: usize = 256;

/// Fewer models than this are not worth a batch.
const SMALLEST_BATCH: usize = 16;

/// A model that has changed stays loose for this many draws, since it is likely to change again.
const RESTLESS_DRAWS: u64 = 120;

/// Objects are known by the index of their id.
#[derive(Default)]
pub(super) struct RetainedModels {
    /// Shared with draw lists. It is copied only if it changes while one of those exists.
    statics: Arc<Statics>,
    /// Until the first draw nothing is tracked, so a server pays nothing.
    draws: u64,
    entries: Vec<ModelEntry>,
    disturbed: Vec<u32>,
    loose: Vec<u32>,
    groups: Vec<Group>,
    /// The groups that have lost their batch, and those that have no members.
    broken: Vec<usize>,
    free: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct ModelEntry {
    drawn: Drawn,
    is_disturbed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Drawn {
    #[default]
    Not,
    /// With the draw from which it may rest.
    Loose(u64),
    InGroup(usize),
}

#[derive(Default)]
struct Group {
    members: Vec<u32>,
    batch: Option<BatchId>,
}

impl RetainedModels {
    /// Has the next draw look at an object again.
    pub fn disturb(&mut self, index: u32) {
        if self.draws == 0 {
            return;
        }
        if self.entries.len() <= index as usize {
            self.entries.resize(index as usize + 1, ModelEntry::default());
        }
        let entry = &mut self.entries[index as usize];
        if !replace(&mut entry.is_disturbed, true) {
            self.disturbed.push(index);
        }
        // The batch goes at once, or it would keep a destroyed object's model loaded.
        if let Drawn::InGroup(group) = entry.drawn
            && let Some(batch) = self.groups[group].batch.take()
        {
            Arc::make_mut(&mut self.statics).remove(batch);
            self.broken.push(group);
        }
    }

    pub fn draw(&mut self, ecs: &mut hecs::World, nodes: &[ObjectNode], list: &mut DrawList<'_>) {
        self.draws += 1;
        if self.draws == 1 {
            (0..nodes.len() as u32).for_each(|index| self.disturb(index));
        }
        let models = ecs.view_mut::<&ModelInstance>();
        let shown = |index: u32| {
            let node = &nodes[index as usize];
            models.get(node.id.filter(|_| node.active)?)
        };

        // What has changed becomes loose. What is new has not moved yet, and may rest at once.
        for index in self.disturbed.drain(..) {
            let entry = &mut self.entries[index as usize];
            let wait = if entry.drawn == Drawn::Not { 0 } else { RESTLESS_DRAWS };
            if !matches!(entry.drawn, Drawn::Loose(_)) {
                self.loose.push(index);
            }
            *entry = ModelEntry { drawn: Drawn::Loose(self.draws + wait), is_disturbed: false };
        }

        // The others of their groups are batched again, together with the loose ones that are due.
        let mut resting = Vec::new();
        for group in self.broken.drain(..) {
            let stays = |&index: &u32| self.entries[index as usize].drawn == Drawn::InGroup(group);
            resting.extend(take(&mut self.groups[group].members).into_iter().filter(stays));
            self.free.push(group);
        }
        let stayed = resting.len();
        self.loose.retain(|&index| {
            let drawn = &mut self.entries[index as usize].drawn;
            let Some(instance) = shown(index) else {
                *drawn = Drawn::Not;
                return false;
            };
            if matches!(*drawn, Drawn::Loose(from) if from <= self.draws)
                && instance.pose().is_none()
            {
                resting.push(index);
            }
            true
        });
        if resting.len() < SMALLEST_BATCH {
            for &index in &resting[..stayed] {
                self.entries[index as usize].drawn = Drawn::Loose(self.draws);
                self.loose.push(index);
            }
        } else {
            for members in resting.chunks(BATCH_SIZE) {
                let mut batch = StaticBatch::new();
                for (index, instance) in
                    members.iter().filter_map(|&index| Some((index, shown(index)?)))
                {
                    batch
                        .model(instance.model(), nodes[index as usize].world)
                        .tint(instance.tint());
                }
                self.add_group(members, batch);
            }
            self.loose
                .retain(|&index| matches!(self.entries[index as usize].drawn, Drawn::Loose(_)));
        }

        list.shared_statics(self.statics.clone());
        for (index, instance) in self.loose.iter().filter_map(|&index| Some((index, shown(index)?)))
        {
            let (model, pose) = (instance.model().clone(), instance.shared_pose().cloned());
            list.shared_model(model, nodes[index as usize].world, pose).tint(instance.tint());
        }
    }

    fn add_group(&mut self, members: &[u32], batch: StaticBatch) {
        let group = self.free.pop().unwrap_or_else(|| {
            self.groups.push(Group::default());
            self.groups.len() - 1
        });
        let batch = Some(Arc::make_mut(&mut self.statics).insert(batch));
        self.groups[group] = Group { members: members.into(), batch };
        for &index in members {
            self.entries[index as usize].drawn = Drawn::InGroup(group);
        }
    }
}
