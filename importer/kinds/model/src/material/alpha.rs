//! Decides between opaque, cut out and blended, and whether back faces show, from what maps hold.

use image::RgbaImage;
use lodestone_engine::{Content, Context, Job, Notes, Result, Sharing};
use lodestone_formats::material::{Alpha, Slot};
use lodestone_texture::{FEATURE_MISSING, decode_data, may_have_alpha, rgba8_len};
use serde::Serialize;

use super::{images::ImageResolver, on_meshes::SurfaceTraits};
use crate::source::material::{Origin, SourceMaterial};

/// What a map does to a surface.
#[derive(Clone, Copy, PartialEq)]
enum Transparency {
    None,
    /// Texels are opaque or clear, but for a thin soft edge around the holes.
    Holes,
    /// Every texel is clear, as in a file whose alpha channel was never used.
    Clear,
    Partial,
}

/// Which of a material's maps is asked, and why.
#[derive(Clone, Copy)]
enum AlphaQuestion {
    /// What does the opacity map do?
    Opacity,
    /// Does the colour map have holes, though nothing links it to opacity?
    HolesInColor,
    /// Does anything show through this blended material?
    NeedForBlending,
}

/// Sets the alpha mode and the sides of each material, unless its user has chosen them.
pub(super) fn infer<'a>(
    cx: &Context<'_>,
    resolver: &mut ImageResolver,
    materials: impl Iterator<Item = (&'a mut SourceMaterial, SurfaceTraits)>,
) -> Result<()> {
    // All probes start before any is waited for, so that a model's images decode side by side.
    let mut asked = Vec::new();
    for (material, surface) in materials {
        let mut probe = None;
        if let Some(question) = question(material, surface) {
            probe = AlphaProbeJob::new(cx, resolver, material, question)?.map(|job| {
                let pending = job.image.is_some().then(|| cx.spawn("reading alpha", job));
                (question, pending)
            });
        }
        asked.push((material, surface, probe));
    }
    for (material, surface, probe) in asked {
        if let Some((question, pending)) = probe {
            let found = match pending.map(|job| job.wait()).transpose()?.as_deref() {
                None | Some([0]) => Transparency::None,
                Some([1]) => Transparency::Holes,
                Some([2]) => Transparency::Clear,
                Some(_) => Transparency::Partial,
            };
            answer(material, question, found);
        }
        if material.origin.is_fbx_or_obj() && !material.sides_are_chosen {
            material.factors.double_sided |= shows_from_behind(material, surface);
        }
    }
    Ok(())
}

fn question(material: &SourceMaterial, surface: SurfaceTraits) -> Option<AlphaQuestion> {
    let factors = &material.factors;
    let is_solid = factors.base_color[3] >= 1.0 && !surface.has_vertex_alpha;
    match (material.origin, factors.alpha) {
        _ if material.alpha_is_chosen => None,
        _ if material.opacity.is_some() => Some(AlphaQuestion::Opacity),
        (Origin::FbxOrObj, Alpha::Opaque) => Some(AlphaQuestion::HolesInColor),
        (origin, Alpha::Blend) if origin.is_gltf() && is_solid => {
            Some(AlphaQuestion::NeedForBlending)
        }
        _ => None,
    }
}

fn answer(material: &mut SourceMaterial, question: AlphaQuestion, found: Transparency) {
    let (alpha, cut_out) = (material.factors.alpha, Alpha::Mask(0.5));
    material.factors.alpha = match (question, found) {
        // Exporters link a colour map to opacity whether or not it has any alpha.
        (AlphaQuestion::Opacity, Transparency::None) => {
            material.opacity = None;
            alpha
        }
        (AlphaQuestion::Opacity, Transparency::Holes | Transparency::Clear)
            if alpha == Alpha::Opaque =>
        {
            cut_out
        }
        (AlphaQuestion::Opacity, _) => Alpha::Blend,
        // Alpha of any other look is as likely to be gloss or a mask for tinting.
        (AlphaQuestion::HolesInColor, Transparency::Holes) => cut_out,
        // Blending writes no depth, so a solid model would show its far side.
        (AlphaQuestion::NeedForBlending, Transparency::None) => Alpha::Opaque,
        (AlphaQuestion::NeedForBlending, Transparency::Holes)
            if material.origin == Origin::GltfWithoutCutOuts =>
        {
            cut_out
        }
        _ => alpha,
    };
}

/// Leaves, hair and fences are single cards. Blender draws both sides of everything, and that
/// matters wherever a back face can be seen.
fn shows_from_behind(material: &SourceMaterial, surface: SurfaceTraits) -> bool {
    let alpha = material.factors.alpha;
    match material.origin {
        Origin::BlenderFbxOrObj => surface.is_open || alpha != Alpha::Opaque,
        _ => matches!(alpha, Alpha::Mask(_)),
    }
}

#[derive(Serialize)]
struct AlphaProbeJob {
    /// `None` if the header already shows that the answer is [`Transparency::None`].
    image: Option<Content>,
    /// Whether an image without alpha is opaque, rather than read as grey.
    alpha_only: bool,
}

impl AlphaProbeJob {
    /// `None` if the map is not an image file, in which case the material stays as it is.
    fn new(
        cx: &Context<'_>,
        resolver: &mut ImageResolver,
        material: &SourceMaterial,
        question: AlphaQuestion,
    ) -> Result<Option<Self>> {
        let color = &material.maps[Slot::BaseColor as usize];
        let (image, alpha_only) = if let AlphaQuestion::Opacity = question {
            let opacity = resolver.read_map(cx, &material.opacity)?;
            let color = resolver.read_map(cx, color)?;
            let [opacity, color] = [opacity, color].map(|read| read.map(|(_, image)| image));
            let is_own_alpha =
                opacity.as_ref().map(Content::hash) == color.as_ref().map(Content::hash);
            (opacity, is_own_alpha)
        } else {
            let resolved = resolver.find_map(cx, color)?;
            match resolved.map(|(_, resolved)| resolved.content(cx)).transpose() {
                Ok(image) => (image.flatten(), true),
                // The texture's own cook reports a file that cannot be read.
                Err(_) => return Ok(None),
            }
        };
        let image = image.filter(|image| !alpha_only || may_have_alpha(image));
        Ok(Some(Self { image, alpha_only }))
    }
}

impl Job for AlphaProbeJob {
    const NAME: &'static str = "opacity-probe";
    const VERSION: u32 = 2;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        self.image.as_deref().map_or(0, rgba8_len) * 2
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let found = match decode_data(self.image.as_deref().unwrap_or_default()) {
            Ok(image) if self.alpha_only => transparency(&image, 3),
            Ok(image) => transparency(&image, opacity_channel(&image)),
            // The colour map is cooked as a texture too, and that reports the fault.
            Err(error) if self.alpha_only && error.code() != FEATURE_MISSING => {
                Transparency::Partial
            }
            Err(error) => return Err(error),
        };
        Ok(vec![found as u8])
    }
}

fn transparency(image: &RgbaImage, channel: usize) -> Transparency {
    /// How many texels wide, on average, the soft edge of a hole may be.
    const EDGE_WIDTH: usize = 4;
    let (mut see_through, mut partial, mut edges) = (0usize, 0usize, 0usize);
    let mut above = vec![None; image.width() as usize];
    for row in image.rows() {
        let mut left = None;
        for (pixel, above) in row.zip(&mut above) {
            let value = pixel[channel];
            see_through += usize::from(value < 250);
            partial += usize::from((16..240).contains(&value));
            for neighbour in [&mut left, above] {
                edges += usize::from(neighbour.replace(value < 128) == Some(value >= 128));
            }
        }
    }
    let is_mostly_partial = partial * 2 >= image.pixels().len();
    if see_through == 0 {
        Transparency::None
    } else if partial == 0 && image.pixels().all(|pixel| pixel[channel] < 128) {
        Transparency::Clear
    } else if edges > 0 && partial <= edges * EDGE_WIDTH && !is_mostly_partial {
        Transparency::Holes
    } else {
        Transparency::Partial
    }
}

/// Alpha if any texel uses it, and otherwise green.
pub(super) fn opacity_channel(image: &RgbaImage) -> usize {
    if image.pixels().any(|pixel| pixel[3] < 255) { 3 } else { 1 }
}
