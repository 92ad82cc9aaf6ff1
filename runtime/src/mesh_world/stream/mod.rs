//! Which proxies and cells are wanted around the viewpoints. The shared tree streamer bids for their
//! memory, orders their loads and chooses those to draw.

mod layout;
mod slot;
mod surroundings;

use std::cell::RefCell;

use glam::Vec3;
use lodestone_formats::AssetId;
use rustc_hash::{FxHashMap, FxHashSet};

use self::slot::{Loading, UPLOAD_PER_ITEM};
pub(super) use self::{layout::Layout, slot::Slot};
use super::{
    MeshWorldSettings, deadline::Deadline, objects::Population, resolve::distance_to, spawner::Host,
};
use crate::{
    Assets, Priority,
    assets::Pace,
    residency::tree::{Refinement, Tree, TreeBudget, TreeStreamer},
    statics::StaticPlacement,
};

/// The plan is made again at once when a viewpoint has moved by this share of a cell.
const REPLAN_SHARE: f32 = 0.25;

/// Any smaller reason for a new plan waits until the last one is this many updates old.
const REPLAN_UPDATES: u32 = 10;

/// What lies within this share of a cell from a viewpoint is kept whatever the memory budget, so
/// that there is always ground to stand on.
const KEPT_SHARE: f32 = 0.25;

/// Turns an angle into pixels of a 1080p picture with the default field of view.
const PIXELS_PER_RADIAN: f32 = 935.0;

/// What a node is first taken to cost beyond its own bytes, once it has had to give way.
const FIRST_SURCHARGE: u64 = 64 << 10;

pub(super) struct CellStream {
    assets: Assets,
    pub layout: Layout,
    pub settings: MeshWorldSettings,
    streamer: TreeStreamer<Slot>,
    /// Where the viewpoints were at the last plan.
    pub viewpoints: Vec<Vec3>,
    must_plan: bool,
    /// A node has arrived since the last plan, and no longer needs room set aside.
    has_old_prices: bool,
    updates_since_plan: u32,
    /// By node: the largest reach of a landmark below it.
    reaches: Vec<f32>,
    /// By the first of some siblings. A node's models take memory that is only known once they have
    /// loaded. If that pushes the node out again, it would come and go for ever, so each time it
    /// must find more room before it comes back.
    surcharges: FxHashMap<usize, u64>,
}

/// The tree with what each node costs at present.
struct PricedTree<'a> {
    layout: &'a Layout,
    proxies: bool,
    /// By node; those beyond its end have not loaded.
    loaded: &'a [bool],
    surcharges: &'a FxHashMap<usize, u64>,
}

impl Tree for PricedTree<'_> {
    fn node_count(&self) -> usize {
        self.layout.len()
    }

    fn roots(&self) -> impl Iterator<Item = usize> {
        0..self.layout.len().min(1)
    }

    fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        self.layout.children(node)
    }

    fn bytes(&self, node: usize) -> u64 {
        let asset = self.layout.asset(node, self.proxies);
        // Once a proxy has loaded, its mesh counts in the budget as a mesh.
        let is_loaded = self.loaded.get(node) == Some(&true);
        let proxy =
            self.layout.node(node).proxy.filter(|_| asset.is_some() && !self.layout.is_cell(node));
        let to_come = proxy.map_or(0, |proxy| proxy.gpu_bytes.into())
            + self.surcharges.get(&node).unwrap_or(&0);
        let of_proxy = proxy.map_or(0, |_| self.layout.bake_bytes(node));
        cell_bytes(self.layout, node) + of_proxy + if is_loaded { 0 } else { to_come }
    }
}

/// What a cell takes, apart from its models and pages: its data, its batches, its bakes and the renderer's copy of
/// those.
pub(super) fn cell_bytes(layout: &Layout, node: usize) -> u64 {
    let per_item = size_of::<StaticPlacement>() as u64 + UPLOAD_PER_ITEM;
    let cell = layout.node(node).cell.filter(|_| layout.is_cell(node));
    cell.map_or(0, |cell| {
        u64::from(cell.bytes) + u64::from(cell.objects) * per_item + layout.bake_bytes(node)
    })
}

/// Whether any viewpoint has come, gone or moved by `metres`.
pub(super) fn have_moved(before: &[Vec3], now: &[Vec3], metres: f32) -> bool {
    before.len() != now.len() || before.iter().zip(now).any(|(a, &b)| a.distance(b) >= metres)
}

impl CellStream {
    pub fn new(assets: &Assets, layout: Layout, settings: MeshWorldSettings) -> Self {
        Self {
            assets: assets.clone(),
            reaches: Vec::new(),
            layout,
            settings,
            streamer: TreeStreamer::new(assets),
            viewpoints: Vec::new(),
            must_plan: true,
            has_old_prices: false,
            updates_since_plan: 0,
            surcharges: FxHashMap::default(),
        }
    }

    /// Goes on with a recooked tree or other settings, and keeps the slots that still fit.
    pub fn switch_to(&mut self, layout: Layout, settings: MeshWorldSettings) {
        let old = std::mem::replace(&mut self.layout, layout);
        (self.settings, self.must_plan) = (settings, true);
        self.surcharges.clear();
        let (layout, proxies) = (&self.layout, settings.proxies);
        let tree = PricedTree { layout, proxies, loaded: &[], surcharges: &self.surcharges };
        self.streamer.move_to(&tree, |node, slot| {
            layout.find(old.name(node)).filter(|&new| layout.asset(new, proxies) == slot.asset)
        });
    }

    /// The metres beyond which a cell of the finest level is its proxy.
    pub fn distance(&self) -> f32 {
        self.settings.distance.unwrap_or(self.layout.tree().distance).max(0.0)
    }

    pub fn set_reaches(&mut self, of_cells: &FxHashMap<AssetId, f32>) {
        let nodes = &self.layout.tree().nodes;
        self.reaches = vec![0.0; nodes.len()];
        // Children come after their parents.
        for (index, node) in nodes.iter().enumerate().rev() {
            let own = node.cell.and_then(|cell| of_cells.get(&cell.asset)).copied().unwrap_or(0.0);
            let below = node.children.clone().map(|child| self.reaches[child as usize]);
            self.reaches[index] = below.fold(own, f32::max);
        }
        self.must_plan = true;
    }

    /// The wanted nodes, in the order of their numbers.
    pub fn slots(&self) -> impl Iterator<Item = (usize, &Slot)> {
        self.streamer.wanted().iter().filter_map(|&node| Some((node, self.streamer.slot(node)?)))
    }

    pub fn pending(&self) -> usize {
        self.streamer.pending()
    }

    pub fn is_idle(&self) -> bool {
        self.pending() == 0 && !self.must_plan
    }

    /// Takes the viewpoints' positions, if a new plan is due.
    pub fn follow(&mut self, viewpoints: &[Vec3], pace: Pace) {
        self.updates_since_plan = self.updates_since_plan.saturating_add(1);
        let is_due = pace != Pace::Frame || self.updates_since_plan >= REPLAN_UPDATES;
        let step = self.layout.tree().cell_size.min(self.distance()) * REPLAN_SHARE;
        let step = if is_due { f32::MIN_POSITIVE } else { step.max(f32::MIN_POSITIVE) };
        if viewpoints.iter().all(|point| point.is_finite())
            && have_moved(&self.viewpoints, viewpoints, step)
        {
            viewpoints.clone_into(&mut self.viewpoints);
            self.must_plan = true;
        }
        self.must_plan |= is_due && self.has_old_prices;
    }

    pub fn is_short_of_memory(&self) -> bool {
        self.streamer.is_short_of_memory()
    }

    /// Makes the slots match what is wanted, if that may have changed. Returns whether it did so.
    pub fn plan(&mut self) -> bool {
        if !std::mem::take(&mut self.must_plan) && !self.streamer.has_new_grant() {
            return false;
        }
        (self.has_old_prices, self.updates_since_plan) = (false, 0);
        let mut loaded = vec![false; self.layout.len()];
        self.slots().for_each(|(node, slot)| loaded[node] = slot.has_loaded());
        let failed = self.slots().filter(|(_, slot)| slot.has_failed);
        let failed: FxHashSet<usize> = failed.map(|(node, _)| node).collect();
        let (layout, proxies) = (&self.layout, self.settings.proxies);
        let (scale, cell_size) =
            (self.distance() / layout.tree().distance, layout.tree().cell_size);
        let asked = RefCell::new(Vec::new());
        let size = |step: Refinement, is_held: bool| {
            let Refinement::AddChildrenOf(parent) = step else {
                return Some(f32::INFINITY);
            };
            let node = layout.node(parent);
            let slack = if is_held { 1.0 + self.settings.hysteresis.max(0.0) } else { 1.0 };
            let distance = distance_to(node.bounds, &self.viewpoints) / slack;
            let reach = self.reaches.get(parent).copied().unwrap_or(0.0);
            // What lies below a damaged proxy stands in for it, however far off that is.
            if distance >= reach.max(layout.tree().proxy_distance(node) * scale)
                && !failed.contains(&parent)
            {
                return None;
            }
            asked.borrow_mut().push((layout.children(parent).start, is_held));
            let angle = Vec3::from(node.bounds.size()).length().max(cell_size) / distance;
            let is_kept = distance <= cell_size * KEPT_SHARE;
            Some(if is_kept { f32::INFINITY } else { (angle * PIXELS_PER_RADIAN).min(f32::MAX) })
        };
        let tree = PricedTree { layout, proxies, loaded: &loaded, surcharges: &self.surcharges };
        let budget = TreeBudget { priority: Priority::NORMAL, limit: u64::MAX, fixed: 0 };
        self.streamer.plan(&tree, budget, size, |node| Slot::new(layout.asset(node, proxies)));

        let surcharge = |(first, was_held): (usize, bool)| {
            let before = self.surcharges.get(&first).copied();
            let gave_way = was_held && self.streamer.slot(first).is_none();
            let raised = before.map_or(FIRST_SURCHARGE, |bytes| (bytes * 4).min(1 << 40));
            Some((first, if gave_way { raised } else { before? }))
        };
        self.surcharges = asked.into_inner().into_iter().filter_map(surcharge).collect();
        true
    }

    /// Advances the loads. Returns whether a node has arrived, failed or been repaired.
    pub fn work(
        &mut self,
        population: Option<&mut Population>,
        host: &mut dyn Host,
        deadline: &mut Deadline<'_>,
        pace: Pace,
    ) -> bool {
        let mut loading = Loading {
            assets: &self.assets,
            layout: &self.layout,
            viewpoints: &self.viewpoints,
            population,
            host,
            deadline,
            has_news: false,
        };
        let has_admitted = self.streamer.work(&mut loading, pace);
        self.has_old_prices |= has_admitted;
        self.must_plan |= loading.has_news || (self.has_old_prices && pace != Pace::Frame);
        has_admitted || loading.has_news
    }

    pub fn choose_drawn(&mut self) {
        let (layout, proxies) = (&self.layout, self.settings.proxies);
        let tree = PricedTree { layout, proxies, loaded: &[], surcharges: &self.surcharges };
        self.streamer.choose_drawn(&tree, |_, slot, is_drawn| slot.is_drawn = is_drawn);
    }
}
