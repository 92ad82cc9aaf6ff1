//! The cooked model that a clip is keyed for: its nodes by name, and where they rest.

use foldhash::{HashMap, HashSet};
use glam::{DAffine3, DMat3, DQuat, DVec3};
use lodestone_engine::{Context, Error, Located, Result, suggest};
use lodestone_formats::{
    Aabb, AssetId, Kind, Trs,
    animation::bone_name,
    mesh::Mesh,
    model::{Model, Node},
};

/// The sides that a pivot can name, with the way that each faces.
const SIDES: [(&str, DVec3); 7] = [
    ("top", DVec3::Y),
    ("bottom", DVec3::NEG_Y),
    ("+x", DVec3::X),
    ("-x", DVec3::NEG_X),
    ("+z", DVec3::Z),
    ("-z", DVec3::NEG_Z),
    ("middle", DVec3::ZERO),
];
/// An error lists at most this many of a model's names.
const NAMES_SHOWN: usize = 24;

pub(super) struct Target {
    pub name: String,
    pub model: Model,
    /// From each node to the model, at rest.
    world: Vec<DAffine3>,
    joints: HashSet<usize>,
    /// The nodes of the default scene, by their names without a namespace.
    by_bone_name: HashMap<String, Vec<usize>>,
    dependencies: HashMap<AssetId, String>,
}

impl Target {
    pub fn load(cx: &Context<'_>, reference: &str) -> Result<Self> {
        let name = cx.resolve(reference)?;
        if !matches!(cx.locate(&name), Located::Found) && !name.contains('#') {
            // Reading it gives the engine's error, with the nearest name.
            cx.read(&name)?;
        }
        let asset = cx.asset(&name)?;
        if asset.kind == Kind::WORLD && name.to_lowercase().ends_with(".vox") {
            let error = Error::new("wrong-kind", format!("`{name}` is cooked as a world"));
            return Err(error.help("give it a rule with `importer = \"vox-model\"`"));
        }
        let model = Model::from_blob(&asset.blob()?)?;
        let mut world: Vec<DAffine3> = Vec::with_capacity(model.nodes.len());
        for node in &model.nodes {
            let parent = node.parent.map(|parent| world[parent as usize]);
            world.push(parent.unwrap_or_default() * affine(node.transform));
        }
        let mut by_bone_name = HashMap::<String, Vec<usize>>::default();
        for (index, node) in model.scene_nodes(0).filter(|(_, node)| !node.name.is_empty()) {
            by_bone_name.entry(bone_name(&node.name).into()).or_default().push(index);
        }
        let joints = model.skins.iter().flat_map(|skin| &skin.joints);
        let joints = joints.map(|&joint| joint as usize).collect();
        let dependencies = asset.dependencies.into_iter().map(|name| (AssetId::of(&name), name));
        Ok(Self { name, model, world, joints, by_bone_name, dependencies: dependencies.collect() })
    }

    /// The node called `name`. As in playback, a namespace may be left out, and a bone wins over its mesh.
    pub fn find(&self, name: &str) -> Result<usize> {
        let mut found = self.by_bone_name.get(bone_name(name)).cloned().unwrap_or_default();
        let is_exact = |node: &usize| self.model.nodes[*node].name == name;
        let is_joint = |node: &usize| self.joints.contains(node);
        for is_better in [&is_exact as &dyn Fn(&usize) -> bool, &is_joint] {
            if found.iter().any(is_better) {
                found.retain(is_better);
            }
        }
        match found[..] {
            [node] => Ok(node),
            [] => Err(self.not_found(name)),
            _ => {
                let message = format!("`{}` has {} nodes called `{name}`", self.name, found.len());
                Err(Error::new("node-ambiguous", message).help("give each a name of its own"))
            }
        }
    }

    fn not_found(&self, name: &str) -> Error {
        let names = self.model.scene_nodes(0).map(|(_, node)| node.name.as_str());
        let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        let otherwise = match names.len() {
            0 => "none of its nodes has a name; name its parts where it was made".into(),
            1..=NAMES_SHOWN => format!("it has `{}`", names.join("`, `")),
            _ => format!("it has `{}` and more", names[..NAMES_SHOWN].join("`, `")),
        };
        Error::new("node-not-found", format!("`{}` has no node called `{name}`", self.name))
            .help(suggest::did_you_mean(name, names, &otherwise))
    }

    /// From the space of a node's parent to the model's, without translation.
    pub fn parent_axes(&self, node: usize) -> Result<DMat3> {
        let parent = self.model.nodes[node].parent;
        let axes = parent.map_or(DMat3::IDENTITY, |parent| self.world[parent as usize].matrix3);
        if axes.determinant().abs() < 1e-30 {
            let error = Error::new("clip-value", "a node above it has a scale of 0");
            return Err(error.help("give that node a size in the model, and key its `scale`"));
        }
        Ok(axes)
    }

    /// For each node, whether there is anything to see of it or of those below it.
    pub fn visible_nodes(&self) -> Vec<bool> {
        let mut is_visible = vec![false; self.model.nodes.len()];
        for (index, node) in self.model.nodes.iter().enumerate().rev() {
            is_visible[index] |= node.mesh.as_ref().is_some_and(|shown| shown.skin.is_none())
                || node.light.is_some()
                || node.camera.is_some()
                || self.joints.contains(&index);
            if let Some(parent) = node.parent {
                is_visible[parent as usize] |= is_visible[index];
            }
        }
        is_visible
    }

    /// For each node, the box in the model's space around its meshes and those below it.
    pub fn boxes(&self, cx: &Context<'_>) -> Result<Vec<Aabb>> {
        let of_mesh = |id| {
            let name = self.dependencies.get(&id).map_or("", String::as_str);
            Ok(Mesh::from_blob(&cx.asset(name)?.blob()?)?.bounds)
        };
        let meshes = self.model.meshes.iter().map(|part| of_mesh(part.asset));
        let meshes: Vec<Aabb> = meshes.collect::<Result<_>>()?;
        let mut boxes = vec![Aabb::EMPTY; self.model.nodes.len()];
        for (index, Node { mesh, parent, .. }) in self.model.nodes.iter().enumerate().rev() {
            if let Some(shown) = mesh.as_ref().filter(|shown| shown.skin.is_none()) {
                let own = shown.instances.is_empty().then_some(Trs::IDENTITY);
                for instance in shown.instances.iter().copied().chain(own) {
                    let matrix = glam::DMat4::from(self.world[index] * affine(instance)).as_mat4();
                    let placed =
                        meshes[shown.mesh as usize].transformed(&matrix.to_cols_array_2d());
                    boxes[index] = boxes[index].union(placed);
                }
            }
            if let Some(parent) = *parent {
                boxes[parent as usize] = boxes[parent as usize].union(boxes[index]);
            }
        }
        Ok(boxes)
    }

    /// From a node's origin to the middle of one side of its box.
    pub fn offset_to_side(&self, node: usize, bounds: Aabb, side: &str) -> Result<DVec3> {
        let Some((_, way)) = SIDES.iter().find(|(name, _)| name.eq_ignore_ascii_case(side)) else {
            let error = Error::new("clip-value", format!("`{side}` is not a side of a box"));
            return Err(error.help(suggest::one_of(side, &SIDES.map(|(name, _)| name))));
        };
        if bounds.is_empty() {
            let error = Error::new("clip-value", "it has no rigid mesh, and so no sides");
            return Err(error.help("give `pivot` as three numbers, or leave it out"));
        }
        let [min, max] = [bounds.min, bounds.max].map(|corner| DVec3::from(corner.map(f64::from)));
        Ok((min + max + (max - min) * *way) / 2.0 - self.world[node].translation)
    }
}

fn affine(Trs { translation, rotation, scale }: Trs) -> DAffine3 {
    let [translation, scale] = [translation, scale].map(|parts| DVec3::from(parts.map(f64::from)));
    let rotation = DQuat::from_array(rotation.map(f64::from)).normalize();
    DAffine3::from_scale_rotation_translation(scale, rotation, translation)
}
