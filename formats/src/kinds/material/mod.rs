//! Materials: glTF's metal-rough model, with an optional shader of their own.

mod layers;

use rkyv::{Archive, Deserialize, Serialize};

pub use self::layers::{LayerFactor, LayerMap, Layers};
pub use crate::texture::{Filter, Wrap};
use crate::{AssetId, Blob, Descriptor, FormatError, Kind, error::ensure, kinds::space::finite};

/// A material's descriptor; it has no payload. Get one with [`Material::from_blob`].
///
/// Colours are linear, and each factor multiplies its texture. Every texture, and the shader, is a
/// needed dependency. Glass, coats and the like are in its [`Layers`].
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Material {
    /// Albedo and alpha. It also multiplies the vertex colour.
    pub base_color: [f32; 4],
    /// 0 to 1.
    pub metallic: f32,
    /// Perceptual roughness, 0 to 1.
    pub roughness: f32,
    /// Emitted radiance, strength included, so it can exceed 1.
    pub emissive: [f32; 3],
    /// Multiplies the normal map's x and y.
    pub normal_scale: f32,
    /// How much of the occlusion map applies, 0 to 1.
    pub occlusion_strength: f32,
    /// What alpha does.
    pub alpha: Alpha,
    /// Whether back faces are drawn, with their normals reversed.
    pub double_sided: bool,
    /// Whether the base colour is shown as it is.
    pub unlit: bool,
    /// The texture in each [`Slot`], in the order of [`Slot::ALL`].
    pub textures: [Option<TextureRef>; 5],
    /// A shader that takes the place of the standard surface.
    pub shader: Option<CustomShader>,
    /// The source's custom data as JSON, or nothing.
    pub extras: String,
}

impl Descriptor for Material {
    const KIND: Kind = Kind::MATERIAL;
    const VERSION: u32 = 1;
}

/// What a texture is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Slot {
    /// Albedo in RGB and alpha in A.
    BaseColor,
    /// Roughness in G and metalness in B.
    MetallicRoughness,
    /// A tangent-space normal, with y up as in glTF.
    Normal,
    /// Ambient occlusion in R.
    Occlusion,
    /// Emitted colour in RGB.
    Emissive,
}

impl Slot {
    /// Every slot, in the order of [`Material::textures`].
    pub const ALL: [Self; 5] =
        [Self::BaseColor, Self::MetallicRoughness, Self::Normal, Self::Occlusion, Self::Emissive];
}

/// What a material's alpha does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Alpha {
    /// Alpha is ignored.
    #[default]
    Opaque,
    /// The surface is cut out where alpha is below this value.
    Mask(f32),
    /// The surface is blended over what lies behind it.
    Blend,
}

impl Alpha {
    /// The alpha below which the surface is cut out, if it is a mask.
    pub fn cutoff(self) -> Option<f32> {
        match self {
            Self::Mask(cutoff) => Some(cutoff),
            Self::Opaque | Self::Blend => None,
        }
    }

    /// Its name in a material file: `opaque`, `mask` or `blend`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Opaque => "opaque",
            Self::Mask(_) => "mask",
            Self::Blend => "blend",
        }
    }
}

/// A texture, and how a material reads it.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TextureRef {
    /// The texture asset.
    pub texture: AssetId,
    /// The mesh's UV set: 0 or 1.
    pub uv_set: u8,
    /// Applied to the UV before the texture's own UV scale.
    pub transform: UvTransform,
    /// Wrapping and filtering.
    pub sampler: Sampler,
}

impl TextureRef {
    /// Reads `texture` at UV set 0, with no transform and the default sampler.
    pub fn new(texture: AssetId) -> Self {
        Self { texture, uv_set: 0, transform: UvTransform::default(), sampler: Sampler::default() }
    }

    fn is_valid(&self) -> bool {
        self.uv_set < 2 && finite(self.transform.rows().as_flattened())
    }
}

/// Scale, then rotation, then offset, as in glTF's `KHR_texture_transform`.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct UvTransform {
    /// Added last.
    pub offset: [f32; 2],
    /// In radians.
    pub rotation: f32,
    /// Applied first.
    pub scale: [f32; 2],
}

impl UvTransform {
    /// Two rows: the new u is the dot product of the first with (u, v, 1), and likewise v.
    pub fn rows(&self) -> [[f32; 3]; 2] {
        let (sin, cos) = self.rotation.sin_cos();
        [
            [cos * self.scale[0], sin * self.scale[1], self.offset[0]],
            [-sin * self.scale[0], cos * self.scale[1], self.offset[1]],
        ]
    }
}

impl Default for UvTransform {
    fn default() -> Self {
        Self { offset: [0.0; 2], rotation: 0.0, scale: [1.0; 2] }
    }
}

/// How a texture is wrapped and filtered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sampler {
    /// Along u and along v.
    pub wrap: [Wrap; 2],
    /// The filter where a texel covers more than a pixel.
    pub magnify: Filter,
    /// The filter where a texel covers less than a pixel.
    pub minify: Filter,
    /// The filter between mips. With `None`, only the finest mip is read.
    pub mip: Option<Filter>,
}

impl Sampler {
    /// A trilinear sampler that wraps like this along u and v.
    pub fn new(wrap: [Wrap; 2]) -> Self {
        Self { wrap, magnify: Filter::Linear, minify: Filter::Linear, mip: Some(Filter::Linear) }
    }
}

impl Default for Sampler {
    fn default() -> Self {
        Self::new([Wrap::Repeat; 2])
    }
}

/// A material's own shader and its inputs. Each list is sorted by name.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CustomShader {
    /// The cooked WGSL.
    pub shader: AssetId,
    /// Constants that are fixed when the shader is compiled, as names and WGSL literals.
    pub defines: Vec<(String, String)>,
    /// Uniform values, as names and one to four numbers.
    pub parameters: Vec<(String, Vec<f32>)>,
    /// Textures beyond the five slots, by name.
    pub textures: Vec<(String, TextureRef)>,
}

impl CustomShader {
    /// The shader with no inputs.
    pub fn new(shader: AssetId) -> Self {
        Self { shader, defines: Vec::new(), parameters: Vec::new(), textures: Vec::new() }
    }
}

impl Material {
    /// The descriptor of a blob, checked.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        let material = blob.deserialize()?;
        let factors = [
            material.metallic,
            material.roughness,
            material.normal_scale,
            material.occlusion_strength,
            material.alpha.cutoff().unwrap_or(0.0),
        ];
        ensure(
            finite(&material.base_color) && finite(&material.emissive) && finite(&factors),
            "a material's factors are not finite",
        )?;
        for texture in material.all_textures() {
            ensure(texture.is_valid(), "a material's texture has invalid coordinates")?;
        }
        for (_, value) in material.shader.iter().flat_map(|shader| &shader.parameters) {
            ensure(
                (1..=4).contains(&value.len()) && finite(value),
                "a shader parameter is invalid",
            )?;
        }
        Ok(material)
    }

    /// The texture in `slot`.
    pub fn texture(&self, slot: Slot) -> Option<&TextureRef> {
        self.textures[slot as usize].as_ref()
    }

    /// The textures of the slots, then those of the shader.
    pub fn all_textures(&self) -> impl Iterator<Item = &TextureRef> {
        let custom = self.shader.iter().flat_map(|shader| &shader.textures);
        let slots = self.textures.iter().flatten();
        slots.chain(custom.map(|(_, texture)| texture))
    }
}

impl Default for Material {
    /// Matte, white and opaque.
    fn default() -> Self {
        Self {
            base_color: [1.0; 4],
            metallic: 0.0,
            roughness: 1.0,
            emissive: [0.0; 3],
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            alpha: Alpha::Opaque,
            double_sided: false,
            unlit: false,
            textures: [None; 5],
            shader: None,
            extras: String::new(),
        }
    }
}
