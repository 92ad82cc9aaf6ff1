//! How much work the solve of a level does.

/// The effort of a solve. Counts of rays are clamped to 16..=4096.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    /// Rays from each receiver to emissive triangles. Lamps and the bright parts of the sky get
    /// budgets of their own in proportion.
    pub shadow_rays: u32,
    /// Rays from each receiver for the sky and for bounces.
    pub bounce_rays: u32,
    /// How many times light is reflected.
    pub bounces: u32,
    /// The most passes of smoothing. Only noisy light gets them all.
    pub smoothing: u32,
}

impl Effort {
    /// For a quick look.
    pub fn draft() -> Self {
        Self { shadow_rays: 16, bounce_rays: 64, bounces: 6, smoothing: 16 }
    }

    /// The default.
    pub fn normal() -> Self {
        Self { shadow_rays: 64, bounce_rays: 256, bounces: 8, smoothing: 16 }
    }

    /// For shipping.
    pub fn best() -> Self {
        Self { shadow_rays: 256, bounce_rays: 1024, bounces: 12, smoothing: 16 }
    }

    /// This effort, with counts of rays that can be used.
    pub(crate) fn clamped(&self) -> Self {
        let clamp = |rays: u32| rays.clamp(16, 4096).next_multiple_of(4);
        Self { shadow_rays: clamp(self.shadow_rays), bounce_rays: clamp(self.bounce_rays), ..*self }
    }
}
