//! Hands all that stands still in a scene to its bake.

use std::sync::Arc;

use foldhash::HashMap;
use glam::{Affine3A, Mat4, Vec3};
use lodestone_engine::{Context, CookedAsset, Error, Result};
use lodestone_formats::{
    AssetId, EdgeKind, Kind,
    model::{Component, Light, Model, Part},
    scene::{LastingId, Scene},
};
use lodestone_lightmap::{Assets, Baked, Owner, PlacedLamp, PlacedMesh, PlacedProbe, StaticScene};

use crate::{
    inputs::Inputs,
    placed::{HandedDown, ModelFacts, PlacedModels, Placement, affine},
    read::{Dependency, PROBE_COMPONENT},
};

/// A scene's static objects, all of which belong to the scene itself for now.
pub(crate) struct Gathered {
    pub scene: StaticScene,
    /// The object of each lamp and of each probe.
    lamp_objects: Vec<LastingId>,
    probe_objects: Vec<LastingId>,
    owner: Owner,
    /// The materials of each model's nodes, which all its placements share.
    materials: HashMap<(AssetId, usize), Arc<[Part]>>,
}

impl Assets for Inputs {
    fn fetch(&mut self, cx: &Context<'_>, id: AssetId) -> Result<(String, CookedAsset)> {
        let asset = self.asset(cx, id)?;
        for name in &asset.dependencies {
            self.add_name(name);
        }
        Ok((self.name(id)?.into(), asset))
    }
}

/// The edge from a scene, a cell or a proxy to its part of a bake, if it has one.
pub(crate) fn edge(baked: Option<&Baked>, owner: &str) -> Option<Dependency> {
    Some((baked?.part(owner)?.name.clone(), Some(Kind::BAKE), EdgeKind::Needed))
}

/// `scene` gives the look and the world.
pub(crate) fn gather(cx: &Context<'_>, placed: &PlacedModels, scene: &Scene) -> Result<Gathered> {
    let mut gathered = Gathered {
        scene: StaticScene { look: scene.look, world: scene.world, ..StaticScene::default() },
        lamp_objects: Vec::new(),
        probe_objects: Vec::new(),
        owner: cx.name().into(),
        materials: HashMap::default(),
    };
    // A lamp that hangs below a model which moves, moves with it.
    placed.walk(false, |placement, is_carried| {
        let model = placement.model.map(|number| placed.models.get(number));
        let moves = model.is_some() && !placement.is_static;
        if let Some(model) = model.filter(|_| moves) {
            let materials = model.descriptor.materials.iter();
            gathered.scene.moving_materials.extend(materials.map(|part| part.asset));
        }
        let is_carried = is_carried && placement.object().is_static != Some(true);
        if let Some(model) = model.filter(|_| !moves && !is_carried) {
            gathered.add_model(&placement, model)?;
        }
        if !(placement.is_dynamic || moves || is_carried) {
            let object = placement.object();
            gathered.add_fittings(
                placement.id,
                &object.name,
                object.light,
                &object.components,
                placement.world,
            )?;
        }
        Ok(HandedDown { to_children: is_carried || moves, to_nested: is_carried || moves })
    })?;
    Ok(gathered)
}

impl Gathered {
    /// The scene, with each object given to the cell that `cells` has for it.
    pub fn in_cells(mut self, cells: &HashMap<LastingId, Owner>) -> StaticScene {
        let StaticScene { meshes, lamps, probes, .. } = &mut self.scene;
        let meshes = meshes.iter_mut().map(|mesh| (&mut mesh.owner, mesh.object));
        let lamps = lamps.iter_mut().map(|lamp| &mut lamp.owner).zip(self.lamp_objects);
        let probes = probes.iter_mut().map(|probe| &mut probe.owner).zip(self.probe_objects);
        for (owner, object) in meshes.chain(lamps).chain(probes) {
            if let Some(cell) = cells.get(&object) {
                owner.clone_from(cell);
            }
        }
        self.scene
    }

    fn add_model(&mut self, placement: &Placement<'_>, model: &ModelFacts) -> Result<()> {
        let Model { meshes, materials, .. } = &model.descriptor;
        for (index, node) in model.descriptor.scene_nodes(0).filter(|(_, node)| !node.hidden) {
            let world = placement.world * model.rest[index];
            let is_coarse = node.lod.is_some_and(|lod| lod.level > 0);
            if !is_coarse {
                // A model's only lamp is known by its object's name.
                let is_whole = model.lights.len() == 1 && !placement.object().name.is_empty();
                let name = if is_whole { &placement.object().name } else { &node.name };
                self.add_fittings(placement.id, name, node.light, &node.components, world)?;
            }
            let Some(shown) = &node.mesh else { continue };
            let own = || shown.materials.iter().map(|&at| materials[at as usize].clone()).collect();
            let own = self.materials.entry((model.id, index)).or_insert_with(own);
            let instances = shown.instances.iter().map(|&instance| world * affine(instance));
            for (instance, transform) in
                (0..).zip(instances.chain(shown.instances.is_empty().then_some(world)))
            {
                self.scene.meshes.push(PlacedMesh {
                    owner: self.owner.clone(),
                    object: placement.id,
                    node: [index as u32, instance],
                    mesh: meshes[shown.mesh as usize].asset,
                    materials: Arc::clone(own),
                    tint: placement.object().tint.unwrap_or([1.0; 4]),
                    transform: Mat4::from(transform),
                    casts_shadows: !shown.no_shadows,
                    is_coarse,
                });
            }
        }
        Ok(())
    }

    /// Adds the lamp and the probe of an object or of a node, if it has them.
    fn add_fittings(
        &mut self,
        object: LastingId,
        name: &str,
        light: Option<Light>,
        components: &[Component],
        world: Affine3A,
    ) -> Result<()> {
        if !world.is_finite() {
            return Ok(());
        }
        let position = Vec3::from(world.translation);
        if let Some(light) = light {
            let direction = Vec3::from(-world.matrix3.z_axis).normalize_or(Vec3::NEG_Z);
            let owner = self.owner.clone();
            self.scene.lamps.push(PlacedLamp {
                owner,
                name: name.into(),
                light,
                position,
                direction,
            });
            self.lamp_objects.push(object);
        }
        if let Some(Component { json, .. }) =
            components.iter().find(|one| one.name == PROBE_COMPONENT)
        {
            // An editor's custom property is often just a switch.
            let settings = match json.as_str() {
                "false" | "0" | "0.0" => return Ok(()),
                "true" | "1" | "1.0" => Ok(Default::default()),
                table => serde_json::from_str(table),
            };
            let settings = settings.map_err(|error| {
                let message = format!("the `{PROBE_COMPONENT}` of {name:?} is invalid: {error}");
                Error::new("scene-value", message)
                    .help("set it to 1, or give it a `size` of three numbers")
            })?;
            self.scene.probes.push(PlacedProbe { owner: self.owner.clone(), position, settings });
            self.probe_objects.push(object);
        }
        Ok(())
    }
}
