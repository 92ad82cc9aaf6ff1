//! Baked light, which format 1 lacks, and the lookups in whatever is accepted as that.

use lodestone_runtime::{
    Bytes,
    formats::{
        Aabb, AssetId, Blob, FormatError, Trs,
        bake::{
            AmbientCubes, Bake, Cube, CubeBlend, Gains, Layer, LightGroup, Lightmap, Page,
            Rectangle, ReflectionProbe,
        },
        chunk::{ByGroup, Rgb9e5},
        scene::LastingId,
    },
};

fn lightmap() -> Lightmap {
    let (mesh, whole) = (AssetId::of("floor"), Rectangle { origin: [0.0; 2], size: [8.0; 2] });
    Lightmap {
        mesh,
        lightmapped: mesh,
        object: LastingId::named("floor"),
        node: 0,
        instance: 0,
        transform: Trs::IDENTITY.matrix().map(|[x, y, z, _]| [x, y, z]),
        page: 0,
        front: whole,
        back: whole,
    }
}

pub(crate) fn blob() -> Vec<u8> {
    let (mut bake, room) = (Bake::default(), Aabb::around([[0.0; 3], [4.0; 3]]));
    let page = bake.pages.push_mut(Page::new([48, 32]));
    let lit = Page::mask((0..page.texels()).map(|texel| texel % 3 > 0));
    page.layers.push(Layer { group: LightGroup::SKY, scale: 1.0, stops: 8.0, lit });
    page.light = Some(AssetId::of("page"));
    let (position, fade) = ([2.0; 3], [[0.5; 3]; 2]);
    bake.probes.push(ReflectionProbe {
        position,
        room,
        reach: room,
        fade,
        page: 0,
        origin: [0; 2],
        size: 32,
    });
    bake.lightmaps.push(lightmap());
    let cubes = Vec::from_iter((0..9).map(|x| Cube {
        position: [x as f32; 3],
        reach: 2.0,
        sun: [255; 4],
        walls: 0,
    }));
    let light = ByGroup::from_iter([(LightGroup::SUN, vec![[Rgb9e5::new([1.0; 3]); 6]; 9])]);
    bake.cubes =
        AmbientCubes::new(&cubes, &[Cube::measure_walls(2.0, |_| Some(1.0))], &light).unwrap();
    bake.to_blob().unwrap()
}

pub(crate) fn read(bytes: Bytes) -> Result<(), FormatError> {
    let (bake, wanted) = (Bake::from_blob(&Blob::parse(bytes)?)?, lightmap());
    let found = bake.lightmaps_at(wanted.mesh, &wanted.transform);
    assert!(found.iter().all(|lightmap| (lightmap.page as usize) < bake.pages.len()));
    let gains = Gains::default();
    for cube in bake.cubes.cubes().iter().take(16) {
        let mut blend = CubeBlend::new(cube.position.map(|at| at + 0.3), &gains);
        blend.add(&bake.cubes);
        assert!(blend.finish().is_none_or(|light| (0.0..=1.0).contains(&light.coverage)));
    }
    Ok(())
}
