//! The kernels, and how long each takes on this device. Those times decide how work is cut.

use std::time::Duration;

/// An entry point of the shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::gpu) enum Kernel {
    Place,
    Sun,
    Direct,
    Trace,
    Lend,
    Gather,
    Blur,
    Total,
    Compare,
    Scatter,
    AimAtLamps,
    ShadowRays,
    SumSunlight,
    SumDirect,
    GlowRays,
    SumGlows,
    BounceRays,
    SumBounce,
    Reflect,
    SumGroups,
    Receive,
    SumMoments,
    LoadRow,
    BlurVariance,
    Denoise,
    StoreRow,
}

impl Kernel {
    /// Those before this one are for voxels.
    pub(super) const FIRST_FOR_MESHES: usize = Self::AimAtLamps as usize;
}

/// The name of each [`Kernel`], and the seconds that a unit of its work takes on a slow GPU.
pub(super) const KERNELS: [(&str, f64); 26] = [
    ("place", 20e-9),
    ("sun", 20e-9),
    ("direct", 20e-9),
    ("trace", 20e-9),
    ("lend", 1e-9),
    ("gather", 1e-9),
    ("blur", 2e-9),
    ("total", 2e-9),
    ("compare", 2e-9),
    ("scatter", 1e-9),
    ("aim_at_lamps", 5e-9),
    ("shadow_rays", 100e-9),
    ("sum_sunlight", 1e-9),
    ("sum_direct", 1e-9),
    ("glow_rays", 50e-9),
    ("sum_glows", 1e-9),
    ("bounce_rays", 100e-9),
    ("sum_bounce", 1e-9),
    ("reflect_light", 2e-9),
    ("sum_groups", 1e-9),
    ("receive", 1e-9),
    ("sum_moments", 2e-9),
    ("load_row", 2e-9),
    ("blur_variance", 4e-9),
    ("denoise", 4e-9),
    ("store_row", 2e-9),
];

/// A measurement of this many seconds halves the weight of the earlier ones.
const MEMORY: f64 = 0.004;

/// The work that one stage of the solver has done on a device so far.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct StageTime {
    /// The name of its kernel.
    pub name: &'static str,
    /// The GPU's time.
    pub time: Duration,
    /// For `trace` and `bounce_rays` this counts rays. For the others it is only in proportion to their work.
    pub units: f64,
}

#[derive(Debug)]
pub(super) struct Timings {
    pub(super) totals: [StageTime; KERNELS.len()],
    /// The seconds and the units of each kernel's latest work.
    recent: [[f64; 2]; KERNELS.len()],
}

impl Timings {
    pub(super) fn new() -> Self {
        Self {
            totals: KERNELS.map(|(name, _)| StageTime { name, ..StageTime::default() }),
            // The guess counts for a tenth of a millisecond, so real times soon outweigh it.
            recent: KERNELS.map(|(_, seconds)| [1e-4, 1e-4 / seconds]),
        }
    }

    pub(super) fn seconds_a_unit(&self, kernel: Kernel) -> f64 {
        let [seconds, units] = self.recent[kernel as usize];
        seconds / units
    }

    pub(super) fn note(&mut self, kernel: Kernel, seconds: f64, units: f64) {
        let (total, recent) =
            (&mut self.totals[kernel as usize], &mut self.recent[kernel as usize]);
        total.time += Duration::from_secs_f64(seconds);
        total.units += units;
        let kept = MEMORY / (MEMORY + seconds);
        *recent = [recent[0] * kept + seconds, recent[1] * kept + units];
    }
}
