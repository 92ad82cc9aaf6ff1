//! Gives each emissive material, and the lamps, a light group.

use lodestone_formats::{
    AssetId,
    bake::{LightGroup, NamedLight},
    world::World,
};

/// The name of the lamps that have no group of their own.
const LAMPS: &str = "lamps";

/// The lights that have a gain.
pub(crate) struct Groups {
    pub lights: Vec<NamedLight>,
    /// How many groups a voxel world has taken.
    first: usize,
}

impl Groups {
    /// The groups that the materials of `world` leave.
    pub fn beside(world: Option<&World>) -> Self {
        let taken =
            world.iter().flat_map(|world| &world.materials).filter_map(|material| material.group);
        let first = taken.map(|group| group.index().saturating_sub(LightGroup::SUN.index())).max();
        Self { lights: Vec::new(), first: first.unwrap_or(0) }
    }

    /// The group of a lamp. `own` has the names of those that are kept apart.
    pub fn of_lamp(&mut self, name: &str, own: &[String]) -> LightGroup {
        let closest = own.iter().filter(|own| is_named(name, own)).max_by_key(|own| own.len());
        self.named(closest.map_or(LAMPS, String::as_str)).group
    }

    /// The group of an emissive material. Materials of one name share it.
    pub fn of_material(&mut self, name: &str, material: AssetId) -> LightGroup {
        let light = self.named(name);
        if !light.materials.contains(&material) {
            light.materials.push(material);
        }
        light.group
    }

    fn named(&mut self, name: &str) -> &mut NamedLight {
        // These two gains belong to the real sky and sun.
        let name =
            if matches!(name, "sky" | "sun") { format!("{name}.emissive") } else { name.into() };
        let index = self.lights.iter().position(|light| light.name == name).unwrap_or_else(|| {
            let group = LightGroup::of_emitter(self.first + self.lights.len());
            self.lights.push(NamedLight { name, group, materials: Vec::new() });
            self.lights.len() - 1
        });
        &mut self.lights[index]
    }
}

/// Whether `name` is `wanted`, perhaps with the number that an editor gives a copy, as in `Torch.001`.
pub(super) fn is_named(name: &str, wanted: &str) -> bool {
    let is_counter = |letter: char| letter.is_ascii_digit() || " ._-()".contains(letter);
    name.strip_prefix(wanted).is_some_and(|rest| rest.chars().all(is_counter))
}
