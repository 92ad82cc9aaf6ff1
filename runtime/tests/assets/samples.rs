//! Small blobs of the built-in kinds.

use lodestone_runtime::{
    AssetId,
    formats::{
        Aabb, BlobWriter, Descriptor, MemoryBuild, Trs,
        material::{Material, TextureRef},
        mesh::{Encoding, IndexRange, Lod, Mesh, Stream, Submesh},
        model::{Model, ModelScene, Node, NodeMesh, Part},
        texture::{Texture, TextureFormat},
    },
};

pub fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A texture with a full chain of noise, and those mips.
pub fn texture_of(texture: Texture, seed: u64) -> (Vec<u8>, Vec<Vec<u8>>) {
    let levels = 0..Texture::full_mip_count(texture.stored_size);
    let len = |mip| texture.layer_len(mip) as usize * texture.layers as usize;
    let mips: Vec<_> = levels
        .map(|mip| noise(len(mip), seed + u64::from(mip)))
        .collect();
    (texture.to_blob(&mips).unwrap(), mips)
}

pub fn rgba(side: u32, seed: u64) -> Vec<u8> {
    texture_of(Texture::new(TextureFormat::Rgba8, [side; 2]), seed).0
}

/// A fan of triangles, and the bytes of its positions.
pub fn mesh(vertices: u32, encoding: Encoding) -> (Vec<u8>, Vec<u8>) {
    let mut mesh = Mesh {
        vertex_count: vertices,
        bounds: Aabb::around([[0.0; 3], [1.0; 3]]),
        encoding,
        submeshes: vec![Submesh {
            base_vertex: 0,
            vertex_count: vertices,
        }],
        ..Mesh::default()
    };
    let words: Vec<u32> = (0..vertices * 2).collect();
    let mut blob = BlobWriter::new();
    for stream in [Stream::Positions, Stream::Surface] {
        let stored = mesh.encode_stream(stream, words.clone()).unwrap();
        mesh.streams[stream as usize] = blob.push(&stored);
    }
    let indices: Vec<u32> = (2..vertices).flat_map(|last| [0, last - 1, last]).collect();
    let count = indices.len() as u32;
    mesh.lods.push(Lod {
        error: 0.0,
        indices: blob.push(&mesh.encode_indices(indices).unwrap()),
        index_count: count,
        ranges: vec![IndexRange { first: 0, count }],
    });
    let positions = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    (blob.finish(&mesh).unwrap(), positions)
}

pub fn add<D: Descriptor>(build: &mut MemoryBuild, name: &str, descriptor: &D, needs: &[&str]) {
    let blob = BlobWriter::new().finish(descriptor).unwrap();
    build.add(name, D::KIND, blob, needs);
}

pub fn at(translation: [f32; 3]) -> Trs {
    Trs {
        translation,
        ..Trs::IDENTITY
    }
}

/// A model with parts of its own: `body` at x = 1 holds a `wheel` at y = 2, and a hidden `spare`.
/// A fourth node is in no scene.
pub fn add_prop(build: &mut MemoryBuild, name: &str, texture_blob: Vec<u8>) {
    let [texture, material, shape] =
        ["texture", "material", "mesh"].map(|it| format!("{name}#{it}"));
    build.add(&texture, Texture::KIND, texture_blob, &[]);
    build.add(&shape, Mesh::KIND, mesh(4, Encoding::Plain).0, &[]);
    let mut surface = Material::default();
    surface.textures[0] = Some(TextureRef {
        texture: AssetId::of(&texture),
        uv_set: 0,
        transform: Default::default(),
        sampler: Default::default(),
    });
    add(build, &material, &surface, &[&texture]);

    let node = |name: &str, parent, position| Node {
        name: name.into(),
        parent,
        transform: at(position),
        hidden: name == "spare",
        mesh: Some(NodeMesh {
            materials: vec![0],
            ..NodeMesh::default()
        }),
        ..Node::default()
    };
    let part = |name: &str| Part {
        name: String::new(),
        asset: AssetId::of(name),
        extras: String::new(),
    };
    let model = Model {
        nodes: vec![
            node("body", None, [1.0, 0.0, 0.0]),
            node("wheel", Some(0), [0.0, 2.0, 0.0]),
            node("spare", Some(0), [0.0; 3]),
            node("elsewhere", None, [0.0; 3]),
        ],
        scenes: vec![ModelScene {
            roots: vec![0],
            ..ModelScene::default()
        }],
        meshes: vec![part(&shape)],
        materials: vec![part(&material)],
        ..Model::default()
    };
    add(build, name, &model, &[&shape, &material]);
}
