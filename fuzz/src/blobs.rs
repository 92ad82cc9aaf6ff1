//! Blobs of every kind.

use lodestone_runtime::{
    Bytes,
    animation::{AnimationClip, Player, Pose},
    formats::{
        Aabb, Blob, FormatError,
        animation::{Clip, DecodedClip, DecodedTrack},
        bvh::Ray,
        chunk::Chunk,
        collision::{Colliders, Geometry},
        material::Material,
        mesh::{Mesh, Stream},
        model::{Model, PieceCutter},
        scene::{Cell, CellTree, IdPage, LastingId, Level, Scene},
        shader::Shader,
        texture::Texture,
        world::{ChunkKey, World},
    },
};
use lodestone_voxel::{Gains, ambient_at, carried_light, corner_light};

use crate::{navmesh, seeds::STORED, sound, streamed};

type Result<T = ()> = std::result::Result<T, FormatError>;

/// A blob, as whichever kind its header names.
pub fn blob(bytes: &[u8]) -> bool {
    let kinds: [fn(Bytes) -> Result; 16] = [
        crate::bake::read,
        cell,
        chunk,
        clip,
        id_page,
        mesh,
        model,
        navmesh::read_navmesh,
        navmesh::read_tile,
        scene,
        sound::read_blob,
        texture,
        world,
        colliders,
        |bytes| Material::from_blob(&Blob::parse(bytes)?).map(drop),
        |bytes| Shader::source(&Blob::parse(bytes)?).map(drop),
    ];
    let bytes = Bytes::copy_from_slice(bytes);
    kinds.iter().any(|read| read(bytes.clone()).is_ok())
}

fn stored(name: &str) -> Bytes {
    let mut blobs = STORED.blobs.iter();
    blobs.find(|(stored, _)| stored == name).unwrap().1.clone()
}

fn cell(bytes: Bytes) -> Result {
    let cell = Cell::from_blob(&Blob::parse(bytes)?)?;
    assert!(cell.props.iter().all(|prop| (prop.model as usize) < cell.models.len()));
    assert_eq!(cell.ids().count(), cell.props.len() + cell.objects.len());
    Ok(())
}

fn id_page(bytes: Bytes) -> Result {
    let (page, tree) = (IdPage::from_blob(&Blob::parse(bytes)?)?, streamed::tree());
    assert!(
        page.ids()
            .filter_map(|id| page.leaf_of(id, &tree))
            .all(|leaf| tree.nodes[leaf].cell.is_some())
    );
    Ok(())
}

fn scene(bytes: Bytes) -> Result {
    /// The nodes from this one down, which are all reached once.
    fn count(tree: &CellTree, index: u32) -> usize {
        let node = &tree.nodes[index as usize];
        assert!(tree.proxy_distance(node) > 0.0 && node.cell.is_some() == node.children.is_empty());
        node.key.parent();
        1 + node.children.clone().map(|child| count(tree, child)).sum::<usize>()
    }
    if let Some(tree) = Scene::from_blob(&Blob::parse(bytes)?)?.cells {
        assert!(tree.nodes.is_empty() || count(&tree, 0) == tree.nodes.len());
        assert!(tree.page_number(LastingId::from_bits(u64::MAX)) < tree.page_count());
    }
    Ok(())
}

fn chunk(bytes: Bytes) -> Result {
    let (chunk, gains) = (Chunk::parse(bytes)?, Gains::default());
    let corners = corner_light(&chunk, &gains);
    carried_light(&chunk, |corner| corners[corner], &chunk, &corners);
    chunk.voxel([31; 3]);
    chunk.rows(|material| material.0 == 1);
    let room = World::from_blob(&Blob::parse(stored("room.world.toml"))?)?;
    ambient_at(&room, &gains, [15.0, 2.2, 2.2], |_| Some(&chunk));
    Ok(())
}

fn colliders(bytes: Bytes) -> Result {
    let colliders = Colliders::from_blob(&Blob::parse(bytes)?)?;
    let (ray, (bvh, order)) = (Ray::new([0.1, 9.0, 0.1], [0.0, -1.0, 0.0]), colliders.bvh());
    bvh.cast(&ray.with_slack(100.0), f32::MAX, |place, limit| {
        let shape = &colliders.shapes()[order[place] as usize];
        if let Geometry::Hull(mesh) | Geometry::Mesh(mesh) = &*shape.geometry {
            assert!(mesh.cast(&ray, limit).is_none_or(|(at, _)| at < mesh.triangles().len()));
        }
        assert!(
            shape.geometry.placed(&shape.in_model).is_none_or(|rigid| rigid.geometry.is_valid())
        );
        limit
    });
    if let Some((points, triangles)) =
        (colliders.surface_len().1 < 100_000).then(|| colliders.surface()).flatten()
    {
        assert!(triangles.as_flattened().iter().all(|&index| (index as usize) < points.len()));
    }
    Ok(())
}

fn clip(bytes: Bytes) -> Result {
    let decoded = DecodedClip::from_blob(&Blob::parse(bytes.clone())?)?;
    let listed = Clip::from_blob(&Blob::parse(bytes.clone())?)?;
    assert_eq!(decoded.tracks.len(), listed.tracks.len());
    for DecodedTrack { keys, property, .. } in decoded.tracks {
        assert!(keys.times.is_sorted() && keys.values.iter().all(|value| value.is_finite()));
        assert_eq!(keys.values.len(), keys.times.len() * property.width());
    }
    play(bytes, stored("flag.gltf"))
}

fn model(bytes: Bytes) -> Result {
    // Whatever is derived from a valid model is valid too.
    let model = Model::from_blob(&Blob::parse(bytes.clone())?)?;
    let mesh_bounds = |_| Aabb::around([[0.0; 3], [1.0; 3]]);
    let (cutter, level) = (PieceCutter::new(&model), Level::of(&model, &[], mesh_bounds));
    let pieces = (0..model.nodes.len().min(16) as u32).map(|node| cutter.piece(node, mesh_bounds));
    for piece in pieces.chain(level.pieces.into_iter().map(|named| named.piece)) {
        Model::from_blob(&Blob::parse(piece.model.to_blob()?)?).unwrap();
    }
    play(stored("flag.gltf#animation/Turn"), bytes)
}

fn play(clip: Bytes, model: Bytes) -> Result {
    let model = Model::from_blob(&Blob::parse(model)?)?;
    let clip = AnimationClip::from_blob("clip", Blob::parse(clip)?)?;
    let mut player = Player::new(&model);
    player.play(&clip.bind_partly(&model), 0.5);
    for seconds in [0.0, 0.3, 1e6] {
        player.advance(seconds);
        player.events().take(8).for_each(|event| assert!(event.time() <= clip.duration()));
    }
    let mesh = Mesh::from_blob(&Blob::parse(stored("flag.gltf#mesh/Cloth"))?)?;
    for (node, _) in model.scene_nodes(0) {
        player.pose().mesh_bounds(&model, node, &mesh);
        player.pose().lod_scale(&model, node);
    }
    Ok(())
}

fn mesh(bytes: Bytes) -> Result {
    let blob = Blob::parse(bytes)?;
    let mesh = Mesh::from_blob(&blob)?;
    for stream in Stream::ALL {
        mesh.decode_stream(stream, blob.share(mesh.span(stream))?)?;
    }
    for lod in 0..mesh.lods.len() {
        let decoded = mesh.decode_level(lod, blob.share(mesh.level_span(lod))?)?;
        let lens = decoded.streams.iter().chain(&decoded.indices).map(|bytes| bytes.len() as u64);
        assert_eq!(lens.sum::<u64>(), mesh.level_bytes(lod));
    }
    let flag = Model::from_blob(&Blob::parse(stored("flag.gltf"))?)?;
    for (node, _) in flag.scene_nodes(0) {
        Pose::new(&flag).mesh_bounds(&flag, node, &mesh);
    }
    Ok(())
}

fn texture(bytes: Bytes) -> Result {
    let blob = Blob::parse(bytes)?;
    let texture = Texture::from_blob(&blob)?;
    for (mip, &span) in (0..).zip(&texture.mips) {
        let len = u64::from(texture.row_pitch(mip)) * u64::from(texture.rows(mip));
        let stored = blob.share(span)?.len() as u64;
        assert_eq!(stored, len * u64::from(texture.layers));
        texture.mip_size(mip);
        texture.can_start_at(mip);
    }
    for sprite in texture.sprites.iter().chain([&*texture.as_sprite()]) {
        let tags = sprite.tags.iter().filter_map(|tag| sprite.tag(&tag.name));
        for playback in tags.chain([sprite.playback()]) {
            assert!(playback.index_at(1e9) < sprite.frames.len());
        }
    }
    Ok(())
}

fn world(bytes: Bytes) -> Result {
    let world = World::from_blob(&Blob::parse(bytes)?)?;
    for entry in &world.chunks {
        assert!(world.chunk(entry.key).is_some());
        entry.key.origin();
    }
    world.chunk(ChunkKey::fine([0; 3]));
    world.voxels();
    Ok(())
}
