//! All that is particular to Bevy 0.19: the names that its releases change, its limits, and what
//! works around its gaps.

use std::any::TypeId;

use bevy::{
    asset::{
        AssetLoader, AssetPath, LoadContext,
        meta::{AssetAction, AssetMeta, AssetMetaDyn, Settings},
    },
    camera::{Exposure, visibility::NoAutoAabb},
    image::{CompressedImageFormatSupport, CompressedImageFormats},
    pbr::{MAX_JOINTS, skins_use_uniform_buffers},
    prelude::*,
    render::{
        Render, RenderApp, RenderStartup, RenderSystems,
        render_asset::{ExtractedAssets, RenderAssets, prepare_assets},
        render_resource::{TexelCopyTextureInfo, WgpuFeatures},
        renderer::{RenderDevice, RenderQueue},
        texture::GpuImage,
    },
    shader::Source,
};

use crate::upload::{self, MipLayout, Uploads};

/// A tree of entities that can be spawned, the component that spawns it, and what tells of its instances.
pub(crate) use bevy::world_serialization::{
    WorldAsset as SceneAsset, WorldAssetRoot as SceneRoot, WorldInstance as SceneInstance,
    WorldInstanceReady as SceneReady, WorldInstanceSpawner as SceneSpawner,
};

/// The label of the GPU textures that this crate makes.
pub(crate) const TEXTURE_LABEL: &str = "lodestone";

/// What the renderer's device can do. With no renderer there is no limit.
pub(crate) struct Device {
    pub formats: CompressedImageFormats,
    pub features: WgpuFeatures,
    pub max_texture_size: u32,
    pub max_layers: u32,
    pub max_joints: usize,
}

impl Device {
    pub fn of(world: &World) -> Self {
        let formats = world.get_resource::<CompressedImageFormatSupport>();
        let device = world.get_resource::<RenderDevice>();
        let limits = device.map(RenderDevice::limits);
        let has_few_joints = limits.as_ref().is_some_and(skins_use_uniform_buffers);
        Self {
            formats: formats.map_or(CompressedImageFormats::NONE, |support| support.0),
            features: device.map_or(WgpuFeatures::all(), RenderDevice::features),
            max_texture_size: limits.as_ref().map_or(u32::MAX, |of| of.max_texture_dimension_2d),
            max_layers: limits.map_or(u32::MAX, |of| of.max_texture_array_layers),
            max_joints: if has_few_joints { MAX_JOINTS } else { usize::MAX },
        }
    }
}

/// What Lodestone's lights are multiplied by, so that a camera at Bevy's default exposure sees them
/// as Lodestone's renderer does at an exposure of 1. Bevy does not expose emitted light.
pub(crate) fn light_scale() -> f32 {
    1.0 / Exposure::default().exposure()
}

/// A `.meta` file that hands an asset to the loader `L`.
pub(crate) fn meta_naming<L: AssetLoader>() -> Vec<u8> {
    let action = AssetAction::Load { loader: L::type_path().into(), settings: default() };
    AssetMetaDyn::serialize(&AssetMeta::<L, ()>::new(action))
}

pub(crate) fn load_with_settings<A: Asset, S: Settings + Clone>(
    cx: &mut LoadContext<'_>,
    path: AssetPath<'static>,
    settings: S,
) -> Handle<A> {
    cx.load_builder().with_settings(move |unset: &mut S| *unset = settings.clone()).load(path)
}

pub(crate) fn load_erased(
    cx: &mut LoadContext<'_>,
    asset_type: TypeId,
    path: AssetPath<'static>,
) -> UntypedHandle {
    cx.load_builder().load_erased(asset_type, path)
}

pub(crate) fn register(app: &mut App) {
    // Bevy leaves this out, and then cannot spawn a scene that has the component.
    app.register_type::<NoAutoAabb>().register_type_data::<NoAutoAabb, ReflectComponent>();
    app.add_systems(PreUpdate, mend_lightmap_shader.run_if(resource_exists::<Assets<Shader>>));
    let uploads = app.world().resource::<Uploads>().clone();
    if let Some(render) = app.get_sub_app_mut(RenderApp) {
        let systems = (rewrite_coarse_mips, upload::hand_over).chain();
        let systems =
            systems.before(prepare_assets::<GpuImage>).in_set(RenderSystems::PrepareAssets);
        render.insert_resource(uploads).add_systems(Render, systems);
        render
            .add_systems(RenderStartup, |world: &World| world.resource::<Uploads>().connect(world));
    }
}

/// On a device without binding arrays, Bevy's shader for a lightmap under an environment takes an integer
/// for a `bool`. It does not compile, and such meshes are not drawn.
fn mend_lightmap_shader(
    mut events: MessageReader<AssetEvent<Shader>>,
    mut shaders: ResMut<Assets<Shader>>,
) {
    const FLAG: &str = "light_probes.view_environment_map_affects_lightmapped_mesh_diffuse";
    for event in events.read() {
        let AssetEvent::Added { id } = *event else { continue };
        let Some(Source::Wgsl(text)) = shaders.get(id).map(|shader| &shader.source) else {
            continue;
        };
        let Some((before, after)) = text.split_once(&format!("{FLAG};")) else { continue };
        let mended = Source::Wgsl(format!("{before}{FLAG} != 0u;{after}").into());
        if let Some(mut shader) = shaders.get_mut(id) {
            shader.source = mended;
        }
    }
}

/// When an image is reloaded at the same size, Bevy keeps its texture and writes only mip 0 again.
fn rewrite_coarse_mips(
    extracted: Res<ExtractedAssets<GpuImage>>,
    uploaded: Res<RenderAssets<GpuImage>>,
    queue: Res<RenderQueue>,
) {
    for (id, image) in &extracted.extracted {
        let descriptor = &image.texture_descriptor;
        let kept = uploaded.get(*id).filter(|old| old.texture_descriptor == *descriptor);
        let kept = kept.filter(|_| descriptor.label == Some(TEXTURE_LABEL));
        let Some((kept, data)) = kept.zip(image.data.as_ref()) else { continue };
        let mut offset = 0;
        for mip in MipLayout::all(image) {
            if let Some(texels) = data.get(offset..offset + mip.len()).filter(|_| mip.level > 0) {
                let place =
                    TexelCopyTextureInfo { mip_level: mip.level, ..kept.texture.as_image_copy() };
                queue.write_texture(place, texels, mip.at(0), mip.size);
            }
            offset += mip.len();
        }
    }
}
