//! Colliders in a blob.
//!
//! The section `shps` lists the geometries and the shapes. The payload holds the points, triangles and
//! tree of each hull and mesh, and the tree over the shapes. A blob without that section is one mesh
//! shape, whose points and triangles the descriptor locates.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

use rkyv::{Archive, Deserialize, Serialize};

use super::{Colliders, Geometry, Shape, TriangleMesh, bvh::Bvh};
use crate::{
    Aabb, Blob, BlobWriter, Descriptor, FormatError, Kind, Section, Span, error::ensure,
    kinds::space::finite,
};

/// The descriptor of a `collision` blob. [`Colliders::from_blob`] reads the shapes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Collision {
    /// In a blob that lists no shapes, points as `[f32; 3]`, in the model's space.
    pub vertices: Span,
    /// In a blob that lists no shapes, counter-clockwise triangles as `[u32; 3]`.
    pub triangles: Span,
    /// The box around the shapes.
    pub bounds: Aabb,
    /// How far simplifying has moved any surface, in metres.
    pub error: f32,
}

impl Descriptor for Collision {
    const KIND: Kind = Kind::COLLISION;
    const VERSION: u32 = 1;
}

#[derive(Archive, Serialize, Deserialize)]
struct ShapeTable {
    geometries: Vec<StoredGeometry>,
    shapes: Vec<StoredShape>,
    passable: Vec<u32>,
    /// The tree over the shapes, and the shape at each of its places.
    nodes: Span,
    order: Span,
}

impl Section for ShapeTable {
    const TAG: [u8; 4] = *b"shps";
}

#[derive(Archive, Serialize, Deserialize)]
enum StoredGeometry {
    Box([f32; 3]),
    Sphere(f32),
    Capsule(f32, f32),
    Hull(StoredMesh),
    Mesh(StoredMesh),
}

#[derive(Archive, Serialize, Deserialize)]
struct StoredMesh {
    vertices: Span,
    triangles: Span,
    nodes: Span,
    error: f32,
}

#[derive(Archive, Serialize, Deserialize)]
struct StoredShape {
    node: Option<u32>,
    node_name: String,
    geometry: u32,
    in_node: [[f32; 3]; 4],
    in_model: [[f32; 3]; 4],
    is_trigger: bool,
}

impl Colliders {
    /// The shapes of a blob, checked along with its payload, since physics engines trust theirs: every
    /// number is finite, every size above zero and every index in range. Triangles are not copied.
    pub fn from_blob(blob: &Blob<Collision>) -> Result<Self, FormatError> {
        let descriptor = blob.deserialize()?;
        let is_valid = descriptor.bounds.is_finite() && descriptor.error.is_finite();
        ensure(is_valid, "a collision mesh is invalid")?;
        let Some(table) = blob.section::<ShapeTable>()? else {
            let vertices = blob.slice(descriptor.vertices)?.to_vec();
            let mesh = TriangleMesh::new(vertices, blob.slice(descriptor.triangles)?)?;
            let geometry = Some(Geometry::Mesh(mesh.with_error(descriptor.error)));
            let shapes = geometry.filter(Geometry::is_valid).map(Shape::new);
            return Ok(Self::new(shapes.into_iter().collect(), Vec::new()));
        };

        let mut unread = blob.bytes().len();
        let geometries = table.geometries.iter().map(|stored| stored.read(blob, &mut unread));
        let geometries: Vec<Arc<Geometry>> = geometries.collect::<Result<_, _>>()?;
        let shapes = table.shapes.into_iter().map(|stored| stored.read(&geometries));
        let shapes: Vec<Shape> = shapes.collect::<Result<_, _>>()?;
        let order: &[u32] = blob.slice(table.order)?;
        ensure(
            shapes.is_sorted_by_key(|shape| shape.node)
                && table.passable.is_sorted()
                && order.len() == shapes.len()
                && order.iter().all(|&shape| (shape as usize) < shapes.len()),
            "the list of collision shapes is invalid",
        )?;
        let bvh = Bvh::from_bytes(blob.share(table.nodes)?, order.len())?;
        Ok(Self { shapes, passable: table.passable, bvh, order: order.to_vec() })
    }

    /// The whole blob. Equal geometries are stored once.
    pub fn to_blob(&self) -> Result<Vec<u8>, FormatError> {
        let mut writer = BlobWriter::new();
        let (mut geometries, mut numbers) = (Vec::new(), BTreeMap::new());
        let mut shapes = Vec::with_capacity(self.shapes.len());
        for shape in &self.shapes {
            let geometry = match numbers.entry(shape.geometry.hash()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    geometries.push(StoredGeometry::write(&shape.geometry, &mut writer));
                    *new.insert(geometries.len() as u32 - 1)
                }
            };
            let affine = |columns: [[f32; 4]; 4]| columns.map(|[x, y, z, _]| [x, y, z]);
            shapes.push(StoredShape {
                node: shape.node,
                node_name: shape.node_name.clone(),
                geometry,
                in_node: affine(shape.in_node),
                in_model: affine(shape.in_model),
                is_trigger: shape.is_trigger,
            });
        }
        let (nodes, order) = (writer.push(self.bvh.nodes()), writer.push(&self.order));
        let passable = self.passable.clone();
        writer.add_section(&ShapeTable { geometries, shapes, passable, nodes, order })?;
        let (bounds, error) = (self.bounds(), self.error());
        writer.finish(&Collision { bounds, error, ..Collision::default() })
    }
}

impl StoredGeometry {
    fn write(geometry: &Geometry, writer: &mut BlobWriter) -> Self {
        let mut store = |mesh: &TriangleMesh| StoredMesh {
            vertices: writer.push(mesh.vertices()),
            triangles: writer.push(mesh.triangles()),
            nodes: writer.push(mesh.bvh().nodes()),
            error: mesh.error(),
        };
        match geometry {
            Geometry::Box { half_size } => Self::Box(*half_size),
            Geometry::Sphere { radius } => Self::Sphere(*radius),
            Geometry::Capsule { radius, half_height } => Self::Capsule(*radius, *half_height),
            Geometry::Hull(mesh) => Self::Hull(store(mesh)),
            Geometry::Mesh(mesh) => Self::Mesh(store(mesh)),
        }
    }

    /// `unread` counts the blob's bytes down, so that spans that overlap cannot make checking slow.
    fn read(
        &self,
        blob: &Blob<Collision>,
        unread: &mut usize,
    ) -> Result<Arc<Geometry>, FormatError> {
        let mut read = |stored: &StoredMesh| {
            let mut share = |span: Span| {
                let left = unread.checked_sub(span.len as usize);
                *unread = left.ok_or_else(|| FormatError::damaged("collision meshes overlap"))?;
                blob.share(span)
            };
            blob.slice::<[f32; 3]>(stored.vertices)?;
            blob.slice::<[u32; 3]>(stored.triangles)?;
            let parts = [share(stored.vertices)?, share(stored.triangles)?, share(stored.nodes)?];
            ensure(stored.error.is_finite(), "a collision mesh is invalid")?;
            TriangleMesh::stored(parts).map(|mesh| mesh.with_error(stored.error))
        };
        let geometry = match *self {
            Self::Box(half_size) => Geometry::Box { half_size },
            Self::Sphere(radius) => Geometry::Sphere { radius },
            Self::Capsule(radius, half_height) => Geometry::Capsule { radius, half_height },
            Self::Hull(ref mesh) => Geometry::Hull(read(mesh)?),
            Self::Mesh(ref mesh) => Geometry::Mesh(read(mesh)?),
        };
        ensure(geometry.is_valid(), "a collision shape has no size")?;
        Ok(Arc::new(geometry))
    }
}

impl StoredShape {
    fn read(self, geometries: &[Arc<Geometry>]) -> Result<Shape, FormatError> {
        let invalid = || FormatError::damaged("a collision shape is invalid");
        let [in_node, in_model] = [self.in_node, self.in_model].map(|affine| {
            let mut columns = affine.map(|[x, y, z]| [x, y, z, 0.0]);
            columns[3][3] = 1.0;
            columns
        });
        let shape = Shape {
            node: self.node,
            node_name: self.node_name,
            geometry: geometries.get(self.geometry as usize).ok_or_else(invalid)?.clone(),
            in_node,
            in_model,
            is_trigger: self.is_trigger,
        };
        let is_finite = finite([in_node, in_model].as_flattened().as_flattened());
        if is_finite && shape.bounds().is_finite() { Ok(shape) } else { Err(invalid()) }
    }
}
