//! Textures and meshes that a game makes, alters and saves.

use std::time::Duration;

use lodestone_runtime::{
    Assets, Change, ErrorKind, Kind, Material, Mesh, Model, Texture,
    editing::{Alterations, Editable, EditableMesh, EditableTexture},
    formats::{
        Blob, material,
        texture::{self, Role},
    },
    glam::{Vec2, Vec3, Vec4},
};

use crate::fixture::{eventually, serial};

const RED: [u8; 4] = [255, 0, 0, 255];
const GREEN: [u8; 4] = [0, 255, 0, 255];

fn stored(platform: &str) -> Assets {
    let root = env!("CARGO_MANIFEST_DIR");
    serial().open(format!("{root}/../tests/format-1/assets-built/{platform}")).unwrap()
}

fn first_texel(texture: &Texture) -> [u8; 4] {
    texture.read_mip(0).unwrap()[..4].try_into().unwrap()
}

fn last_mip(texture: &EditableTexture) -> Vec<u8> {
    let blob = Blob::parse(texture.to_blob().unwrap()).unwrap();
    let mips = texture::Texture::from_blob(&blob).unwrap().mips;
    blob.slice(*mips.last().unwrap()).unwrap().into()
}

fn triangle() -> EditableMesh {
    EditableMesh::new(vec![Vec3::ZERO, Vec3::X, Vec3::Y], vec![[0, 1, 2]])
}

#[test]
fn cooked_textures_open_as_their_sources_on_every_platform() {
    for (platform, name) in ["desktop", "mobile"].into_iter().flat_map(|platform| {
        ["orange.png", "flat_n.png", "half_mask.png"].map(|name| (platform, name))
    }) {
        let path = format!("{}/../tests/format-1/assets-src/{name}", env!("CARGO_MANIFEST_DIR"));
        let source = image::open(path).unwrap().into_rgba8();
        let edited: EditableTexture = stored(platform).edit(name).unwrap();
        let [width, height] = edited.size();
        let middle = edited.get([width / 2, height / 2]).unwrap();
        let expected = source.get_pixel(source.width() / 2, source.height() / 2).0;
        let is_close =
            middle.iter().zip(expected).all(|(found, wanted)| found.abs_diff(wanted) <= 3);
        assert!(is_close, "{platform}, {name}: {middle:?} for {expected:?}");
    }
}

#[test]
fn an_altered_atlas_keeps_its_sprites() {
    let (assets, name) = (stored("desktop"), "icons.texture.toml");
    let before = assets.load::<Texture>(name).wait().unwrap().descriptor().clone();
    let atlas = assets.alter(name, &assets.edit::<EditableTexture>(name).unwrap()).unwrap();
    assets.settle();
    let after = atlas.get().unwrap().descriptor().clone();
    assert!(!before.sprites.is_empty());
    assert_eq!((after.mip_count(), after.sprites), (before.mip_count(), before.sprites));
}

#[test]
fn mips_average_light_and_not_levels_and_leave_out_no_texel() {
    // Half of the light is level 188 in sRGB, and a third is 156.
    let stripes = |width| {
        EditableTexture::from_fn(
            [width, 1],
            |[x, _]| if x + 1 == width { [255; 4] } else { [0, 0, 0, 255] },
        )
    };
    assert_eq!(last_mip(&stripes(2)), [188, 188, 188, 255]);
    assert_eq!(last_mip(&stripes(3)), [156, 156, 156, 255]);
    assert_eq!(last_mip(&stripes(3).with_role(Role::Data)), [85, 85, 85, 255]);

    let mut edge = EditableTexture::new([2, 1], [0, 255, 0, 0]);
    edge.set([0, 0], RED);
    edge.set([2, 0], GREEN);
    assert_eq!(last_mip(&edge), [255, 0, 0, 128]);
    assert_eq!(last_mip(&edge.without_mips()), [RED, [255, 0, 0, 0]].concat());
}

#[test]
fn an_alteration_outlives_its_handles_and_newer_builds_until_it_is_reverted() {
    let assets = stored("desktop");
    let cooked = assets.load::<Texture>("orange.png");
    let original = first_texel(&cooked.wait().unwrap());
    assert!(!cooked.is_altered());
    assets.update();

    assert_eq!(assets.alter("orange.png", &EditableTexture::new([4, 4], RED)).unwrap(), cooked);
    assets.settle();
    assert!(assets.update().iter().any(|event| matches!(event.change, Change::Reloaded)));
    assert!(cooked.is_altered());
    assert_eq!(first_texel(&cooked.get().unwrap()), RED);

    drop(cooked);
    assets.unload_unused();
    assert!(assets.find::<Texture>("orange.png").is_none());
    let root = env!("CARGO_MANIFEST_DIR");
    let same = format!("{root}/../tests/format-1/assets-built/desktop");
    assets.mount(lodestone_runtime::source::Folder::new(same)).unwrap();
    let again = assets.load::<Texture>("orange.png");
    assert_eq!(first_texel(&again.wait().unwrap()), RED);

    assert!(assets.revert("orange.png") && !assets.revert("orange.png"));
    assets.settle();
    assert!(!again.is_altered());
    assert_eq!(first_texel(&again.get().unwrap()), original);
}

#[test]
fn a_second_save_holds_the_first_run_too() {
    let first = stored("desktop");
    first.alter("orange.png", &EditableTexture::new([3, 5], RED)).unwrap();
    let saved = first.alterations().to_bytes();

    // The save is mounted while the asset is loading, and on another platform.
    let second = stored("mobile");
    let orange = second.load::<Texture>("orange.png");
    second.mount_alterations(&Alterations::from_bytes(&saved).unwrap());
    second.alter("made/spike", &triangle()).unwrap();
    second.settle();
    assert_eq!(first_texel(&orange.get().unwrap()), RED);

    let third = stored("desktop");
    third.mount_alterations(&Alterations::from_bytes(&second.alterations().to_bytes()).unwrap());
    assert_eq!(first_texel(&third.load::<Texture>("orange.png").wait().unwrap()), RED);
    let listed = third.list("made", Some(Kind::MESH)).unwrap();
    assert_eq!(listed.iter().map(|info| &*info.name).collect::<Vec<_>>(), ["made/spike"]);
    assert_eq!(third.load::<Mesh>("made/spike").wait().unwrap().descriptor().vertex_count, 3);
    assert!(Alterations::from_bytes(&saved[..saved.len() - 1]).is_err());
}

#[test]
fn painting_in_every_frame_shows_while_it_goes_on_and_loses_no_stroke() {
    let assets = Assets::builder().without_workers(Duration::ZERO).build();
    let canvas = assets.alter("canvas", &EditableTexture::new([16, 1], GREEN)).unwrap();
    let strokes = || {
        let texels = canvas.get().map(|texture| texture.read_mip(0).unwrap()).unwrap_or_default();
        texels.chunks(4).filter(|texel| **texel == RED).count()
    };
    for x in 0..16 {
        let mut painted: EditableTexture = assets.edit("canvas").unwrap();
        painted.set([x, 0], RED);
        assets.alter("canvas", &painted).unwrap();
        // Each load takes longer than a frame.
        if x % 3 == 0 {
            while assets.step() {}
        }
        assets.update();
    }
    assert!(strokes() >= 12, "{}", strokes());
    assets.settle();
    assert_eq!(strokes(), 16);
}

#[test]
fn a_cooked_mesh_comes_back_as_it_was_opened() {
    for platform in ["desktop", "mobile"] {
        let assets = stored(platform);
        let flag = assets.load::<Model>("flag.gltf").wait().unwrap();
        let handle = flag.parts().next().unwrap().mesh.clone();
        let cooked = handle.get().unwrap().descriptor().clone();
        let mut mesh: EditableMesh = assets.edit(handle.name()).unwrap();
        assert_eq!(mesh.positions.len(), cooked.vertex_count as usize);
        assert_eq!(mesh.submeshes.concat().len() as u32 * 3, cooked.lods[0].index_count);

        mesh.positions.iter_mut().for_each(|position| position.y += 2.0);
        assets.alter(handle.name(), &mesh).unwrap();
        assets.settle();
        let altered = handle.get().unwrap().descriptor().clone();
        assert!((altered.bounds.max[1] - cooked.bounds.max[1] - 2.0).abs() < 1e-3);
        assert_eq!(altered.morph_targets, cooked.morph_targets);
        assert_eq!(altered.joint_bounds.len(), cooked.joint_bounds.len());
        let again: EditableMesh = assets.edit(handle.name()).unwrap();
        assert_eq!((again.positions, again.uvs), (mesh.positions, mesh.uvs));
        assert_eq!((again.submeshes, again.skin), (mesh.submeshes, mesh.skin));
    }
}

#[test]
fn every_attribute_is_stored_and_large_meshes_keep_their_indices() {
    let count = 70_000;
    let mut mesh = EditableMesh::new((0..count).map(|n| Vec3::X * n as f32).collect(), vec![]);
    mesh.submeshes = vec![vec![[0, 1, 2]], vec![[69_999, 65_536, 3]]];
    mesh.uvs[1] = vec![Vec2::new(-7.25, 300.5); count];
    mesh.colors = vec![Vec4::new(1.0, 0.2, 0.0, 1.0); count];
    mesh.skin = vec![[(2, 3.0), (5, 1.0), (0, 0.0), (0, 0.0)]; count];
    let again = EditableMesh::from_blob(mesh.to_blob().unwrap().into()).unwrap();
    assert_eq!((&again.submeshes, &again.uvs[1]), (&mesh.submeshes, &mesh.uvs[1]));
    assert!(again.colors[9].abs_diff_eq(mesh.colors[9], 1e-4));
    let [(2, most), (5, rest), ..] = again.skin[9] else { panic!("{:?}", again.skin[9]) };
    assert!((most - 0.75).abs() < 1e-4 && (rest - 0.25).abs() < 1e-4);
}

#[test]
fn new_normals_keep_hard_edges_hard_and_seams_smooth() {
    // A floor and a wall that meet along Z, and share no vertex.
    let positions = vec![Vec3::ZERO, Vec3::Z, Vec3::X, Vec3::ZERO, Vec3::Y, Vec3::Z];
    let mut corner = EditableMesh::new(positions, vec![[0, 1, 2], [3, 4, 5]]);
    corner.update_normals();
    corner.update_normals();
    assert_eq!(corner.normals, [[Vec3::Y; 3], [Vec3::X; 3]].concat());

    corner.normals = vec![Vec3::Z; 6];
    corner.update_normals();
    let between = (Vec3::X + Vec3::Y).normalize();
    assert!([0, 1, 3, 5].iter().all(|&vertex| corner.normals[vertex].abs_diff_eq(between, 1e-3)));
}

#[test]
fn a_model_of_a_made_mesh_keeps_its_parts_and_follows_them() {
    let assets = stored("desktop");
    let mut paint = material::Material::default();
    let orange = lodestone_runtime::AssetId::of("orange.png");
    paint.textures[0] = Some(material::TextureRef::new(orange));
    let paint = assets.make_material("paint", &paint).unwrap();
    let model = assets.make("spike", &triangle()).unwrap().with_material(&paint);
    drop(paint);
    assert_eq!(model.wait().unwrap().descriptor().bounds.max, [1.0, 1.0, 0.0]);
    assets.unload_unused();
    assert!(assets.find::<Material>("paint").is_some());

    let mut taller = triangle();
    taller.positions[2].y = 4.0;
    assets.make("spike", &taller).unwrap();
    eventually(|| {
        assets.update();
        model.get().unwrap().descriptor().bounds.max == [1.0, 4.0, 0.0]
    });
    assert!(assets.alterations().is_empty());
}

#[test]
fn a_mistake_names_the_asset_and_changes_nothing() {
    let assets = stored("desktop");
    let refusal = |change: fn(&mut EditableMesh)| {
        let mut mesh = triangle();
        change(&mut mesh);
        assets.alter("spike", &mesh).unwrap_err().to_string()
    };
    assert!(
        refusal(|mesh| mesh.submeshes[0][0][1] = 3).starts_with("spike: a triangle has vertex 3")
    );
    assert!(refusal(|mesh| mesh.colors.push(Vec4::ONE)).contains("`colors` has 1 values for 3"));
    assert!(refusal(|mesh| mesh.positions[1].x = f32::NAN).contains("vertex 1 is not finite"));
    assert!(refusal(|mesh| mesh.submeshes.clear()).contains("no triangle"));
    assert_eq!(assets.alter("orange.png", &triangle()).unwrap_err().kind(), ErrorKind::WrongType);
    assert_eq!(assets.edit::<EditableMesh>("orange.png").unwrap_err().kind(), ErrorKind::WrongType);
    assert_eq!(assets.edit::<EditableMesh>("nothing").unwrap_err().kind(), ErrorKind::NotFound);
    let cube = assets.edit::<EditableTexture>("sky.texture.toml").unwrap_err().to_string();
    assert!(cube.starts_with("sky.texture.toml: only a flat texture"), "{cube}");
    let empty = assets.alter("empty", &EditableTexture::new([0, 4], RED)).unwrap_err();
    assert!(empty.to_string().contains("0×4"));
    assert!(assets.alter("huge", &EditableTexture::new([1 << 20; 2], RED)).is_err());
    assert!(assets.alterations().is_empty());
}
