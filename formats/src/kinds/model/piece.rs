//! Cuts some nodes out of a model. A cut costs as much as the piece, however large the model is.

use std::collections::{BTreeMap, BTreeSet};

use super::{Model, ModelScene, Node, Part, Skin};
use crate::{Aabb, AssetId, Trs};

/// A model that was cut out of another. It has no `collision`, which is an asset of its own.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Piece {
    /// The new model.
    pub model: Model,
    /// For each of its nodes, the one in the old model whose mesh and collision shapes it has.
    pub sources: Vec<Option<u32>>,
}

/// What a piece's space is, by way of its anchor: the node that it is known by.
#[derive(Clone, Copy)]
pub(crate) enum Frame {
    /// The anchor's own space. No clip may move the piece's topmost nodes.
    Anchor(u32),
    /// The space of `base`, or of the model, with its origin moved to `origin`. The nodes keep their
    /// transforms, which the keys of clips stand in for.
    Shifted { base: Option<u32>, origin: [f32; 3] },
}

/// A model, with the tables that cutting it needs.
#[derive(Debug)]
pub struct PieceCutter<'a> {
    model: &'a Model,
    children: Vec<Vec<u32>>,
    depths: Vec<u32>,
    /// Pairs of a node and a collider of it, of an LOD group and a node in it, and of a node and a clip
    /// that moves it. Each list is sorted.
    colliders: Vec<(u32, u32)>,
    levels: Vec<(u32, u32)>,
    clips: Vec<(u32, u32)>,
    /// For each mesh, the one whose name it takes. Empty if no two are equal.
    namesakes: Vec<u32>,
    /// If the model is a piece itself, each node with its number in the clips.
    track_numbers: Option<Vec<(u32, u32)>>,
}

impl<'a> PieceCutter<'a> {
    /// Gets ready to cut a valid model.
    pub fn new(model: &'a Model) -> Self {
        let mut children = vec![Vec::new(); model.nodes.len()];
        let (mut depths, mut colliders, mut levels) = (Vec::new(), Vec::new(), Vec::new());
        for (index, node) in (0..).zip(&model.nodes) {
            depths.push(node.parent.map_or(1, |parent| depths[parent as usize] + 1));
            if let Some(parent) = node.parent {
                children[parent as usize].push(index);
            }
            let owner = node.keys.as_ref().and_then(|keys| keys.collider_of);
            colliders.extend(owner.map(|owner| (owner, index)));
            levels.extend(node.lod.map(|lod| (lod.group, index)));
        }
        let clips = (0..).zip(&model.clip_nodes);
        let clips = clips.flat_map(|(clip, nodes)| nodes.iter().map(move |&node| (node, clip)));
        let swapped = |targets: &Vec<(u32, u32)>| targets.iter().map(|&(a, b)| (b, a)).collect();
        Self {
            model,
            children,
            depths,
            colliders: sorted(colliders),
            levels: sorted(levels),
            clips: sorted(clips.collect()),
            namesakes: namesakes(model),
            track_numbers: model.clip_targets.as_ref().map(swapped).map(sorted),
        }
    }

    /// A node and those below it, turned and scaled as they are in the model, but with that node at the
    /// origin. They are shown even if that node is hidden.
    ///
    /// The piece also has their colliders, the joints of their skins, the clips that move them and, for
    /// the finest level of an LOD group, the other levels. Nodes keep their names and transforms, so any
    /// clip that fits them in the model fits them here. `mesh_bounds` gives the box around a mesh.
    ///
    /// # Panics
    ///
    /// If the model has no such node.
    pub fn piece(&self, node: u32, mesh_bounds: impl FnMut(AssetId) -> Aabb) -> Piece {
        let nodes = &self.model.nodes;
        let chosen = &nodes[node as usize];
        let lod_above = chosen.parent.and_then(|parent| nodes[parent as usize].lod);
        let mut open = vec![node];
        if let Some(lod) = chosen.lod.filter(|&lod| lod.level == 0 && lod_above != Some(lod)) {
            open.extend(paired(&self.levels, lod.group));
        }
        let mut members = BTreeSet::new();
        while let Some(next) = open.pop() {
            if members.insert(next) {
                open.extend(
                    self.children(next).iter().copied().chain(paired(&self.colliders, next)),
                );
            }
        }
        let climb =
            self.ancestors(Some(self.stand_in(node))).map(|at| nodes[at as usize].transform);
        let origin = climb.fold([0.0; 3], |point, transform| transform.transform_point(point));
        let members: Vec<u32> = members.into_iter().collect();
        let mut piece = self.cut(&members, Frame::Shifted { base: None, origin }, chosen.hidden);
        piece.model.measure(mesh_bounds);
        piece
    }

    pub(crate) fn children(&self, node: u32) -> &[u32] {
        &self.children[node as usize]
    }

    /// The piece that has `members`, without its bounds.
    pub(crate) fn cut(&self, members: &[u32], frame: Frame, unhides: bool) -> Piece {
        let model = self.model;
        // A skin needs its joints, and a clip all that is above them. Those come as bare nodes.
        let mut is_whole: BTreeMap<u32, bool> = members.iter().map(|&node| (node, true)).collect();
        let shown = members.iter().filter_map(|&node| model.nodes[node as usize].mesh.as_ref());
        let skins: BTreeSet<u32> = shown.filter_map(|shown| shown.skin).collect();
        for &joint in skins.iter().flat_map(|&skin| &model.skins[skin as usize].joints) {
            for node in self.ancestors(Some(joint)) {
                if is_whole.contains_key(&node) {
                    break;
                }
                is_whole.insert(node, false);
            }
        }

        // A node whose parent is left behind hangs from holders, which stand for what was above it.
        let mut piece = Piece { model: Model::default(), sources: Vec::new() };
        let (mut numbers, mut holders) = (BTreeMap::new(), BTreeMap::new());
        for (&index, &is_whole) in &is_whole {
            let old = &model.nodes[index as usize];
            let mut node =
                if is_whole { old.clone() } else { Node::new(&old.name, None, old.transform) };
            node.keys = None;
            node.hidden &= !unhides;
            node.parent = match (old.parent.and_then(|parent| numbers.get(&parent)), frame) {
                (Some(&parent), _) => Some(parent),
                (None, Frame::Anchor(anchor)) => {
                    let mut steps = self.steps(None, Some(anchor), Some(index));
                    node.transform = steps.pop().unwrap_or_default();
                    piece.add_holders(steps)
                }
                (None, Frame::Shifted { base, origin }) => {
                    *holders.entry(old.parent).or_insert_with(|| {
                        let shift = Trs { translation: origin.map(|at| 0.0 - at), ..Trs::IDENTITY };
                        piece.add_holders(self.steps(Some(shift), base, old.parent))
                    })
                }
            };
            numbers.insert(index, piece.add(node, Some(index).filter(|_| is_whole)));
        }
        let roots = (0..).zip(&piece.model.nodes).filter(|(_, node)| node.parent.is_none());
        piece.model.scenes = vec![ModelScene::new(roots.map(|(index, _)| index).collect())];
        piece.model.never_collides = model.never_collides;
        self.take_parts(&mut piece.model, &numbers);
        self.take_clips(&mut piece.model, &numbers);
        close_groups(&mut piece.model.nodes, &numbers);
        piece
    }

    /// The transforms, outermost first, from the space of `to` into that of `from`, and then through
    /// `first`. There are several only where one would have to shear.
    pub(crate) fn steps(&self, first: Option<Trs>, from: Option<u32>, to: Option<u32>) -> Vec<Trs> {
        let depth = |node: Option<u32>| node.map_or(0, |node| self.depths[node as usize]);
        let (mut ends, mut paths) = ([from, to], [Vec::new(), Vec::new()]);
        while ends[0] != ends[1] {
            let deeper = usize::from(depth(ends[1]) >= depth(ends[0]));
            let node = &self.model.nodes[ends[deeper].expect("it lies below the top") as usize];
            paths[deeper].push(node.transform);
            ends[deeper] = node.parent;
        }
        // Siblings that stand in one place cancel exactly, which rounding would not let them.
        let [mut up, mut down] = paths;
        while !up.is_empty() && up.last() == down.last() {
            up.pop();
            down.pop();
        }
        let all = first.into_iter().chain(up.into_iter().flat_map(Trs::inverse));
        let mut steps: Vec<Trs> = Vec::new();
        for step in all.chain(down.into_iter().rev()) {
            match steps.last_mut() {
                Some(last) if last.can_join(&step) => *last = last.join(step),
                _ => steps.push(step),
            }
        }
        steps.retain(|step| *step != Trs::IDENTITY && step.is_finite());
        steps
    }

    /// A node and all above it.
    fn ancestors(&self, node: Option<u32>) -> impl Iterator<Item = u32> {
        std::iter::successors(node, |&node| self.model.nodes[node as usize].parent)
    }

    /// The node whose origin says where `node` stands. That of a skinned mesh at the top says nothing.
    fn stand_in(&self, node: u32) -> u32 {
        let chosen = &self.model.nodes[node as usize];
        let skin =
            chosen.mesh.as_ref().and_then(|shown| shown.skin).filter(|_| chosen.parent.is_none());
        let top_joint = skin.and_then(|skin| self.model.skins[skin as usize].joints.iter().min());
        top_joint.and_then(|&joint| self.model.nodes[joint as usize].parent).unwrap_or(node)
    }

    /// Gives a piece the meshes, materials and skins that its nodes use, under new numbers.
    fn take_parts(&self, piece: &mut Model, numbers: &BTreeMap<u32, u32>) {
        let model = self.model;
        let [mut meshes, mut materials, mut skins] = [const { Renumbering::new() }; 3];
        for shown in piece.nodes.iter_mut().filter_map(|node| node.mesh.as_mut()) {
            let mesh = self.namesakes.get(shown.mesh as usize).copied().unwrap_or(shown.mesh);
            shown.mesh = meshes.number(mesh);
            shown.materials.iter_mut().for_each(|material| *material = materials.number(*material));
            shown.skin = shown.skin.map(|skin| skins.number(skin));
        }
        piece.meshes = meshes.select(&model.meshes);
        for (part, &old) in piece.meshes.iter_mut().zip(&meshes.used) {
            let shared = model.equal_meshes.get(old as usize);
            part.asset = shared.map_or(part.asset, |&mesh| model.meshes[mesh as usize].asset);
        }
        piece.materials = materials.select(&model.materials);
        piece.skins = skins.select::<Skin>(&model.skins);
        for joint in piece.skins.iter_mut().flat_map(|skin| &mut skin.joints) {
            *joint = numbers[joint];
        }
    }

    fn take_clips(&self, piece: &mut Model, numbers: &BTreeMap<u32, u32>) {
        let mut moved = BTreeMap::<u32, Vec<u32>>::new();
        for (&old, &new) in numbers {
            paired(&self.clips, old).for_each(|clip| moved.entry(clip).or_default().push(new));
        }
        if self.model.clip_nodes.is_empty() {
            piece.clips.clone_from(&self.model.clips);
        } else {
            let clip = |&clip: &u32| -> Part { self.model.clips[clip as usize].clone() };
            piece.clips = moved.keys().map(clip).collect();
            piece.clip_nodes = moved.into_values().collect();
        }
        let in_clips = |old: u32| match &self.track_numbers {
            Some(numbers) => paired(numbers, old).next(),
            None => Some(old),
        };
        let targets = numbers.iter().filter_map(|(&old, &new)| Some((in_clips(old)?, new)));
        piece.clip_targets = (!piece.clips.is_empty()).then(|| sorted(targets.collect()));
    }
}

impl Piece {
    fn add(&mut self, node: Node, source: Option<u32>) -> u32 {
        self.model.nodes.push(node);
        self.sources.push(source);
        self.sources.len() as u32 - 1
    }

    /// Adds a chain of unnamed nodes, and returns the last.
    fn add_holders(&mut self, steps: Vec<Trs>) -> Option<u32> {
        steps
            .into_iter()
            .fold(None, |parent, step| Some(self.add(Node::new("", parent, step), None)))
    }
}

/// Gives numbers from 0 to the items that are used, in the order of their first use.
struct Renumbering {
    numbers: BTreeMap<u32, u32>,
    used: Vec<u32>,
}

impl Renumbering {
    const fn new() -> Self {
        Self { numbers: BTreeMap::new(), used: Vec::new() }
    }

    fn number(&mut self, old: u32) -> u32 {
        *self.numbers.entry(old).or_insert_with(|| {
            self.used.push(old);
            self.used.len() as u32 - 1
        })
    }

    fn select<T: Clone>(&self, items: &[T]) -> Vec<T> {
        self.used.iter().map(|&old| items[old as usize].clone()).collect()
    }
}

/// Equal meshes share an asset. But only copies such as `Wall.001` and `Wall.002` also share a name: a door
/// that happens to be the same cube must not rename the piece of the walls.
fn namesakes(model: &Model) -> Vec<u32> {
    let name = |mesh: u32| model.meshes[mesh as usize].name.as_str();
    let family = |mesh: u32| {
        let stem = name(mesh).trim_end_matches(|c: char| c.is_ascii_digit() || "._ ()".contains(c));
        (model.equal_meshes[mesh as usize], stem)
    };
    let all = 0..model.equal_meshes.len() as u32;
    let mut firsts = BTreeMap::new();
    for mesh in all.clone() {
        let first = firsts.entry(family(mesh)).or_insert(mesh);
        if name(mesh) < name(*first) {
            *first = mesh;
        }
    }
    all.map(|mesh| firsts[&family(mesh)]).collect()
}

/// Makes the levels that are left of each LOD group cover every distance. A lone level is no group.
fn close_groups(nodes: &mut [Node], numbers: &BTreeMap<u32, u32>) {
    let mut groups = BTreeMap::<u32, (u32, u32, u32)>::new();
    for (index, lod) in (0..).zip(&*nodes).filter_map(|(index, node)| Some((index, node.lod?))) {
        let origin = numbers.get(&lod.group).copied().unwrap_or(index);
        let (_, finest, coarsest) =
            groups.entry(lod.group).or_insert((origin, lod.level, lod.level));
        (*finest, *coarsest) = (lod.level.min(*finest), lod.level.max(*coarsest));
    }
    for node in nodes {
        node.lod = node.lod.and_then(|mut lod| {
            let (origin, finest, coarsest) = groups[&lod.group];
            if lod.level == finest {
                lod.near = 0.0;
            }
            if lod.level == coarsest {
                lod.far = f32::INFINITY;
            }
            (lod.group, lod.level) = (origin, lod.level - finest);
            (finest < coarsest).then_some(lod)
        });
    }
}

fn sorted(mut pairs: Vec<(u32, u32)>) -> Vec<(u32, u32)> {
    pairs.sort_unstable();
    pairs
}

/// The second halves of the sorted pairs whose first half is `key`.
fn paired(pairs: &[(u32, u32)], key: u32) -> impl Iterator<Item = u32> {
    let first = pairs.partition_point(|pair| pair.0 < key);
    pairs[first..].iter().take_while(move |pair| pair.0 == key).map(|pair| pair.1)
}
