//! Where bodies come from: objects, streamed scenes and static batches.

use std::{collections::BTreeMap, sync::Arc};

use lodestone_formats::{Aabb, bvh::Bvh};

use super::{Body, CollisionWorld};
#[cfg(feature = "mesh-world")]
use crate::mesh_world::{MeshWorld, NodeState};
#[cfg(feature = "scene")]
use crate::scene::{ModelInstance, ObjectId, Objects};
use crate::statics::{BatchId, StaticBatch, Statics};

/// What a [`CollisionWorld`] can follow: `&Objects`, `&MeshWorld`, `&Statics`, `()` for nothing, an
/// `Option` of one, or a pair. Pairs nest, and at most one `Objects` counts.
pub trait BodySource {
    #[doc(hidden)]
    fn list<'a>(&'a self, sources: &mut Sources<'a>);
}

#[derive(Default)]
pub struct Sources<'a> {
    #[cfg(feature = "scene")]
    objects: Option<&'a Objects>,
    #[cfg(feature = "mesh-world")]
    worlds: Vec<&'a MeshWorld>,
    /// Each with whether it is a mesh world's.
    statics: Vec<(&'a Statics, bool)>,
}

impl BodySource for () {
    fn list<'a>(&'a self, _: &mut Sources<'a>) {}
}

impl<T: BodySource> BodySource for &T {
    fn list<'a>(&'a self, sources: &mut Sources<'a>) {
        T::list(self, sources);
    }
}

impl<T: BodySource> BodySource for Option<T> {
    fn list<'a>(&'a self, sources: &mut Sources<'a>) {
        self.iter().for_each(|source| source.list(sources));
    }
}

impl<A: BodySource, B: BodySource> BodySource for (A, B) {
    fn list<'a>(&'a self, sources: &mut Sources<'a>) {
        self.0.list(sources);
        self.1.list(sources);
    }
}

impl BodySource for Statics {
    fn list<'a>(&'a self, sources: &mut Sources<'a>) {
        sources.statics.push((self, false));
    }
}

#[cfg(feature = "scene")]
impl BodySource for Objects {
    fn list<'a>(&'a self, sources: &mut Sources<'a>) {
        sources.objects = Some(self);
    }
}

#[cfg(feature = "mesh-world")]
impl BodySource for MeshWorld {
    fn list<'a>(&'a self, sources: &mut Sources<'a>) {
        sources.statics.push((self.statics(), true));
        sources.worlds.push(self);
    }
}

/// What was seen of the sources in the last update.
#[derive(Default)]
pub(super) struct Followed {
    #[cfg(feature = "scene")]
    objects_revision: Option<u64>,
    statics_revisions: Vec<u64>,
    batches: BTreeMap<BatchId, Vec<Body>>,
    gaps: Vec<Gaps>,
}

#[cfg(feature = "mesh-world")]
type SceneVersion = (crate::WeakId, u32);

/// The parts of a streamed scene that are not loaded.
#[derive(Default)]
struct Gaps {
    /// What they follow from: the scene and its version once it has loaded, and the cells that are shown.
    #[cfg(feature = "mesh-world")]
    seen: Option<(Option<SceneVersion>, Vec<crate::AssetId>)>,
    /// In the order of the tree.
    boxes: Vec<Aabb>,
    bvh: Bvh,
}

impl Followed {
    pub fn gaps(&self) -> impl Iterator<Item = (&[Aabb], &Bvh)> {
        self.gaps.iter().map(|gaps| (&gaps.boxes[..], &gaps.bvh))
    }

    #[cfg_attr(not(feature = "scene"), allow(unused_variables))]
    pub fn follow(
        &mut self,
        source: &impl BodySource,
        level: &mut CollisionWorld,
        has_reloads: bool,
    ) {
        let mut sources = Sources::default();
        source.list(&mut sources);
        self.follow_statics(&sources.statics, level);
        #[cfg(feature = "scene")]
        self.follow_objects(sources.objects, level, has_reloads);
        #[cfg(feature = "mesh-world")]
        {
            self.gaps.resize_with(sources.worlds.len(), Gaps::default);
            self.gaps.iter_mut().zip(sources.worlds).for_each(|(gaps, world)| gaps.follow(world));
        }
    }

    fn follow_statics(&mut self, all: &[(&Statics, bool)], level: &mut CollisionWorld) {
        let revisions = all.iter().map(|(statics, _)| statics.revision());
        if revisions.clone().eq(self.statics_revisions.iter().copied()) {
            return;
        }
        self.statics_revisions = revisions.collect();
        let is_shown = |id: BatchId| all.iter().any(|(statics, _)| statics.is_shown(id));
        let gone = self.batches.extract_if(.., |&id, _| !is_shown(id));
        let mut gone: Vec<Body> = gone.flat_map(|(_, bodies)| bodies).collect();

        // When one prop changes, its whole batch is replaced. The others stay as they are here.
        let mut kept = Vec::new();
        for &(statics, is_streamed) in all {
            for (id, batch, _) in statics.iter().filter(|&(.., is_shown)| is_shown) {
                self.batches.entry(id).or_insert_with(|| {
                    let bodies = put_batch(id, batch, is_streamed, level);
                    kept.extend_from_slice(&bodies);
                    bodies
                });
            }
        }
        kept.sort_unstable();
        gone.retain(|body| kept.binary_search(body).is_err());
        gone.into_iter().for_each(|body| level.take(body));
    }

    #[cfg(feature = "scene")]
    fn follow_objects(
        &mut self,
        objects: Option<&Objects>,
        level: &mut CollisionWorld,
        has_reloads: bool,
    ) {
        let before = std::mem::replace(&mut self.objects_revision, objects.map(Objects::revision));
        let follow = |id: ObjectId, level: &mut CollisionWorld| {
            let shown = objects.filter(|objects| objects.is_active(id));
            match shown.and_then(|all| all.get::<ModelInstance>(id).zip(all.world_transform(id))) {
                Some((shown, world)) => {
                    let world = glam::Affine3A::from_mat4(world);
                    level.put(Body::Object(id), shown.source(), world, shown.pose());
                }
                None => level.take(Body::Object(id)),
            }
        };
        // A reload puts a model back into its rest pose, which is not among the objects' changes.
        let changed =
            objects.zip(before).and_then(|(objects, before)| objects.changed_since(before));
        let mut ids: Vec<ObjectId> = match changed.filter(|_| !has_reloads) {
            Some(changed) => changed.to_vec(),
            None if objects.is_none() && before.is_none() => return,
            None => {
                let known = level
                    .bodies()
                    .filter_map(|body| if let Body::Object(id) = body { Some(id) } else { None });
                known.chain(objects.into_iter().flat_map(Objects::iter)).collect()
            }
        };
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().for_each(|id| follow(id, level));
    }
}

/// What a mesh world draws without an id is a proxy, and is no body.
fn put_batch(
    id: BatchId,
    batch: &Arc<StaticBatch>,
    is_streamed: bool,
    level: &mut CollisionWorld,
) -> Vec<Body> {
    let bodies = batch.iter().enumerate().filter_map(|(index, (model, placement))| {
        let body = if is_streamed { Body::Prop(placement.id?) } else { Body::Static(id, index) };
        level.put(body, model, placement.transform, None);
        Some(body)
    });
    bodies.collect()
}

#[cfg(feature = "mesh-world")]
impl Gaps {
    fn follow(&mut self, world: &MeshWorld) {
        let (handle, scene) = (world.handle(), world.handle().get());
        let shown = world.nodes().filter(|node| node.is_cell && node.state == NodeState::Shown);
        let mut shown: Vec<_> = shown.map(|node| node.asset).collect();
        shown.sort_unstable();
        let seen = (scene.as_ref().map(|_| (handle.weak(), handle.version())), shown);
        if self.seen.as_ref() == Some(&seen) {
            return;
        }

        // A gap is a largest branch of the scene's tree in which no cell is shown.
        let tree = scene.as_ref().and_then(|scene| scene.descriptor().cells.as_ref());
        let nodes = tree.map_or(&[][..], |tree| &tree.nodes);
        let (mut has_shown, mut boxes) = (vec![false; nodes.len()], Vec::new());
        for (index, node) in nodes.iter().enumerate().rev() {
            let children = node.children.clone().map(|child| child as usize);
            has_shown[index] =
                node.cell.is_some_and(|cell| seen.1.binary_search(&cell.asset).is_ok())
                    || children.clone().any(|child| has_shown[child]);
            if has_shown[index] {
                boxes.extend(
                    children.filter(|&child| !has_shown[child]).map(|child| nodes[child].bounds),
                );
            }
        }
        boxes.extend(nodes.first().filter(|_| !has_shown[0]).map(|root| root.bounds));
        boxes.extend(scene.is_none().then_some(Aabb { min: [-1e18; 3], max: [1e18; 3] }));
        let (bvh, order) = Bvh::build(&boxes);
        let boxes = order.iter().map(|&index| boxes[index as usize]).collect();
        *self = Self { seen: Some(seen), boxes, bvh };
    }
}
