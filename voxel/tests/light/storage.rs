use lodestone_formats::{
    Blob, BlobWriter,
    chunk::{CHUNK_VOLUME, Chunk, LightGroup, NewChunk, Rgb9e5},
    world::{ChunkKey, MaterialId, World},
};
use lodestone_voxel::{
    Gains, ambient_at,
    bake::{BakeError, Baked, Settings, Threads},
    corner_light,
};

use crate::scenes::*;

fn small() -> Baked {
    let grid = boxes(&[
        ([28, 0, 0], [36, 1, 3], ROCK),
        ([30, 2, 1], [31, 3, 2], LAMP),
        ([29, 1, 0], [30, 2, 2], PANE),
    ]);
    bake(&day().settings(Settings::draft()), &grid)
}

/// Copies of `bytes`, each with one byte changed.
fn damaged(bytes: &[u8], places: impl Iterator<Item = usize>) -> impl Iterator<Item = Vec<u8>> {
    let changes = places.flat_map(|place| [1, 0x10, 0xff].map(|bits| (place, bits)));
    changes.map(|(place, bits)| {
        let mut bytes = bytes.to_vec();
        bytes[place] ^= bits;
        bytes
    })
}

#[test]
fn voxels_survive_packing_at_every_width() {
    for kinds in [1, 2, 3, 16, 17, 256, 257, CHUNK_VOLUME] {
        let voxels = (0..CHUNK_VOLUME).map(|i| MaterialId((i * 7919 % kinds * 2) as u16));
        let new = NewChunk { voxels: voxels.collect(), ..NewChunk::default() };
        let chunk = Chunk::parse(new.to_blob().unwrap()).unwrap();
        assert_eq!(chunk.voxels(), new.voxels);
        assert_eq!(chunk.voxel([3, 2, 1]), new.voxels[3 + 2 * 32 + 32 * 32]);
        let is_set = |id: MaterialId| id.0.is_multiple_of(6);
        let rows = chunk.rows(is_set);
        let mut cells = new.voxels.iter().enumerate();
        assert!(cells.all(|(i, &id)| (rows[i / 32] >> (i % 32) & 1 != 0) == is_set(id)));
    }
}

#[test]
fn a_chunk_stores_any_light_group_and_pays_only_for_those_that_it_has() {
    let baked = small();
    let quads = baked.chunks[0].chunk.opaque_quads().to_vec();
    let light = vec![Rgb9e5::new([1.0, 2.0, 3.0]); baked.chunks[0].chunk.face_count()];
    let sizes = LightGroup::all().map(|group| {
        let mut new = NewChunk { opaque: quads.clone(), ..NewChunk::default() };
        *new.light.get_mut(group) = light.clone();
        let chunk = Chunk::parse(new.to_blob().unwrap()).unwrap();
        assert_eq!(chunk.groups().collect::<Vec<_>>(), [group]);
        assert_eq!(chunk.light(group), light);
        chunk.blob().bytes().len()
    });
    let sizes: Vec<_> = sizes.collect();
    assert!(sizes[..9].iter().all(|&size| size == sizes[0]) && sizes[9] > sizes[0]);
}

#[test]
fn a_damaged_chunk_is_refused_or_stays_in_bounds() {
    let baked = small();
    let bytes = &baked.chunks[0].blob.bytes;
    let mut refused = 0;
    for bytes in damaged(bytes, (0..600).chain((600..bytes.len()).step_by(37))) {
        let Ok(chunk) = Chunk::parse(bytes) else {
            refused += 1;
            continue;
        };
        let corners = corner_light(&chunk, &Gains::default()).len() as u32;
        assert!(
            chunk.opaque_quads().iter().all(|q| q.first_corner() + q.corner_count() <= corners)
        );
        assert_eq!(chunk.voxels().len(), CHUNK_VOLUME);
        let only = |key| (key == ChunkKey::default()).then_some(&chunk);
        assert!(ambient_at(&baked.world, &Gains::default(), [30.0, 4.0, 1.0], only).is_some());
    }
    assert!(refused > 300);
}

#[test]
fn a_damaged_world_is_refused_or_stays_in_range() {
    let world = small().world;
    let read = |bytes| World::from_blob(&Blob::parse(bytes)?);
    let bytes = BlobWriter::new().finish(&world).unwrap();
    assert_eq!(read(bytes.clone()).unwrap(), world);
    for world in damaged(&bytes, 0..bytes.len()).flat_map(read) {
        let emitted = world.materials.iter().flat_map(|m| Gains::default().emit(m));
        assert!(emitted.into_iter().all(f32::is_finite));
        let origins = world.chunks.iter().flat_map(|entry| entry.key.origin());
        assert!(origins.into_iter().all(|c| c.abs() < 1 << 21));
    }
}

#[test]
fn an_empty_world_has_no_chunks_and_a_vast_one_is_refused() {
    let empty = bake(&day(), &boxes(&[([0; 3], [4; 3], AIR)]));
    assert_eq!((empty.chunks.len(), empty.world.max), (0, [0; 3]));
    let vast = boxes(&[([0; 3], [1; 3], ROCK), ([5000; 3], [5001; 3], ROCK)]);
    let refused = day().run_grid(&vast, &mut Threads(1));
    assert!(matches!(refused, Err(BakeError::TooLarge(_))));
}
