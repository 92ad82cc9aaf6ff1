//! Finds the node that a shape such as `UCX_Wall_01.003` names.
//!
//! Blender numbers the copies of a wall and those of its shapes apart, and `_01` may be the wall's or
//! the shape's. So where a name leaves a choice, the node that is where the shape is wins.

use foldhash::HashMap;
use glam::{DMat4, DVec4, Mat4, Vec3};
use lodestone_formats::{
    Aabb,
    bvh::{Bvh, Ray},
};

use super::names::{Marked, mesh_name};
use crate::{
    normalize::{
        levels,
        markers::{self, Collider},
    },
    source::{
        SourceModel,
        transform::{largest_scale, matrix},
    },
};

/// The most copies in one place that are compared.
const MAX_CANDIDATES: usize = 64;

pub(super) struct Owners<'a> {
    model: &'a SourceModel,
    world: &'a [Mat4],
    /// For each node, the box around all at and below it.
    boxes: Vec<Aabb>,
    /// The first node with each name, in lower case and without a namespace.
    by_name: HashMap<String, usize>,
    /// The nodes by their names without a copy's number, or failing that by their meshes' names.
    copies: HashMap<String, Copies>,
    /// For each node, the nearest joint at or above it.
    joints: Vec<Option<usize>>,
}

struct Copies {
    /// In the order of the tree.
    nodes: Vec<usize>,
    tree: Bvh,
}

fn plain(name: &str) -> String {
    name.rsplit([':', '|']).next().unwrap_or(name).to_lowercase()
}

impl<'a> Owners<'a> {
    pub fn new(model: &'a SourceModel, world: &'a [Mat4], marked: &[Option<Marked<'_>>]) -> Self {
        let (boxes, inside) = (levels::boxes(model), model.in_scene(&model.scenes[0]));
        let mut by_name = HashMap::default();
        // A node's own name counts before its name without a level, and that before its mesh's.
        let mut groups = HashMap::<String, (usize, Vec<usize>)>::default();
        for (index, node) in model.nodes.iter().enumerate() {
            if !inside[index] || marked[index].is_some_and(|marked| !marked.collider.is_drawn) {
                continue;
            }
            let name = plain(markers::collider(&node.name).map_or(&node.name, |own| own.subject));
            let finest = markers::level(&name).filter(|level| level.number == 0);
            let finest = finest.map(|level| level.stem().to_owned());
            let keys = [Some(name.clone()), finest, mesh_name(model, node).map(plain)];
            for (rank, key) in
                keys.iter().enumerate().filter_map(|(at, key)| Some((at, key.as_ref()?)))
            {
                let key = markers::without_copy_number(key).to_owned();
                let group = groups.entry(key).or_insert((rank, Vec::new()));
                if rank < group.0 {
                    *group = (rank, Vec::new());
                }
                group.1.extend((rank == group.0).then_some(index));
            }
            by_name.entry(name).or_insert(index);
        }
        let copies = groups.into_iter().map(|(key, (_, nodes))| {
            let (tree, order) = Bvh::build(&Vec::from_iter(nodes.iter().map(|&node| boxes[node])));
            (key, Copies { nodes: order.iter().map(|&at| nodes[at as usize]).collect(), tree })
        });
        let copies = copies.collect();

        let mut joints = vec![None; model.nodes.len()];
        for &joint in model.skins.iter().flat_map(|skin| &skin.joints) {
            joints[joint as usize] = Some(joint as usize);
        }
        for (index, node) in model.nodes.iter().enumerate() {
            joints[index] = joints[index].or_else(|| joints[node.parent? as usize]);
        }
        Self { model, world, boxes, by_name, copies, joints }
    }

    /// The node that the name of `shape` is about.
    pub fn find(&self, shape: usize, collider: Collider<'_>) -> Option<usize> {
        let subject = plain(collider.subject);
        let bare = markers::without_copy_number(&subject);
        let copy_number = &subject[bare.len()..];
        let (centre, size) = (centre(&self.boxes[shape]), Vec3::from(self.boxes[shape].size()));
        let near = size.max_element() * 0.01;
        let parent = self.model.nodes[shape].parent.map(|parent| parent as usize);

        // The longest stem that names something counts, and so does that stem without a number.
        let (mut candidates, mut last_stem) = (Vec::new(), None::<&str>);
        // Only Unreal's names go on after the node's: `Floor_blocker-colonly` does not stand for `Floor`.
        for (stem, _) in
            markers::splits(bare).filter(|(_, tail)| collider.is_unreal || tail.is_empty())
        {
            let is_number = |last: &str| last[stem.len() + 1..].bytes().all(|c| c.is_ascii_digit());
            if last_stem.is_some_and(|last| !is_number(last)) {
                break;
            }
            let key = markers::without_copy_number(stem);
            let Some(copies) = self.copies.get(key) else { continue };
            last_stem = Some(stem);
            let is_copy = |&node: &usize| {
                let node = &self.model.nodes[node];
                let mut names = mesh_name(self.model, node).into_iter().chain([node.name.as_str()]);
                names.any(|name| markers::without_copy_number(&plain(name)) == key)
            };
            candidates.extend(parent.filter(is_copy).map(|parent| (parent, Claim::Parent)));
            let exact = self.by_name.get(&format!("{stem}{copy_number}"));
            candidates.extend(exact.map(|&node| (node, Claim::Name)));
            let point = Ray::new(centre.into(), [1.0, 0.0, 0.0]).with_slack(near);
            copies.tree.cast(&point, 0.0, |place, limit| {
                candidates.push((copies.nodes[place], Claim::Copy));
                if candidates.len() < MAX_CANDIDATES { limit } else { -1.0 }
            });
            candidates
                .push((self.by_name.get(stem).map_or(copies.nodes[0], |&at| at), Claim::Copy));
        }

        let rank = |&(node, claim): &(usize, Claim)| {
            let Aabb { min, max } = self.boxes[node];
            let gap = (Vec3::from(min) - centre).max(centre - Vec3::from(max)).max_element();
            let is_elsewhere = gap > near && claim != Claim::Parent;
            // Files that repeat a name tell the copies apart by their parents.
            let is_foreign = claim != Claim::Parent
                && self.model.nodes[node].parent != self.model.nodes[shape].parent;
            let offset = if claim == Claim::Copy {
                centre.distance(self::centre(&self.boxes[node]))
            } else {
                0.0
            };
            (is_elsewhere, is_foreign, claim, offset.to_bits())
        };
        let (owner, _) = candidates.into_iter().min_by_key(rank)?;
        // A shape on a bone follows the bone, whatever it is named after.
        self.joints[shape].is_none_or(|joint| self.joints[owner] == Some(joint)).then_some(owner)
    }

    /// The matrix from the space of `node` to that of `owner`, if there is one.
    ///
    /// It is rounded to a tenth of a millimetre. Floats make it differ a little for each copy of a
    /// piece, and the copies would then not be known for the same.
    pub fn relative(&self, owner: usize, node: usize) -> Option<Mat4> {
        if owner == node {
            return Some(Mat4::IDENTITY);
        }
        let nodes = &self.model.nodes;
        let local = |node: usize| matrix(&nodes[node].transform).as_dmat4();
        let exact = if nodes[node].parent == Some(owner as u32) {
            local(node)
        } else if nodes[node].parent == nodes[owner].parent {
            local(owner).inverse() * local(node)
        } else {
            self.world[owner].as_dmat4().inverse() * self.world[node].as_dmat4()
        };
        let round = |column: DVec4, step: f64| (column / step).round() * step + 0.0;
        let axis = |column: DVec4| round(column, power_of_ten(column.length()) * 1e-5);
        let step = 1e-4 / power_of_ten(largest_scale(&self.world[owner]).into());
        let origin = round(exact.w_axis, step).with_w(1.0);
        let rounded =
            DMat4::from_cols(axis(exact.x_axis), axis(exact.y_axis), axis(exact.z_axis), origin);
        Some(rounded.as_mat4()).filter(Mat4::is_finite)
    }
}

/// Why a node may be the one that is meant, the best reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Name,
    Parent,
    Copy,
}

fn centre(bounds: &Aabb) -> Vec3 {
    Vec3::from(bounds.min).midpoint(bounds.max.into())
}

/// The power of ten that is within a factor of about three of `value`.
fn power_of_ten(value: f64) -> f64 {
    let mut powers = std::iter::successors(Some(1e-15), |power| Some(power * 10.0)).take(30);
    powers.find(|power| power * 3.3 > value).unwrap_or(1e15)
}
