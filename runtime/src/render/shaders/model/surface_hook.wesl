// Leaves a surface as it is. For a material with a `surface` function, custom_surface.wesl replaces this.

import package::model::types::{MaterialSample, Varyings};

fn surface_hook(sampled: MaterialSample, in: Varyings, side: f32) -> MaterialSample {
    return sampled;
}
