//! Scenes, as assets. The `scene` feature spawns them as objects.

mod bake;
mod baked_light;
mod cell;
mod contents;
mod level;
mod look;

use std::sync::{Arc, Weak};

use glam::{Mat4, Vec4};
use lodestone_formats::{
    bake::LightGroup,
    model::{Camera, Light},
    scene::{self, Component, MAX_OBJECTS},
};

pub use self::{bake::Bake, baked_light::BakedLight, contents::PlacedClip, look::Look};
pub(crate) use self::{
    cell::Cell,
    contents::{Contents, authored_tint},
};
use self::{contents::OwnModels, look::LookSource};
use super::{LocalTransform, Model};
use crate::{Error, Handle, LoadContext, Result, UntypedHandle, assets::Core};

/// A cooked `*.scene.toml`, or a model that was loaded as a scene, with handles to all that it shows.
#[derive(Debug)]
pub struct Scene {
    descriptor: scene::Scene,
    world: Option<UntypedHandle>,
    /// These two have an entry for each object.
    contents: Vec<Contents>,
    nested: Vec<Option<Handle<Scene>>>,
    look: LookSource,
    /// The number of objects with those of nested scenes, when it was loaded.
    total: usize,
    /// Set if it is streamed.
    streamed: Option<StreamedParts>,
}

#[derive(Debug)]
struct StreamedParts {
    /// The objects that no cell has, as a cell of their own.
    always_there: Arc<Cell>,
    /// What loads the other cells.
    core: Weak<Core>,
}

/// An object of a scene or of one nested in it; see [`Scene::placements`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Placement {
    /// What the author called it.
    pub name: String,
    /// From its space to the outermost scene's.
    pub transform: Mat4,
    /// The model that it shows.
    pub model: Option<Handle<Model>>,
    /// Multiplies the base colours of the model.
    pub tint: Vec4,
    /// The clip that the model plays.
    pub clip: Option<PlacedClip>,
    /// A light that shines along its −Z.
    pub light: Option<Light>,
    /// A camera that looks along its −Z.
    pub camera: Option<Camera>,
    /// The game's own data.
    pub components: Vec<Component>,
}

impl Scene {
    /// The objects as they were written, with nested scenes as ids.
    pub fn descriptor(&self) -> &scene::Scene {
        &self.descriptor
    }

    /// The voxel world that this scene names. A nested scene's world is loaded but not placed.
    pub fn world(&self) -> Option<&UntypedHandle> {
        self.world.as_ref()
    }

    /// The light group called `name`, in a scene with `bake`: `sky`, `sun`, an emissive material or a lamp.
    pub fn light_group(&self, name: &str) -> Option<LightGroup> {
        self.baked_light()?.light_group(name)
    }

    /// Every baked light that has a gain, by name.
    pub fn light_groups(&self) -> impl Iterator<Item = (&str, LightGroup)> {
        self.descriptor.bake.iter().flat_map(|bake| bake.light_groups())
    }

    /// Whether its file has `stream`. Most of its objects then lie in cells, which a `MeshWorld`
    /// loads as they are needed.
    pub fn is_streamed(&self) -> bool {
        self.streamed.is_some()
    }

    /// Every active object in a flat list, for a game with an ECS of its own or with none. A scene's
    /// own objects come before those of the scenes that it nests.
    ///
    /// For a streamed scene this loads every cell and blocks like [`Handle::wait`], so use it there
    /// only in tools. A cell that fails is left out, and is an event of the next update.
    ///
    /// # Panics
    ///
    /// In a browser, which cannot wait, if a cell is not loaded. Use a `MeshWorld` there.
    pub fn placements(&self) -> Vec<Placement> {
        let mut placements = Vec::new();
        let mut place = |object: &scene::Object,
                         model: Option<&Handle<Model>>,
                         clip: Option<&PlacedClip>,
                         parent: Option<Mat4>| {
            let parent = parent.filter(|_| !object.inactive)?;
            let transform = parent * LocalTransform::from(object.transform).matrix();
            placements.push(Placement {
                name: object.name.clone(),
                transform,
                model: model.cloned(),
                tint: authored_tint(object),
                clip: clip.cloned(),
                light: object.light,
                camera: object.camera,
                components: object.components.clone(),
            });
            Some(transform)
        };
        let root = Some(Mat4::IDENTITY);
        let Some(streamed) = &self.streamed else {
            self.walk(root, |object, shown, parent| {
                place(object, shown.model.as_ref(), shown.clip.as_deref(), parent)
            });
            return placements;
        };
        let nodes = self.descriptor.cells.iter().flat_map(|tree| &tree.nodes);
        let core = streamed.core.upgrade();
        let load = |node: &scene::TreeNode| core.as_ref()?.load::<Cell>(node.cell?.asset);
        let handles: Vec<_> = nodes.filter_map(load).collect();
        let cells = handles.iter().filter_map(wait_for);
        for cell in std::iter::once(streamed.always_there.clone()).chain(cells) {
            let mut placed = Vec::with_capacity(cell.len());
            for item in 0..cell.len() {
                let object = cell.object(item);
                let parent = object.parent.map_or(root, |parent| placed[parent as usize]);
                placed.push(place(&object, cell.model(item), cell.clip(item), parent));
            }
        }
        placements
    }

    /// The objects of a streamed scene that no cell has.
    #[cfg(feature = "mesh-world")]
    pub(crate) fn always_there(&self) -> Option<&Arc<Cell>> {
        Some(&self.streamed.as_ref()?.always_there)
    }

    #[cfg(feature = "scene")]
    pub(crate) fn contents(&self) -> &[Contents] {
        &self.contents
    }

    #[cfg(feature = "scene")]
    pub(crate) fn nested(&self) -> &[Option<Handle<Self>>] {
        &self.nested
    }

    /// Visits every object, nested ones included, with what the visit of its parent returned.
    fn walk<T: Copy>(&self, root: T, mut visit: impl FnMut(&scene::Object, &Contents, T) -> T) {
        let mut nested = std::collections::VecDeque::<(Arc<Self>, T)>::new();
        let mut results = Vec::new();
        let (mut scene, mut root, mut visited) = (None::<Arc<Self>>, root, 0);
        // A mod can reload a nested scene into a circle, so the count at load is no guarantee.
        while visited < MAX_OBJECTS {
            let current = scene.as_deref().unwrap_or(self);
            results.clear();
            let objects = current.descriptor.objects.iter().zip(&current.contents);
            for ((object, shown), inner) in objects.zip(&current.nested) {
                let parent = object.parent.map_or(root, |parent| results[parent as usize]);
                let result = visit(object, shown, parent);
                results.push(result);
                nested.extend(inner.as_ref().and_then(Handle::get).map(|inner| (inner, result)));
            }
            visited += results.len();
            let Some(next) = nested.pop_front() else {
                break;
            };
            (scene, root) = (Some(next.0), next.1);
        }
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        Self::new(scene::Scene::from_blob(&cx.blob()?)?, &OwnModels::new(), cx)
    }

    fn new(descriptor: scene::Scene, models: &OwnModels, cx: &mut LoadContext<'_>) -> Result<Self> {
        let mut total = descriptor.objects.len();
        let (mut contents, mut nested) = (Vec::with_capacity(total), Vec::with_capacity(total));
        for object in &descriptor.objects {
            contents.push(Contents::load(object, models, cx)?);
            let inner = object.scene.map(|id| cx.dependency::<Self>(id)).transpose()?;
            if let Some(inner) = &inner
                && inner.get().is_some_and(|inner| inner.is_streamed())
            {
                let name = inner.name();
                return Err(Error::invalid(format!(
                    "it nests {name}, which has `stream`; cook both again"
                )));
            }
            total += inner.as_ref().and_then(Handle::get).map_or(0, |inner| inner.total);
            if total > MAX_OBJECTS {
                let message = format!("with its nested scenes it has over {MAX_OBJECTS} objects");
                return Err(Error::invalid(message));
            }
            nested.push(inner);
        }
        let world = descriptor.world.map(|id| cx.dependency_untyped(id));
        let look = LookSource::load(&descriptor, cx)?;
        let mut streamed = None;
        if descriptor.cells.is_some() {
            let mut own = scene::Cell::default();
            own.objects.clone_from(&descriptor.objects);
            let always_there = Arc::new(Cell::new(own, cx)?);
            streamed = Some(StreamedParts { always_there, core: Arc::downgrade(&cx.slot.core) });
        }
        Ok(Self { world: world.transpose()?, descriptor, contents, nested, look, total, streamed })
    }
}

#[cfg(not(target_family = "wasm"))]
fn wait_for(cell: &Handle<Cell>) -> Option<Arc<Cell>> {
    cell.wait().ok()
}

#[cfg(target_family = "wasm")]
fn wait_for(cell: &Handle<Cell>) -> Option<Arc<Cell>> {
    let advice =
        "a browser cannot wait for a streamed scene's cells; place them with a `MeshWorld`";
    Some(cell.poll().ok()?.expect(advice))
}
