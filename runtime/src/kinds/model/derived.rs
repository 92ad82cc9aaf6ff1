//! Models that a game derives from others, as a scene file does with `node`, `material` and `shadows`.

use std::sync::Arc;

use lodestone_formats::{
    Aabb, AssetId, Kind, Trs,
    collision::Colliders,
    messages::nearest_name,
    model::{self, ModelScene, Node, NodeLookup, NodeMesh, Part},
};

use super::Model;
use crate::{
    CollisionMesh, Error, ErrorKind, Handle, Material, Mesh, Result, UntypedHandle, assets::Derived,
};

/// Derived models. Each shares this model's meshes, textures and clips, keeps it loaded and follows its
/// hot reloads. It is ready as soon as what it is made of is, and asking twice gives the same asset.
impl Handle<Model> {
    /// One node and those below it, with that node at the origin. The handle fails unless just one node
    /// has the name, which may have those of parents in front, as in `Tower/Door`.
    ///
    /// ```
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1")).unwrap();
    /// use lodestone_runtime::{Assets, Model};
    ///
    /// let assets = Assets::open("assets-built/desktop")?;
    /// let tip = assets.load::<Model>("flag.gltf").node("Tip");
    /// assert!(tip.wait()?.find_node("Tip").is_some());
    /// # Ok::<(), lodestone_runtime::Error>(())
    /// ```
    #[track_caller]
    pub fn node(&self, name: &str) -> Self {
        let (change, name) = (format!("node {name}"), name.to_owned());
        self.derive(&change, &change, [self], move |model, _| piece(model, &name))
    }

    /// The model with one material in place of all of its own.
    #[track_caller]
    pub fn with_material(&self, material: &Handle<Material>) -> Self {
        let (key, change) = (material.id().to_string(), format!("with {}", material.name()));
        self.derive(&key, &change, [self, material], |model, [_, material]| {
            let material = material.clone().assume_type::<Material>();
            material.newest()?;
            let mut descriptor = model.descriptor().clone();
            descriptor.replace_materials(Part::new("", material.id()));
            Ok((
                model.share(descriptor, Some(&material), model.piece_colliders.clone()),
                Vec::new(),
            ))
        })
    }

    /// The model with all of its meshes casting shadows, or none.
    #[track_caller]
    pub fn with_shadows(&self, casts: bool) -> Self {
        let change = if casts { "with shadows" } else { "without shadows" };
        self.derive(change, change, [self], move |model, _| {
            let mut descriptor = model.descriptor().clone();
            descriptor.set_shadows(casts);
            Ok((model.share(descriptor, None, model.piece_colliders.clone()), Vec::new()))
        })
    }

    /// The first of `sources` is this model. `key` tells the changes to it apart, and `change` is for people.
    #[track_caller]
    fn derive<const N: usize>(
        &self,
        key: &str,
        change: &str,
        sources: [&UntypedHandle; N],
        derive: impl Fn(&Model, [&UntypedHandle; N]) -> Result<Derived<Model>> + Send + Sync + 'static,
    ) -> Self {
        if self.error().is_some_and(|error| error.kind() == ErrorKind::Closed) {
            return self.clone();
        }
        let (key, name) = (format!("{} {key}", self.id()), format!("{} ({change})", self.name()));
        self.slot.core.derive((&key, &name, Kind::MODEL), sources, move |sources| {
            derive(&*sources[0].clone().assume_type::<Model>().newest()?, sources)
        })
    }
}

impl Handle<Mesh> {
    /// A model that shows this mesh with one material, for a mesh that the game has made. It keeps
    /// both loaded and follows their hot reloads, and asking twice gives the same asset.
    #[track_caller]
    pub fn with_material(&self, material: &Handle<Material>) -> Handle<Model> {
        if self.error().is_some_and(|error| error.kind() == ErrorKind::Closed) {
            return UntypedHandle::clone(self).assume_type();
        }
        let key = format!("{} {}", self.id(), material.id());
        let name = format!("{} (with {})", self.name(), material.name());
        self.slot.core.derive((&key, &name, Kind::MODEL), [self, material], |[mesh, material]| {
            let model = of_mesh(mesh.clone().assume_type(), material.clone().assume_type())?;
            Ok((model, Vec::new()))
        })
    }
}

fn of_mesh(mesh: Handle<Mesh>, material: Handle<Material>) -> Result<Model> {
    let (shape, _) = (mesh.newest()?, material.newest()?);
    let mut node = Node::new("", None, Trs::IDENTITY);
    node.mesh = Some(NodeMesh::new(0, vec![0; shape.descriptor().submeshes.len()]));
    let mut descriptor = model::Model::default();
    (descriptor.nodes, descriptor.scenes) = (vec![node], vec![ModelScene::new(vec![0])]);
    descriptor.meshes = vec![Part::new("", mesh.id())];
    descriptor.materials = vec![Part::new("", material.id())];
    descriptor.bounds = shape.descriptor().bounds;
    let mut dependencies: Vec<UntypedHandle> = vec![mesh.clone().into(), material.clone().into()];
    dependencies.sort_by_key(UntypedHandle::id);
    Ok(Model {
        rest_transforms: super::rest_transforms(&descriptor),
        descriptor,
        meshes: vec![mesh],
        materials: vec![material],
        dependencies,
        piece_colliders: None,
    })
}

fn piece(model: &Model, name: &str) -> Result<Derived<Model>> {
    let descriptor = model.descriptor();
    let node = descriptor.find_node(name).map_err(|lookup| lookup_error(model, name, &lookup))?;
    let piece = descriptor.piece(node, |mesh| model.newest_bounds(mesh));
    let colliders = model.newest_colliders();
    let colliders = colliders.and_then(|all| all.derive(&piece.model, &piece.sources));
    let meshes = piece.model.meshes.iter().map(|mesh| mesh.asset);
    let used = meshes.chain(descriptor.collision).filter_map(|id| model.untyped_dependency(id));
    let used = used.cloned().collect();
    Ok((model.share(piece.model, None, colliders.map(Arc::new)), used))
}

fn lookup_error(model: &Model, name: &str, lookup: &NodeLookup) -> Error {
    let message = if let NodeLookup::Ambiguous(nodes) = lookup {
        let count = nodes.len();
        format!(
            "{count} nodes are called `{name}`; put a parent's name in front, as in `Tower/Door`"
        )
    } else {
        let names = model.descriptor().nodes.iter().map(|node| node.name.as_str());
        let hint = nearest_name(name, names).map(|nearest| format!("; did you mean `{nearest}`?"));
        format!("the model has no node called `{name}`{}", hint.unwrap_or_default())
    };
    Error::new(ErrorKind::NotFound, message)
}

/// What a piece is computed from. During a hot reload these are the values that are about to be swapped in.
impl Model {
    pub(in crate::kinds) fn newest_bounds(&self, mesh: AssetId) -> Aabb {
        let mesh = self.mesh(mesh).and_then(|mesh| mesh.newest().ok());
        mesh.map_or(Aabb::EMPTY, |mesh| mesh.descriptor().bounds)
    }

    pub(in crate::kinds) fn newest_colliders(&self) -> Option<Arc<Colliders>> {
        let Some(cooked) = self.descriptor().collision else {
            return self.piece_colliders.clone();
        };
        Some(self.dependency::<CollisionMesh>(cooked)?.newest().ok()?.colliders().clone())
    }
}
