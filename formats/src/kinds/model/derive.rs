//! Makes a model of another, with which it shares its meshes, materials and clips.

use super::{Model, Part, Piece, PieceCutter};
use crate::{Aabb, AssetId, Kind, Trs};

/// Why [`Model::find_node`] has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeLookup {
    /// No node has the name.
    Missing,
    /// All of these have it.
    Ambiguous(Vec<u32>),
}

type Matrix = [[f32; 4]; 4];

/// Derived models.
impl Model {
    /// The one node that a name stands for.
    ///
    /// The name may have those of parents in front, as in `Tower/Door`, and a leading `/` ties it to the
    /// top. `Rock` also finds the level `Rock_LOD0`. Of several nodes, one in the default scene wins, and
    /// so does one that the others lie below.
    pub fn find_node(&self, name: &str) -> Result<u32, NodeLookup> {
        let ways: [&dyn Fn(u32) -> bool; 3] = [
            &|node| self.nodes[node as usize].name == name,
            &|node| self.has_path(node, name),
            &|node| self.is_finest_level_of(node, name),
        ];
        let all = 0..self.nodes.len() as u32;
        let mut matches = ways.iter().map(|way| all.clone().filter(|&at| way(at)).collect());
        let Some(mut found) = matches.find(|found: &Vec<u32>| !found.is_empty()) else {
            return Err(NodeLookup::Missing);
        };
        if found.len() > 1 {
            let mut is_shown = vec![false; self.nodes.len()];
            self.scene_nodes(0).for_each(|(index, _)| is_shown[index] = true);
            if found.iter().any(|&node| is_shown[node as usize]) {
                found.retain(|&node| is_shown[node as usize]);
            }
            let mut is_below = vec![false; self.nodes.len()];
            for (index, node) in self.nodes.iter().enumerate() {
                is_below[index] = node
                    .parent
                    .is_some_and(|at| is_below[at as usize] || found.binary_search(&at).is_ok());
            }
            found.retain(|&node| !is_below[node as usize]);
        }
        if let [only] = found[..] { Ok(only) } else { Err(NodeLookup::Ambiguous(found)) }
    }

    /// A node and those below it as a model of their own; see [`PieceCutter::piece`], which is quicker
    /// for many pieces of one model.
    pub fn piece(&self, node: u32, mesh_bounds: impl FnMut(AssetId) -> Aabb) -> Piece {
        PieceCutter::new(self).piece(node, mesh_bounds)
    }

    /// Draws every submesh with one material.
    pub fn replace_materials(&mut self, material: Part) {
        self.materials.clear();
        for shown in self.nodes.iter_mut().filter_map(|node| node.mesh.as_mut()) {
            shown.materials.fill(0);
        }
        self.materials
            .extend(self.nodes.iter().any(|node| node.mesh.is_some()).then_some(material));
    }

    /// Says for every mesh whether it casts shadows.
    pub fn set_shadows(&mut self, casts: bool) {
        for shown in self.nodes.iter_mut().filter_map(|node| node.mesh.as_mut()) {
            shown.no_shadows = !casts;
        }
    }

    /// The meshes, materials, clips and colliders that it needs.
    pub fn parts(&self) -> impl Iterator<Item = (AssetId, Kind)> {
        let lists = [
            (&self.meshes, Kind::MESH),
            (&self.materials, Kind::MATERIAL),
            (&self.clips, Kind::ANIMATION),
        ];
        let parts = lists.into_iter();
        let parts =
            parts.flat_map(|(parts, kind)| parts.iter().map(move |part| (part.asset, kind)));
        parts.chain(self.collision.map(|asset| (asset, Kind::COLLISION)))
    }

    /// The node that a track of one of the model's own clips moves, from the track's `node`. `None` if
    /// the model is a piece, and has left that node behind.
    pub fn own_clip_target(&self, track_node: u32) -> Option<usize> {
        let Some(targets) = &self.clip_targets else {
            return Some(track_node as usize).filter(|&node| node < self.nodes.len());
        };
        let found = targets.binary_search_by_key(&track_node, |target| target.0);
        Some(targets[found.ok()?].1 as usize)
    }

    /// Sets the bounds from those of the meshes.
    pub(crate) fn measure(&mut self, mesh_bounds: impl FnMut(AssetId) -> Aabb) {
        let boxes: Vec<Aabb> = self.meshes.iter().map(|part| part.asset).map(mesh_bounds).collect();
        let mut world: Vec<Matrix> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let local = node.transform.matrix();
            world.push(node.parent.map_or(local, |at| product(&world[at as usize], &local)));
        }
        let mut bounds = Aabb::EMPTY;
        for (node, own) in self.nodes.iter().zip(&world) {
            let Some(shown) = &node.mesh else {
                continue;
            };
            let mut add = |outer: &Matrix, inner: &Matrix| {
                bounds =
                    bounds.union(boxes[shown.mesh as usize].transformed(&product(outer, inner)));
            };
            if let Some(skin) = shown.skin.map(|skin| &self.skins[skin as usize]) {
                let joints = skin.joints.iter().zip(&skin.inverse_binds);
                joints.for_each(|(&joint, bind)| add(&world[joint as usize], bind));
            } else {
                let once = shown.instances.is_empty().then_some(&Trs::IDENTITY);
                shown.instances.iter().chain(once).for_each(|copy| add(own, &copy.matrix()));
            }
        }
        self.bounds = if bounds.is_finite() { bounds } else { Aabb::EMPTY };
    }

    fn has_path(&self, node: u32, path: &str) -> bool {
        let (mut rest, mut next) = (path, Some(node));
        while let Some(node) = next.map(|index| &self.nodes[index as usize]) {
            let Some(front) = rest.strip_suffix(node.name.as_str()) else {
                return false;
            };
            if front.is_empty() || (front == "/" && node.parent.is_none()) {
                return true;
            }
            let Some(front) = front.strip_suffix('/') else {
                return false;
            };
            (rest, next) = (front, node.parent);
        }
        false
    }

    fn is_finest_level_of(&self, node: u32, name: &str) -> bool {
        let node = &self.nodes[node as usize];
        let rest = node.name.strip_prefix(name).unwrap_or_default();
        let marker = rest.trim_start_matches(['_', '-', '.', ' ']).get(..3);
        node.lod.is_some_and(|lod| lod.level == 0)
            && marker.is_some_and(|marker| marker.eq_ignore_ascii_case("lod"))
    }
}

fn product(outer: &Matrix, inner: &Matrix) -> Matrix {
    inner.map(|column| {
        std::array::from_fn(|row| (0..4).map(|axis| outer[axis][row] * column[axis]).sum())
    })
}
