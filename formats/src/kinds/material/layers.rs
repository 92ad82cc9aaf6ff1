//! What a material has beyond the metal-rough model: glass, coats, sheen and the like.
//!
//! The fields mean what they do in glTF's `KHR_materials_` extensions, and have the same defaults.

use std::slice::from_mut;

use rkyv::{Archive, Deserialize, Serialize};

use super::{Material, TextureRef};
use crate::{Blob, FormatError, Section, error::ensure};

/// A material's optional layers. Get them with [`Layers::from_blob`]. The default changes nothing.
///
/// Colours are linear, and each factor multiplies its map. Each map is a streamed dependency, so a
/// renderer that does not draw it never loads it.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Layers {
    /// The index of refraction: 1 or more, or 0 for a dielectric that reflects everything.
    pub ior: f32,
    /// The strength of a dielectric's reflection, 0 to 1.
    pub specular: f32,
    /// The tint of that reflection, seen head on.
    pub specular_color: [f32; 3],
    /// The share of the light that passes through the surface in place of being diffused, 0 to 1.
    pub transmission: f32,
    /// The share that is scattered out of the back of the surface, 0 to 1.
    pub diffuse_transmission: f32,
    /// The tint of that light.
    pub diffuse_transmission_color: [f32; 3],
    /// The depth of the volume behind the surface, in its mesh's units. At 0 it is a thin wall.
    pub thickness: f32,
    /// The metres of that volume after which white light has the attenuation colour. It may be infinite.
    pub attenuation_distance: f32,
    /// What is left of white light at that distance.
    pub attenuation_color: [f32; 3],
    /// 20 over the Abbe number. At 0, all colours are refracted alike.
    pub dispersion: f32,
    /// The strength of a clear coat, 0 to 1.
    pub clearcoat: f32,
    /// Its perceptual roughness, 0 to 1.
    pub clearcoat_roughness: f32,
    /// Multiplies the x and y of the coat's normal map.
    pub clearcoat_normal_scale: f32,
    /// The colour of a cloth's sheen. Black is none.
    pub sheen_color: [f32; 3],
    /// Its perceptual roughness, 0 to 1.
    pub sheen_roughness: f32,
    /// How much rougher the surface is in one direction, 0 to 1.
    pub anisotropy: f32,
    /// That direction, in radians anticlockwise from the tangent.
    pub anisotropy_rotation: f32,
    /// The strength of a thin film, 0 to 1.
    pub iridescence: f32,
    /// The film's index of refraction.
    pub iridescence_ior: f32,
    /// The film's nanometres where its map is 0 and where it is 1. With no map it is the second.
    pub iridescence_thickness: [f32; 2],
    /// The maps that it has, each at most once.
    pub maps: Vec<(LayerMap, TextureRef)>,
}

impl Section for Layers {
    const TAG: [u8; 4] = *b"layr";
}

/// What a layer's texture is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LayerMap {
    /// In A.
    Specular,
    /// In RGB.
    SpecularColor,
    /// In R.
    Transmission,
    /// In A.
    DiffuseTransmission,
    /// In RGB.
    DiffuseTransmissionColor,
    /// In G.
    Thickness,
    /// In R.
    Clearcoat,
    /// In G.
    ClearcoatRoughness,
    /// A tangent-space normal.
    ClearcoatNormal,
    /// In RGB.
    SheenColor,
    /// In A.
    SheenRoughness,
    /// A direction in tangent space in R and G, and a strength in B.
    Anisotropy,
    /// In R.
    Iridescence,
    /// In G.
    IridescenceThickness,
}

impl LayerMap {
    /// Every map.
    pub const ALL: [Self; 14] = [
        Self::Specular,
        Self::SpecularColor,
        Self::Transmission,
        Self::DiffuseTransmission,
        Self::DiffuseTransmissionColor,
        Self::Thickness,
        Self::Clearcoat,
        Self::ClearcoatRoughness,
        Self::ClearcoatNormal,
        Self::SheenColor,
        Self::SheenRoughness,
        Self::Anisotropy,
        Self::Iridescence,
        Self::IridescenceThickness,
    ];

    /// The glTF extension that has it, and its key there.
    pub fn gltf_name(self) -> (&'static str, &'static str) {
        match self {
            Self::Specular => (SPECULAR, "specularTexture"),
            Self::SpecularColor => (SPECULAR, "specularColorTexture"),
            Self::Transmission => (TRANSMISSION, "transmissionTexture"),
            Self::DiffuseTransmission => (DIFFUSE, "diffuseTransmissionTexture"),
            Self::DiffuseTransmissionColor => (DIFFUSE, "diffuseTransmissionColorTexture"),
            Self::Thickness => (VOLUME, "thicknessTexture"),
            Self::Clearcoat => (CLEARCOAT, "clearcoatTexture"),
            Self::ClearcoatRoughness => (CLEARCOAT, "clearcoatRoughnessTexture"),
            Self::ClearcoatNormal => (CLEARCOAT, "clearcoatNormalTexture"),
            Self::SheenColor => (SHEEN, "sheenColorTexture"),
            Self::SheenRoughness => (SHEEN, "sheenRoughnessTexture"),
            Self::Anisotropy => (ANISOTROPY, "anisotropyTexture"),
            Self::Iridescence => (IRIDESCENCE, "iridescenceTexture"),
            Self::IridescenceThickness => (IRIDESCENCE, "iridescenceThicknessTexture"),
        }
    }
}

const ANISOTROPY: &str = "KHR_materials_anisotropy";
const CLEARCOAT: &str = "KHR_materials_clearcoat";
const DIFFUSE: &str = "KHR_materials_diffuse_transmission";
const DISPERSION: &str = "KHR_materials_dispersion";
const IOR: &str = "KHR_materials_ior";
const IRIDESCENCE: &str = "KHR_materials_iridescence";
const SHEEN: &str = "KHR_materials_sheen";
const SPECULAR: &str = "KHR_materials_specular";
const TRANSMISSION: &str = "KHR_materials_transmission";
const VOLUME: &str = "KHR_materials_volume";

/// One of the factors of [`Layers`], as glTF names it.
#[derive(Debug)]
#[non_exhaustive]
pub struct LayerFactor<'a> {
    /// The extension that has it.
    pub extension: &'static str,
    /// Its key in that extension.
    pub key: &'static str,
    /// One number, or a colour's three.
    pub values: &'a mut [f32],
    /// The least and the greatest that each may be.
    pub range: [f32; 2],
}

impl Layers {
    /// The layers of a material's blob, checked. They are the default if it has none.
    pub fn from_blob(blob: &Blob<Material>) -> Result<Self, FormatError> {
        let mut layers = blob.section::<Self>()?.unwrap_or_default();
        let is_in_range = |LayerFactor { values, range: [least, most], .. }| {
            values.iter().all(|value| (least..=most).contains(value))
        };
        ensure(
            layers.factors().into_iter().all(is_in_range)
                && layers.clearcoat_normal_scale.is_finite()
                && layers.maps.iter().all(|(_, texture)| texture.is_valid()),
            "a material's layer is invalid",
        )?;
        Ok(layers)
    }

    /// The texture that serves as `map`.
    pub fn map(&self, map: LayerMap) -> Option<&TextureRef> {
        self.maps.iter().find(|(own, _)| *own == map).map(|(_, texture)| texture)
    }

    /// Every factor but the scale of the coat's normal map, which glTF keeps with that map.
    pub fn factors(&mut self) -> [LayerFactor<'_>; 20] {
        let (share, positive, any) = ([0.0, 1.0], [0.0, f32::MAX], [f32::MIN, f32::MAX]);
        let distance = [f32::MIN_POSITIVE, f32::INFINITY];
        let [thinnest, thickest] = &mut self.iridescence_thickness;
        let factors: [(_, _, &mut [f32], _); 20] = [
            (IOR, "ior", from_mut(&mut self.ior), positive),
            (SPECULAR, "specularFactor", from_mut(&mut self.specular), share),
            (SPECULAR, "specularColorFactor", &mut self.specular_color, positive),
            (TRANSMISSION, "transmissionFactor", from_mut(&mut self.transmission), share),
            (DIFFUSE, "diffuseTransmissionFactor", from_mut(&mut self.diffuse_transmission), share),
            (
                DIFFUSE,
                "diffuseTransmissionColorFactor",
                &mut self.diffuse_transmission_color,
                share,
            ),
            (VOLUME, "thicknessFactor", from_mut(&mut self.thickness), positive),
            (VOLUME, "attenuationDistance", from_mut(&mut self.attenuation_distance), distance),
            (VOLUME, "attenuationColor", &mut self.attenuation_color, share),
            (DISPERSION, "dispersion", from_mut(&mut self.dispersion), positive),
            (CLEARCOAT, "clearcoatFactor", from_mut(&mut self.clearcoat), share),
            (CLEARCOAT, "clearcoatRoughnessFactor", from_mut(&mut self.clearcoat_roughness), share),
            (SHEEN, "sheenColorFactor", &mut self.sheen_color, share),
            (SHEEN, "sheenRoughnessFactor", from_mut(&mut self.sheen_roughness), share),
            (ANISOTROPY, "anisotropyStrength", from_mut(&mut self.anisotropy), share),
            (ANISOTROPY, "anisotropyRotation", from_mut(&mut self.anisotropy_rotation), any),
            (IRIDESCENCE, "iridescenceFactor", from_mut(&mut self.iridescence), share),
            (IRIDESCENCE, "iridescenceIor", from_mut(&mut self.iridescence_ior), [1.0, f32::MAX]),
            (IRIDESCENCE, "iridescenceThicknessMinimum", from_mut(thinnest), positive),
            (IRIDESCENCE, "iridescenceThicknessMaximum", from_mut(thickest), positive),
        ];
        factors.map(|(extension, key, values, range)| LayerFactor { extension, key, values, range })
    }

    /// The extension, the key and the values of each factor that is not at its default.
    pub fn changed_factors(&self) -> Vec<(&'static str, &'static str, Vec<f32>)> {
        let (mut own, mut plain) = (self.clone(), Self::default());
        let pairs = own.factors().into_iter().zip(plain.factors());
        let changed = pairs.filter(|(own, plain)| own.values != plain.values);
        changed.map(|(own, _)| (own.extension, own.key, own.values.to_vec())).collect()
    }
}

impl Default for Layers {
    fn default() -> Self {
        Self {
            ior: 1.5,
            specular: 1.0,
            specular_color: [1.0; 3],
            transmission: 0.0,
            diffuse_transmission: 0.0,
            diffuse_transmission_color: [1.0; 3],
            thickness: 0.0,
            attenuation_distance: f32::INFINITY,
            attenuation_color: [1.0; 3],
            dispersion: 0.0,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            clearcoat_normal_scale: 1.0,
            sheen_color: [0.0; 3],
            sheen_roughness: 0.0,
            anisotropy: 0.0,
            anisotropy_rotation: 0.0,
            iridescence: 0.0,
            iridescence_ior: 1.3,
            iridescence_thickness: [100.0, 400.0],
            maps: Vec::new(),
        }
    }
}
