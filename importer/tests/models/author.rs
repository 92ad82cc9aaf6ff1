//! Makes small glTF files and images.

use std::f32::consts::{PI, TAU};

use glam::Vec3;
use image::{Rgba, RgbaImage};
use serde_json::{Value, json};

/// A glTF document with one buffer. Change `json` freely.
#[derive(Clone)]
pub struct Gltf {
    pub json: Value,
    pub buffer: Vec<u8>,
}

impl Gltf {
    /// A document with one empty scene.
    pub fn new() -> Self {
        Self {
            json: json!({"asset": {"version": "2.0"}, "scenes": [{"nodes": []}]}),
            buffer: Vec::new(),
        }
    }

    /// One node that shows `shape`.
    pub fn of(shape: &Shape) -> Self {
        let mut gltf = Self::new();
        gltf.show("shape", shape, None);
        gltf
    }

    /// A unit quad with `material`.
    pub fn with_material(material: Value) -> Self {
        let mut gltf = Self::new();
        gltf.push("materials", material);
        gltf.show("shape", &Shape::quad(), Some(0));
        gltf
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        if self.json[list].is_null() {
            self.json[list] = json!([]);
        }
        let items = self.json[list].as_array_mut().unwrap();
        items.push(item);
        items.len() - 1
    }

    /// Adds a root node of the first scene.
    pub fn root(&mut self, node: Value) -> usize {
        let index = self.push("nodes", node);
        let roots = self.json["scenes"][0]["nodes"].as_array_mut().unwrap();
        roots.push(index.into());
        index
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let offset = self.buffer.len();
        self.buffer.extend(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.push(
            "bufferViews",
            json!({"buffer": 0, "byteOffset": offset, "byteLength": bytes.len()}),
        )
    }

    pub fn accessor<T: bytemuck::Pod, const N: usize>(
        &mut self,
        items: &[[T; N]],
        component: u32,
    ) -> usize {
        let view = self.view(bytemuck::cast_slice(items.as_flattened()));
        let kind = match N {
            1 => "SCALAR".into(),
            16 => "MAT4".into(),
            _ => format!("VEC{N}"),
        };
        self.push("accessors", json!({"bufferView": view, "componentType": component, "count": items.len(), "type": kind}))
    }

    pub fn floats<const N: usize>(&mut self, items: &[[f32; N]]) -> usize {
        self.accessor(items, 5126)
    }

    pub fn primitive(&mut self, shape: &Shape, material: Option<usize>) -> Value {
        let positions = self.floats(&shape.positions);
        let bounds = lodestone_formats::Aabb::around(shape.positions.iter().copied());
        self.json["accessors"][positions]["min"] = json!(bounds.min);
        self.json["accessors"][positions]["max"] = json!(bounds.max);
        let mut primitive = json!({
            "attributes": {"POSITION": positions},
            "indices": self.accessor(shape.indices.as_chunks::<1>().0, 5125),
        });
        if !shape.normals.is_empty() {
            primitive["attributes"]["NORMAL"] = self.floats(&shape.normals).into();
        }
        if !shape.uvs.is_empty() {
            primitive["attributes"]["TEXCOORD_0"] = self.floats(&shape.uvs).into();
        }
        if let Some(material) = material {
            primitive["material"] = material.into();
        }
        primitive
    }

    /// Adds a mesh and a root node, both called `name`, and returns the node.
    pub fn show(&mut self, name: &str, shape: &Shape, material: Option<usize>) -> usize {
        let primitive = self.primitive(shape, material);
        let mesh = self.push("meshes", json!({"name": name, "primitives": [primitive]}));
        self.root(json!({"name": name, "mesh": mesh}))
    }

    /// The first primitive of the first mesh.
    pub fn first(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    /// Gives the first primitive an attribute.
    pub fn attribute(&mut self, semantic: &str, make: impl FnOnce(&mut Self) -> usize) {
        let accessor = make(self);
        self.first()["attributes"][semantic] = accessor.into();
    }

    /// Adds a texture whose image is at `uri`.
    pub fn linked_texture(&mut self, uri: &str) -> usize {
        let image = self.push("images", json!({"uri": uri}));
        self.push("textures", json!({"source": image}))
    }

    pub fn embedded_texture(&mut self, png: &[u8]) -> usize {
        let view = self.view(png);
        let image = self.push("images", json!({"bufferView": view, "mimeType": "image/png"}));
        self.push("textures", json!({"source": image}))
    }

    /// Adds a linear channel to the animation called `clip`, which is made if need be.
    pub fn animate<const N: usize>(
        &mut self,
        clip: &str,
        node: usize,
        path: &str,
        times: &[f32],
        values: &[[f32; N]],
    ) -> &mut Value {
        let sampler =
            json!({"input": self.floats(times.as_chunks::<1>().0), "output": self.floats(values)});
        let mut clips = self.json["animations"].as_array().into_iter().flatten();
        let index = clips.position(|animation| animation["name"] == clip);
        let index = index.unwrap_or_else(|| {
            self.push("animations", json!({"name": clip, "samplers": [], "channels": []}))
        });
        let animation = &mut self.json["animations"][index];
        let channels = animation["channels"].as_array_mut().unwrap();
        channels.push(json!({"sampler": channels.len(), "target": {"node": node, "path": path}}));
        let samplers = animation["samplers"].as_array_mut().unwrap();
        samplers.push(sampler);
        samplers.last_mut().unwrap()
    }

    pub fn glb(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        json["buffers"] = json!([{"byteLength": self.buffer.len()}]);
        let glb = gltf::Glb {
            header: gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 },
            json: json.to_string().into_bytes().into(),
            bin: Some(self.buffer.as_slice().into()),
        };
        glb.to_vec().unwrap()
    }

    /// The document as a `.gltf` whose buffer is at `uri`.
    pub fn text(&self, uri: &str) -> String {
        let mut json = self.json.clone();
        json["buffers"] = json!([{"byteLength": self.buffer.len(), "uri": uri}]);
        json.to_string()
    }
}

#[derive(Clone, Default)]
pub struct Shape {
    pub positions: Vec<[f32; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub uvs: Vec<[f32; 2]>,
    pub indices: Vec<u32>,
}

impl Shape {
    /// A surface over (u, v) in 0..=1. It faces the side from which u runs right and v down.
    pub fn surface([columns, rows]: [u32; 2], at: impl Fn(f32, f32) -> (Vec3, Vec3)) -> Self {
        let mut shape = Self::default();
        for (row, column) in
            (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column)))
        {
            let uv = [column as f32 / columns as f32, row as f32 / rows as f32];
            let (position, normal) = at(uv[0], uv[1]);
            let (here, below) =
                (shape.positions.len() as u32, shape.positions.len() as u32 + columns + 1);
            if row < rows && column < columns {
                shape.indices.extend([here, below, below + 1, here, below + 1, here + 1]);
            }
            shape.positions.push(position.into());
            shape.normals.push(normal.into());
            shape.uvs.push(uv);
        }
        shape
    }

    /// The unit square in XY, facing +Z, with its texture upright.
    pub fn quad() -> Self {
        Self::surface([1, 1], |u, v| (Vec3::new(u, 1.0 - v, 0.0), Vec3::Z))
    }

    /// A unit sphere with small holes at its poles, and a UV seam.
    pub fn sphere(segments: u32) -> Self {
        Self::surface([segments * 2, segments], |u, v| {
            let (around, down) = (u.fract() * TAU, (0.02 + 0.96 * v) * PI);
            let point = Vec3::new(down.sin() * around.sin(), down.cos(), down.sin() * around.cos());
            (point, point)
        })
    }

    pub fn append(&mut self, other: &Self) {
        let first = self.positions.len() as u32;
        self.indices.extend(other.indices.iter().map(|index| index + first));
        self.positions.extend(&other.positions);
        self.normals.extend(&other.normals);
        self.uvs.extend(&other.uvs);
    }
}

/// A PNG of 4×4 texels of one colour.
pub fn png(color: [u8; 4]) -> Vec<u8> {
    encode(&RgbaImage::from_pixel(4, 4, Rgba(color)))
}

pub fn encode(image: &RgbaImage) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}
