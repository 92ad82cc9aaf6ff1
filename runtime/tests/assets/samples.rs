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
    let mips: Vec<_> = levels.map(|mip| noise(len(mip), seed + u64::from(mip))).collect();
    (texture.to_blob(&mips).unwrap(), mips)
}

pub fn rgba(side: u32, seed: u64) -> Vec<u8> {
    texture_of(Texture::new(TextureFormat::Rgba8, [side; 2]), seed).0
}

/// A fan of triangles, and the bytes of its positions.
pub fn mesh(vertices: u32, encoding: Encoding) -> (Vec<u8>, Vec<u8>) {
    let mut mesh = Mesh::default();
    mesh.vertex_count = vertices;
    mesh.bounds = Aabb::around([[0.0; 3], [1.0; 3]]);
    mesh.encoding = encoding;
    mesh.submeshes = vec![Submesh::new(0, vertices)];
    let words: Vec<u32> = (0..vertices * 2).collect();
    let mut blob = BlobWriter::new();
    for stream in [Stream::Positions, Stream::Surface] {
        let stored = mesh.encode_stream(stream, words.clone()).unwrap();
        mesh.streams[stream as usize] = blob.push(&stored);
    }
    let indices: Vec<u32> = (2..vertices).flat_map(|last| [0, last - 1, last]).collect();
    let count = indices.len() as u32;
    let mut lod = Lod::default();
    lod.indices = blob.push(&mesh.encode_indices(indices).unwrap());
    lod.index_count = count;
    lod.ranges = vec![IndexRange { first: 0, count }];
    mesh.lods.push(lod);
    let positions = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    (blob.finish(&mesh).unwrap(), positions)
}

pub fn add<D: Descriptor>(build: &mut MemoryBuild, name: &str, descriptor: &D, needs: &[&str]) {
    let blob = BlobWriter::new().finish(descriptor).unwrap();
    build.add(name, D::KIND, blob, needs);
}

pub fn at(translation: [f32; 3]) -> Trs {
    Trs { translation, ..Trs::IDENTITY }
}

/// A model with parts of its own: `body` at x = 1 holds a `wheel` at y = 2, and a hidden `spare`.
/// A fourth node is in no scene.
pub fn add_prop(build: &mut MemoryBuild, name: &str, texture_blob: Vec<u8>) {
    let [texture, material, shape] =
        ["texture", "material", "mesh"].map(|part| format!("{name}#{part}"));
    build.add(&texture, Texture::KIND, texture_blob, &[]);
    build.add(&shape, Mesh::KIND, mesh(4, Encoding::Plain).0, &[]);
    let mut surface = Material::default();
    surface.textures[0] = Some(TextureRef::new(AssetId::of(&texture)));
    add(build, &material, &surface, &[&texture]);

    let node = |name: &str, parent, position| {
        let mut node = Node::new(name, parent, at(position));
        node.hidden = name == "spare";
        node.mesh = Some(NodeMesh::new(0, vec![0]));
        node
    };
    let part = |name: &str| Part::new("", AssetId::of(name));
    let mut model = Model::default();
    model.nodes = vec![
        node("body", None, [1.0, 0.0, 0.0]),
        node("wheel", Some(0), [0.0, 2.0, 0.0]),
        node("spare", Some(0), [0.0; 3]),
        node("elsewhere", None, [0.0; 3]),
    ];
    model.meshes = vec![part(&shape)];
    model.materials = vec![part(&material)];
    model.scenes = vec![ModelScene::new(vec![0])];
    add(build, name, &model, &[&shape, &material]);
}
