//! Full detail, as the reference that every simplification is measured against.

use glam::{DVec3, Vec3, Vec3A, Vec4, Vec4Swizzles};
use lodestone_formats::Aabb;

use super::style::Style;
use crate::mesh::distance::cross;
use crate::{
    mesh::{
        JoinedMesh, adapter,
        distance::{BoxTree, Search, nearest_point},
    },
    source::geometry::{Influences, Primitive, compact},
};

/// Ends a list, or stands for no item.
pub(super) const NONE: u32 = u32::MAX;
/// Differences in UV set 0, UV set 1 and colour that do not show.
const UNSEEN: Vec3A = Vec3A::new(1.0 / 2048.0, 1.0 / 2048.0, 1.0 / 128.0);
/// How far a vertex strays if it follows the wrong joint, as a share of the mesh's size.
const JOINT_LEVER: f32 = 0.1;
/// No more of the vertices at one place are compared with each other, which keeps the time linear.
pub(super) const MAX_SIBLINGS: usize = 64;
/// The cosine of the largest angle between two triangles that face the same way.
const MIN_FACING: f32 = 0.1;
/// See [`Search::max_boxes`].
const MAX_BOXES: usize = 512;

/// A corner of a triangle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Corner {
    /// Gives its position.
    pub place: u32,
    /// Gives its material, UVs, colour and normal. A corner that moves to another place may keep these.
    pub vertex: u32,
}

pub(super) struct Vertex {
    pub normal: Vec3A,
    pub uvs: Vec4,
    /// How fast each UV set and the colour change around its wedge.
    rates: Vec3,
    pub place: u32,
    /// A vertex that stands for all that differ from it only in their normals.
    pub wedge: u32,
    /// The next vertex at its place.
    sibling: u32,
    /// Its submesh.
    pub owner: u32,
    /// Its number in the mesh.
    pub source: u32,
}

/// What a point of the surface has besides its position and normal.
#[derive(Clone, Copy)]
pub(super) struct Paint {
    uvs: Vec4,
    pub color: Vec4,
    /// A distance that stands for how joints and morph targets move it.
    pub pose: Vec3A,
}

/// Triangles, vertices and places are all numbered along one space-filling curve.
pub(super) struct Original {
    pub style: Style,
    pub triangles: Vec<[Corner; 3]>,
    pub vertices: Vec<Vertex>,
    /// For each vertex, or empty.
    colors: Vec<Vec4>,
    poses: Vec<Vec3A>,
    /// For each place, its position from the middle of the mesh.
    pub points: Vec<Vec3A>,
    /// For each place, its first vertex.
    pub first_vertices: Vec<u32>,
    /// The longest side of its box, in its own units. Every other length here is a share of this.
    pub extent: f32,
    pub size: Vec3A,
    tree: BoxTree,
}

impl Original {
    /// `firsts` gives each vertex of the mesh the first one that has its position.
    pub fn new(joined: &JoinedMesh, indices: &[u32], firsts: &[u32], style: Style) -> Self {
        let (mesh, all) = (&joined.mesh, &joined.mesh.vertices);
        let bounds = Aabb::around(all.positions.iter().copied());
        let middle = Vec3A::from(bounds.min).midpoint(bounds.max.into());
        let extent = Vec3A::from(bounds.size()).max_element().max(f32::MIN_POSITIVE);
        let mut indices = meshopt::spatial_sort_triangles(indices, &adapter(&all.positions));
        let sources = compact(&mut indices, all.len());
        let is_posed = !all.influences.is_empty() || !all.morph_rows.is_empty();
        let pose = |&source: &u32| pose(mesh, source as usize, extent) * style.pose_weight;
        let poses: Vec<Vec3A> = sources.iter().filter(|_| is_posed).map(pose).collect();
        let colors = sources.iter().filter_map(|&source| all.colors.get(source as usize));
        let mut original = Self {
            style,
            triangles: Vec::with_capacity(indices.len() / 3),
            vertices: Vec::with_capacity(sources.len()),
            colors: colors.map(|&color| color.into()).collect(),
            points: Vec::new(),
            first_vertices: Vec::new(),
            extent,
            size: Vec3A::from(bounds.size()) / extent,
            tree: BoxTree::new([].into_iter()),
            poses,
        };

        let places = places(&indices, &sources, firsts, &original.poses);
        for (number, (source, place)) in (0..).zip(sources.into_iter().zip(places)) {
            let at = source as usize;
            let uv = |set: usize| all.uvs.get(set).map_or([0.0; 2], |uvs| uvs[at]);
            original.vertices.push(Vertex {
                normal: all.normals[at].into(),
                uvs: Vec4::from_slice([uv(0), uv(1)].as_flattened()),
                rates: Vec3::splat(1e-12),
                place,
                wedge: number,
                sibling: NONE,
                owner: joined.owners[at],
                source,
            });
            if place as usize == original.points.len() {
                original.points.push((Vec3A::from(all.positions[at]) - middle) / extent);
                original.first_vertices.push(number);
            } else {
                original.add_sibling(number, mesh);
            }
        }
        for triangle in indices.as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|vertex| original.corner(vertex));
            if a.place != b.place && b.place != c.place && c.place != a.place {
                original.triangles.push([a, b, c]);
            }
        }
        if !all.uvs.is_empty() || !all.colors.is_empty() {
            original.find_rates();
        }
        original.tree = BoxTree::new(original.triangles.iter().map(|at| original.shape(at)));
        original
    }

    /// Adds a vertex to the list at its place, and to the wedge of any that it matches there.
    fn add_sibling(&mut self, number: u32, mesh: &Primitive) {
        let key = |number: u32| {
            let (vertex, paint) = (self.vertex(number), self.paint(self.corner(number)));
            let tangent = mesh.vertices.tangents.get(vertex.source as usize);
            let is_mirrored = tangent.is_some_and(|tangent| tangent[3] < 0.0);
            (paint.uvs, vertex.owner, paint.color, paint.pose, is_mirrored)
        };
        let (place, own) = (self.vertex(number).place, key(number));
        let alike = self.vertices_at(place).take(MAX_SIBLINGS).find(|&other| key(other) == own);
        let wedge = alike.map_or(number, |other| self.vertex(other).wedge);
        let first = &mut self.vertices[self.first_vertices[place as usize] as usize];
        let sibling = std::mem::replace(&mut first.sibling, number);
        let vertex = &mut self.vertices[number as usize];
        (vertex.wedge, vertex.sibling) = (wedge, sibling);
    }

    fn find_rates(&mut self) {
        for triangle in &self.triangles {
            let (paints, shape) = (triangle.map(|corner| self.paint(corner)), self.shape(triangle));
            let along = |from: usize, to: usize| {
                difference(&paints[from], &paints[to]) / shape[from].distance(shape[to]).max(1e-9)
            };
            let rates = along(0, 1).max(along(1, 2)).max(along(2, 0));
            for corner in triangle {
                let wedge = self.vertices[corner.vertex as usize].wedge;
                let known = &mut self.vertices[wedge as usize].rates;
                *known = known.max(rates.into());
            }
        }
        for vertex in 0..self.vertices.len() {
            self.vertices[vertex].rates = self.vertex(self.vertices[vertex].wedge).rates;
        }
    }

    pub fn vertex(&self, number: u32) -> &Vertex {
        &self.vertices[number as usize]
    }

    /// A vertex at its own place.
    pub fn corner(&self, vertex: u32) -> Corner {
        Corner { place: self.vertex(vertex).place, vertex }
    }

    pub fn vertices_at(&self, place: u32) -> impl Iterator<Item = u32> {
        let next = |&vertex: &u32| Some(self.vertex(vertex).sibling).filter(|&next| next != NONE);
        std::iter::successors(Some(self.first_vertices[place as usize]), next)
    }

    #[inline]
    pub fn shape(&self, [a, b, c]: &[Corner; 3]) -> [Vec3A; 3] {
        let point = |corner: &Corner| self.points[corner.place as usize];
        [point(a), point(b), point(c)]
    }

    /// The unit normal of a triangle of full detail; zero if it has no area.
    pub fn normal(&self, triangle: usize) -> Vec3A {
        area_vector(&self.shape(&self.triangles[triangle])).normalize_or_zero()
    }

    /// A corner that has left its vertex behind moves with the first vertex at its new place.
    #[inline]
    pub fn paint(&self, corner: Corner) -> Paint {
        let vertex = self.vertex(corner.vertex);
        let mut paint = Paint { uvs: vertex.uvs, color: Vec4::ZERO, pose: Vec3A::ZERO };
        if let Some(&color) = self.colors.get(corner.vertex as usize) {
            paint.color = color;
        }
        if !self.poses.is_empty() {
            let first = self.first_vertices[corner.place as usize];
            let mover = if vertex.place == corner.place { corner.vertex } else { first };
            paint.pose = self.poses[mover as usize];
        }
        paint
    }

    #[inline]
    pub fn paint_at(&self, corners: &[Corner; 3], weights: Vec3A) -> Paint {
        let [a, b, c] = [self.paint(corners[0]), self.paint(corners[1]), self.paint(corners[2])];
        let [x, y, z] = weights.to_array();
        Paint {
            uvs: a.uvs * x + b.uvs * y + c.uvs * z,
            color: a.color * x + b.color * y + c.color * z,
            pose: a.pose * x + b.pose * y + c.pose * z,
        }
    }

    /// How far each UV set and the colour must slide around `vertex` to turn one paint into the other.
    #[inline]
    pub fn slides(&self, vertex: u32, paints: [&Paint; 2]) -> Vec3A {
        let change = (difference(paints[0], paints[1]) - UNSEEN).max(Vec3A::ZERO);
        change / Vec3A::from(self.vertex(vertex).rates)
    }

    /// [`BoxTree::least`] over the triangles of full detail.
    pub fn least(
        &self,
        point: Vec3A,
        search: Search,
        hint: &mut usize,
        cost: impl Fn(usize, &[Vec3A; 3]) -> f32,
    ) -> Option<f32> {
        self.tree.least(point, search, hint, |index| self.shape(&self.triangles[index]), cost)
    }

    /// How far the point at `weights` on a new triangle is from a point of full detail that faces its way.
    /// On a low-poly mesh that point must also have its material, UVs and colour. So a texture that
    /// slides, or a border between two cells of a palette that moves, counts as much as a surface that does.
    ///
    /// Any distance within `enough` ends the search, and none over `limit` is looked for. `hint` is a
    /// triangle to try first, and becomes the one that was found.
    pub fn distance(
        &self,
        corners: &[Corner; 3],
        normal: Vec3A,
        weights: Vec3A,
        range: [f32; 2],
        hint: &mut usize,
    ) -> f32 {
        let (point, search) = (blend(&self.shape(corners), weights), search(range));
        let paint = self.style.is_low_poly.then(|| self.paint_at(corners, weights));
        let owner = self.vertex(corners[0].vertex).owner;
        let squared = self.least(point, search, hint, |index, shape| {
            let triangle = &self.triangles[index];
            let area = area_vector(shape);
            if area.dot(normal) < MIN_FACING * area.length() {
                return f32::MAX;
            }
            let (squared, weights) = nearest_point(point, shape);
            let Some(paint) = paint.as_ref().filter(|_| squared <= search.limit) else {
                return squared;
            };
            if self.vertex(triangle[0].vertex).owner != owner {
                return f32::MAX;
            }
            let found = self.paint_at(triangle, weights);
            let slide = self.slides(triangle[0].vertex, [paint, &found]).max_element();
            squared + slide * slide + paint.pose.distance_squared(found.pose)
        });
        squared.map_or(range[1], f32::sqrt)
    }
}

/// A search that ends at any distance within `enough`, and looks for none over `limit`.
pub(super) fn search([enough, limit]: [f32; 2]) -> Search {
    Search { enough: enough * enough, limit: limit * limit, max_boxes: MAX_BOXES }
}

/// Twice the area of a triangle, along its normal.
#[inline]
pub(super) fn area_vector(&[a, b, c]: &[Vec3A; 3]) -> Vec3A {
    cross(b - a, c - a)
}

#[inline]
pub(super) fn blend(&[a, b, c]: &[Vec3A; 3], weights: Vec3A) -> Vec3A {
    a * weights.x + b * weights.y + c * weights.z
}

/// How much UV set 0, UV set 1 and the colour differ.
#[inline]
fn difference(a: &Paint, b: &Paint) -> Vec3A {
    let uvs = a.uvs - b.uvs;
    Vec3A::new(uvs.xy().length(), uvs.zw().length(), (a.color - b.color).abs().max_element())
}

/// The place of each vertex, numbered in order of first use. Vertices that share a position share a place,
/// so that no crack opens between them, unless a triangle gets its area only by their moving apart.
fn places(indices: &[u32], sources: &[u32], firsts: &[u32], poses: &[Vec3A]) -> Vec<u32> {
    let mut places: Vec<u32> = sources.iter().map(|&source| firsts[source as usize]).collect();
    let opens = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| vertex as usize);
        let part = |(a, b): (usize, usize)| places[a] == places[b] && poses[a] != poses[b];
        [(a, b), (b, c), (c, a)].into_iter().any(part)
    };
    if !poses.is_empty() && indices.as_chunks().0.iter().any(opens) {
        let key = |(&place, pose): (&u32, &Vec3A)| {
            let [x, y, z] = pose.to_array().map(f32::to_bits);
            [place, x, y, z]
        };
        let keys: Vec<[u32; 4]> = places.iter().zip(poses).map(key).collect();
        places = meshopt::generate_vertex_remap(&keys, None).1;
    }
    compact(&mut places, firsts.len());
    places
}

/// How joints and morph targets move a vertex, as three numbers. There are too many of them for a number
/// each, so they are projected: sets that differ rarely land in one place.
fn pose(mesh: &Primitive, vertex: usize, extent: f32) -> Vec3A {
    let joints = mesh.vertices.influences.get(vertex).into_iter().flat_map(Influences::pairs);
    let joints = joints.map(|(joint, weight)| scatter(joint) * weight * JOINT_LEVER);
    let morphs = mesh
        .deltas(vertex)
        .iter()
        .map(|delta| Vec3::from(delta.position) * scatter(delta.target as usize).signum() / extent);
    joints.chain(morphs).sum::<Vec3>().into()
}

/// A point in -1..1 for each number, far from those of nearby numbers: Roberts' R3 sequence.
fn scatter(number: usize) -> Vec3 {
    let point = DVec3::new(0.819_172_513_4, 0.671_043_606_7, 0.549_700_477_9) * number as f64;
    point.fract().as_vec3() * 2.0 - 1.0
}
