//! The one buffer that holds the summed pages of all bakes, their masks and their lamps' walls.
//!
//! Places in it are counted in items of eight bytes, which is one texel.

use std::{
    ops::Range,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use lodestone_formats::bake::LampWalls;
use rustc_hash::FxHashMap;

use super::{
    mixer::{Mix, Mixer, PageLayout},
    table,
};
use crate::{
    Bake,
    render::{
        device::{Gpu, KEPT_FRAMES},
        geometry::instances::{BLOCK, InstanceHeap},
    },
};

const ITEM: usize = 8;
const WALL_ITEMS: u32 = size_of::<LampWalls>().div_ceil(ITEM) as u32;

/// A copy from a texture has rows of a multiple of this many texels.
const ROW_ALIGNMENT: u32 = wgpu::COPY_BYTES_PER_ROW_ALIGNMENT / ITEM as u32;

/// Where the parts of one bake lie.
pub(super) struct BakeLayout {
    /// No other has it.
    pub serial: u64,
    pub pages: Vec<PageLayout>,
    first_walls: u32,
}

impl BakeLayout {
    pub fn walls(&self, lamp: usize) -> u32 {
        self.first_walls + lamp as u32 * WALL_ITEMS
    }
}

/// One bake, mixed one way. A scene that is placed twice with the same gains has one.
struct Slot {
    /// Keeps the address that is this entry's key from being used again.
    bake: Weak<Bake>,
    blocks: Range<u32>,
    layout: Arc<BakeLayout>,
    mix: Mix,
    idle_frames: u32,
}

/// A slot that this frame has yet to mix.
struct Unmixed {
    bake: Arc<Bake>,
    layout: Arc<BakeLayout>,
    mix: Mix,
    /// How it was mixed so far.
    before: Option<Mix>,
}

pub(super) struct BakeStore {
    /// It starts with the frame's table.
    pub heap: InstanceHeap,
    mixer: Mixer,
    /// By the address of the bake.
    slots: FxHashMap<usize, Vec<Slot>>,
    unmixed: Vec<Unmixed>,
    is_short: bool,
}

impl BakeStore {
    pub fn new(gpu: &Gpu) -> Self {
        let mut heap = InstanceHeap::new(gpu);
        heap.allocate(gpu, table::MAX_BYTES).expect("any device has room for the table");
        let (mixer, slots) = (Mixer::new(gpu), FxHashMap::default());
        Self { heap, mixer, slots, unmixed: Vec::new(), is_short: false }
    }

    /// Of some bakes with their distances, the distance from which there is no room for them.
    pub fn reach<'a>(
        &mut self,
        gpu: &Gpu,
        bakes: impl Iterator<Item = (&'a Bake, f32)> + Clone,
    ) -> f32 {
        // The rest is left for the gaps between them.
        let room = InstanceHeap::largest(gpu) / 8 * 7;
        let fit_within = |reach: f32| {
            let mut near = FxHashMap::default();
            let within = bakes.clone().filter(|&(_, distance)| distance < reach);
            near.extend(within.map(|(bake, _)| {
                (std::ptr::from_ref(bake).addr(), bake.descriptor().working_bytes())
            }));
            near.values().sum::<u64>() <= room
        };
        self.is_short = !fit_within(f32::INFINITY);
        if !self.is_short {
            return f32::INFINITY;
        }
        // Those that the camera stands in are always tried.
        let mut reach = bakes.clone().fold(1.0, |most, (_, distance)| distance.max(most)).min(1e9);
        while reach > 1.0 && !fit_within(reach) {
            reach *= 0.8;
        }
        reach
    }

    /// Where a bake lies with this mix, once [`Self::mix`] has been called. `None` if there is no room, or while a
    /// new device lacks its pages.
    pub fn place(&mut self, gpu: &Gpu, bake: &Arc<Bake>, mix: &Mix) -> Option<Arc<BakeLayout>> {
        let address = Arc::as_ptr(bake).addr();
        let slots = self.slots.entry(address).or_default();
        if let Some(slot) = slots.iter_mut().find(|slot| slot.mix == *mix) {
            slot.idle_frames = 0;
            return Some(slot.layout.clone());
        }
        for id in bake.descriptor().pages.iter().flat_map(|page| page.textures()) {
            bake.texture(id)?.gpu()?;
        }

        // A gain has changed, unless this frame has already used every slot with another mix.
        if let Some(slot) = slots.iter_mut().find(|slot| slot.idle_frames > 0) {
            let before = Some(std::mem::replace(&mut slot.mix, *mix));
            slot.idle_frames = 0;
            self.unmixed.push(Unmixed {
                bake: bake.clone(),
                layout: slot.layout.clone(),
                mix: *mix,
                before,
            });
            return Some(slot.layout.clone());
        }

        // It is laid out once to be measured, and again where there is room.
        let bytes = lay_out(bake, 0, &mut |_, _| {}).1.saturating_mul(ITEM as u64);
        let blocks = self.heap.allocate(gpu, usize::try_from(bytes.max(1)).ok()?).ok()?;
        let first = blocks.start * (BLOCK / ITEM) as u32;
        let write = &mut |at: u64, bytes: &[u8]| self.heap.write_at(gpu, at * ITEM as u64, bytes);
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let layout = Arc::new(BakeLayout {
            serial: SERIALS.fetch_add(1, Relaxed),
            ..lay_out(bake, first, write).0
        });
        self.unmixed.push(Unmixed {
            bake: bake.clone(),
            layout: layout.clone(),
            mix: *mix,
            before: None,
        });
        slots.push(Slot {
            bake: Arc::downgrade(bake),
            blocks,
            layout: layout.clone(),
            mix: *mix,
            idle_frames: 0,
        });
        Some(layout)
    }

    /// Sums the pages that are new, or that a changed gain reaches.
    pub fn mix(&mut self, gpu: &Gpu) {
        if self.unmixed.is_empty() {
            return;
        }
        // Submitted at once, since a frame that only states needs has no encoder.
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        for Unmixed { bake, layout, mix, before } in self.unmixed.drain(..) {
            for (number, page) in bake.descriptor().pages.iter().enumerate() {
                if before.is_none_or(|before| before.differs_in(page, &mix)) {
                    self.mixer.mix(
                        gpu,
                        &mut encoder,
                        &self.heap,
                        (&bake, number),
                        &layout.pages[number],
                        &mix,
                    );
                }
            }
        }
        gpu.queue.submit([encoder.finish()]);
    }

    /// Frees what is unloaded or has long been unused. Returns whether anything is left.
    pub fn end_frame(&mut self) -> bool {
        let kept_frames = if self.is_short { 1 } else { KEPT_FRAMES };
        self.slots.retain(|_, slots| {
            slots.retain_mut(|slot| {
                slot.idle_frames += 1;
                let stays = slot.idle_frames <= kept_frames && slot.bake.strong_count() > 0;
                if !stays {
                    self.heap.free(slot.blocks.clone());
                }
                stays
            });
            !slots.is_empty()
        });
        !self.slots.is_empty()
    }
}

/// Lays a bake out from the item `first` on, and returns where it ends. `write` gets what is not mixed.
fn lay_out(bake: &Bake, first: u32, write: &mut dyn FnMut(u64, &[u8])) -> (BakeLayout, u64) {
    let mut end = u64::from(first);
    let mut add = |bytes: &[u8], further_items: u32| {
        let at = end;
        if !bytes.is_empty() {
            write(at, bytes);
        }
        end += bytes.len().div_ceil(ITEM) as u64 + u64::from(further_items);
        at as u32
    };
    for lamp in &bake.descriptor().lamps {
        add(bytemuck::bytes_of(&lamp.walls), 0);
    }
    let mut pages = Vec::new();
    for page in &bake.descriptor().pages {
        let masks = page.layers.iter().map(|layer| &layer.lit).chain([&page.sunlit]);
        let masks =
            masks.map(|mask| if mask.is_empty() { 0 } else { add(bytemuck::cast_slice(mask), 0) });
        let ([width, height], masks) = (page.size, masks.collect());
        let row = width.next_multiple_of(ROW_ALIGNMENT);
        pages.push(PageLayout {
            masks,
            texels: add(&[], row * height),
            size: [width, height, row],
        });
    }
    (BakeLayout { serial: 0, pages, first_walls: first }, end)
}
