//! Valid inputs to start from.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use lodestone_runtime::{
    Archive, Bytes,
    editing::Alterations,
    formats::{
        Blob, BlobWriter, Index, Kind, MemoryBuild, Trs,
        animation::{
            Clip, ClipEvent, Interpolation, PackedTrack, Precision, Property, write_packed,
        },
        changes::{Changes, ObjectChange, Place},
        codec::Codec,
        collision::{Colliders, Geometry, Shape, TriangleMesh},
        file,
        mesh::{Encoding, IndexRange, Lod, Mesh, Submesh},
        model::{Component, Model, NodeKeys},
        scene::LastingId,
        texture::{Direction, Slice, SliceKey, Sprite, SpriteFrame, Tag, Texture, TextureFormat},
    },
    source::Folder,
};

const PLATFORMS: [&str; 2] = ["desktop", "mobile"];

/// The builds of `tests/format-1`.
pub(crate) struct Stored {
    pub indexes: Vec<Index>,
    pub packs: Vec<(String, Bytes)>,
    pub blobs: Vec<(String, Bytes)>,
}

pub(crate) static STORED: LazyLock<Stored> = LazyLock::new(|| {
    let (mut indexes, mut packs, mut blobs) = (Vec::new(), Vec::new(), Vec::new());
    for folder in PLATFORMS.map(built) {
        let archive = Archive::open(Folder::new(&folder)).unwrap();
        for path in archive.index().packs().map(|pack| file::pack_path(pack.hash)) {
            packs.push((path.clone(), fs::read(folder.join(path)).unwrap().into()));
        }
        for entry in archive.index().entries().map(Result::unwrap) {
            if entry.kind != Kind::RAW {
                blobs.push((entry.name.into(), archive.read(entry.id).unwrap()));
            }
        }
        indexes.push(archive.index().clone());
    }
    Stored { indexes, packs, blobs }
});

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn built(platform: &str) -> PathBuf {
    repository("tests/format-1/assets-built").join(platform)
}

/// A mesh of two submeshes with tiers and UV densities, which no mesh of format 1 has.
fn tiered_mesh(encoding: Encoding) -> Vec<u8> {
    let mut mesh = Mesh::default();
    (mesh.vertex_count, mesh.encoding) = (256, encoding);
    mesh.submeshes = vec![Submesh::new(0, 128), Submesh::new(128, 128)];
    mesh.uv_densities = vec![[[1.0, 2.0], [f32::INFINITY; 2]]; 2];
    let mut indices = Vec::new();
    for count in [126, 30, 6] {
        let mut lod = Lod::default();
        lod.index_count = 2 * count;
        lod.ranges = [0, count].map(|first| IndexRange { first, count }).into();
        mesh.lods.push(lod);
        indices.push((0..count).chain((0..count).rev()).collect());
    }
    let words: Vec<u32> = (0..512).collect();
    mesh.write([words.clone(), words, Vec::new(), Vec::new(), Vec::new()], indices).unwrap()
}

/// Events and packed tracks, which no clip of format 1 has: of two segments, of uneven times and of one key.
fn packed_clip() -> Vec<u8> {
    let track = |property, times: Vec<f32>| PackedTrack {
        target: "Tip",
        node: 300,
        property,
        interpolation: Interpolation::Linear,
        precision: Precision::from_step(0.001).next().unwrap(),
        keys: (0..times.len() as i32).map(|key| [key % 7, 3, key * key]).collect(),
        times,
    };
    let tracks = vec![
        track(Property::Rotation, (0..62).map(|frame| frame as f32 / 30.0).collect()),
        track(Property::Translation, vec![0.0, 0.1, 0.7]),
        track(Property::Scale, vec![0.0]),
    ];
    let mut clip = Clip::default();
    clip.duration = 2.5;
    clip.events = vec![ClipEvent::new(0.0, "start"), ClipEvent::new(0.25, "step")];
    write_packed(BlobWriter::new(), clip, tracks).unwrap()
}

/// A model with components and keys, which none of format 1 has.
fn level() -> Vec<u8> {
    let (_, flag) = STORED.blobs.iter().find(|(name, _)| name == "flag.gltf").unwrap();
    let mut model = Model::from_blob(&Blob::parse(flag.clone()).unwrap()).unwrap();
    let last = model.nodes.len() as u32 - 1;
    let mut keys = NodeKeys::default();
    (keys.id, keys.tint, keys.collider_of) = (Some("pole".into()), Some([0.5; 4]), Some(last));
    model.nodes[0].keys = Some(keys.into());
    model.nodes[0].components = vec![Component { name: "wind".into(), json: "3".into() }];
    model.clip_nodes = vec![vec![last]; model.clips.len()];
    model.equal_meshes = vec![0; model.meshes.len()];
    model.to_blob().unwrap()
}

/// A sprite with frames, a tag and a slice, where those of format 1 are plain rectangles.
fn sprites() -> Vec<u8> {
    let mut sprite = Sprite::from_frames("hero", vec![SpriteFrame::new([0; 2], [1; 2]); 3]);
    sprite.tags.push(Tag::new("walk", 0, 2, Direction::PingPong, 2));
    sprite.slices.push(Slice::new("hit", vec![SliceKey::default()]));
    let mut texture = Texture::new(TextureFormat::Rgba8, [1; 2]);
    (texture.sprites, texture.own_sprite) = (vec![sprite.clone()], Some(sprite));
    texture.to_blob(&[[0; 4]]).unwrap()
}

/// A shape of every type, where format 1 has one mesh.
fn colliders() -> Vec<u8> {
    let cube = Geometry::Box { half_size: [1.0; 3] };
    let (points, triangles) = cube.surface();
    let mesh = TriangleMesh::new(points.to_vec(), &triangles.repeat(3)).unwrap();
    let round =
        [Geometry::Sphere { radius: 1.0 }, Geometry::Capsule { radius: 1.0, half_height: 1.0 }];
    let all =
        round.into_iter().chain([Geometry::Hull(mesh.clone()), Geometry::Mesh(mesh), cube.clone()]);
    Colliders::new(all.map(Shape::new).collect(), vec![1, 2]).to_blob().unwrap()
}

/// A build with checksums, whose `large` blob has two pieces.
fn index_and_pack(codec: Codec, large: usize) -> Vec<u8> {
    let mut build = MemoryBuild::new();
    build.codec(codec).add("small", Kind::RAW, "text", &[]);
    let files = build.add("large", Kind::RAW, vec![7; large], &[]).files().unwrap();
    [&files[1].1[..], &files[0].1].concat()
}

/// Inputs that the target of this name accepts.
pub fn seeds(target: &str) -> Vec<Vec<u8>> {
    let read = |path: &str| fs::read(repository(path)).unwrap();
    let index = |platform| {
        let current = fs::read(built(platform).join(file::CURRENT)).unwrap();
        let path = file::index_path(file::read_current(&current).unwrap());
        fs::read(built(platform).join(path)).unwrap()
    };
    match target {
        "accessors" => vec![read("tests/format-1/assets-src/flag.gltf")],
        "alterations" => {
            let saved = STORED.blobs.iter().map(|(name, blob)| {
                let mut saved = Alterations::default();
                saved.insert(name, Kind::MESH, blob.clone());
                saved.to_bytes()
            });
            saved.filter(|bytes| crate::alterations(bytes)).collect()
        }
        "blob" => {
            let stored = STORED.blobs.iter().map(|(_, blob)| blob.to_vec());
            let meshes = [Encoding::Plain, Encoding::Meshopt].map(tiered_mesh);
            stored
                .chain(meshes)
                .chain([packed_clip(), level(), colliders(), sprites()])
                .chain(crate::streamed::blobs())
                .chain(crate::navmesh::blobs())
                .chain([crate::bake::blob()])
                .chain(crate::sound::blobs())
                .collect()
        }
        "changes" => vec![changes().to_bytes()],
        "drawing" => vec![
            read("importer/tests/cases/gif-frames/disposals.gif"),
            read("importer/tests/cases/mtl-texture-names/only.psd"),
            crate::aseprite_file::with_everything(),
        ],
        "edits" => vec![read("tests/format-1/room.edits")],
        "font" => {
            let files = fs::read_dir(repository("tests/fonts")).unwrap();
            let mut fonts: Vec<_> =
                files.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
            fonts.sort();
            fonts
        }
        "index" => PLATFORMS.map(index).into(),
        "pack" => vec![index_and_pack(Codec::None, 17_000), index_and_pack(Codec::Zstd, 600_000)],
        "patch" => {
            PLATFORMS.map(|platform| read(&format!("tests/format-1/{platform}.patch"))).into()
        }
        "blend" => {
            let files = [3, 5].map(|major| {
                crate::blend_file::blend(major, &[("LI", "//kit.blend"), ("IM", "//a.png")])
            });
            files.into()
        }
        "sound" => crate::sound::sources(),
        "vox" => vec![read("assets-src/cave/shards.vox")],
        _ => panic!("there is no target called {target}"),
    }
}

/// Changes with every field.
fn changes() -> Changes {
    let [mut gone, mut moved, mut opened] = <[ObjectChange; 3]>::default();
    (gone.destroyed, gone.radius) = (true, Some(20.0));
    (moved.place, moved.tint) = (Some(Place::InScene(Trs::IDENTITY)), Some([0.5; 4]));
    (opened.place, opened.active) = (Some(Place::UnderParent(Trs::IDENTITY)), Some(false));
    opened.components = [("door".into(), Some("[1]".into())), ("lock".into(), None)].into();
    let mut changes = Changes::default();
    changes.set_scene("town.scene.toml");
    for (name, change) in [("tower", gone), ("cart", moved), ("door", opened)] {
        changes.set(LastingId::named(name), change);
    }
    changes
}

/// Puts a target's seeds where cargo-fuzz looks for them.
pub fn sow(target: &str) {
    let folder = repository("fuzz/corpus").join(target);
    fs::create_dir_all(&folder).unwrap();
    for (number, seed) in seeds(target).iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    }
}
