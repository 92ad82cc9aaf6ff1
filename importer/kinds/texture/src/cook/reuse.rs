//! Keeps the blocks of a DDS or KTX2 file that the platform can read, since encoding twice loses twice.

use lodestone_engine::{Content, Result};
use lodestone_formats::texture::{Channels, Role, Shape, Texture, TextureFormat, Wrap};

use super::mip_chain::{CookedTexture, MipPlan, cook};
use crate::{
    compose::Source,
    decode::{
        Tagging,
        container::{Container, Encoding, NO_SWIZZLE},
    },
    encode::HeadStart,
    fidelity::{Loss, Probes},
    picture::{Bytes4, Halves4, frame::Frame, normal::TwoChannels, to_bytes},
    settings::{recipe::Recipe, rule::Alpha},
};

/// The texture with the file's own blocks, or `None` if it must be decoded and cooked like any other.
pub(super) fn keep_blocks(file: &Content, recipe: &Recipe) -> Result<Option<CookedTexture>> {
    let Some(container) = Container::open(file)? else {
        return Ok(None);
    };
    let Encoding::Gpu(format) = container.encoding else {
        return Ok(None);
    };
    // A size cap is met by leaving out the largest mips.
    let size_of = |mip: u32| container.mip_size(mip);
    let fits = |&mip: &u32| size_of(mip).iter().all(|&side| side <= recipe.max_size);
    let Some(first) = (0..container.mips).find(fits) else {
        return Ok(None);
    };
    let size = size_of(first);
    let mut sampling = recipe.sampling;
    if container.shape == Shape::Cube {
        sampling.wrap = [Wrap::Clamp; 2];
    }
    let frame = recipe.frame(size, format, container.shape, sampling.wrap);
    if !suits(format, &container, recipe) || frame.content != size {
        return Ok(None);
    }

    // Only the texels tell whether it is opaque, and where a normal map keeps its Y.
    let top = container.mip(first)?;
    let mut opaque = true;
    let mut channels = Recipe { format, ..*recipe }.channels();
    for layer in top.chunks(top.len() / container.layers as usize) {
        let picture = to_bytes(container.decode(layer, size)?, false);
        if recipe.role == Role::Normal {
            channels = match TwoChannels::detect(&picture) {
                Some(TwoChannels::AlphaGreen) => return Ok(None),
                // Other engines rebuild Z only for a format with two channels.
                Some(_) if recipe.is_standard_file && format != TextureFormat::Bc5 => {
                    return Ok(None);
                }
                Some(TwoChannels::GreyAlpha) => Channels::NormalRa,
                _ => Channels::NormalRg,
            };
        }
        // Encoders turn an alpha of 255 into 254.
        opaque &= picture.texels.iter().all(|texel| texel[3] >= 254);
    }

    let mut texture = Texture::new(format, size);
    texture.srgb = recipe.is_light() && format.has_srgb();
    texture.role = recipe.role;
    texture.channels = channels;
    texture.opaque = opaque || recipe.alpha == Alpha::None || container.swizzle[3] == b'1';
    texture.premultiplied = container.premultiplied;
    texture.stored_size = frame.stored;
    texture.uv_scale = frame.uv_scale();
    texture.shape = container.shape;
    texture.layers = container.layers;
    texture.sampling = sampling;
    texture.resized_from = (first > 0).then_some(container.size);
    texture.squared_error = if first == 0 {
        Some(0.0)
    } else if format.is_hdr() {
        None
    } else {
        Some(cap_loss(file, &texture, recipe, &top)?.squared_error())
    };

    let mut mips = vec![top];
    // The mips of a padded picture have other sizes than the file's.
    if recipe.mips && container.mips > 1 && frame.stored == size {
        for mip in first + 1..container.mips {
            mips.push(container.mip(mip)?);
        }
    } else if recipe.mips {
        // Cook it as any other picture, and take all but the top mip from that.
        let recipe = Recipe {
            format,
            max_size: size[0].max(size[1]),
            premultiply: container.premultiplied,
            ..*recipe
        };
        let decoded = Source::File(file.clone()).decode(&recipe)?;
        let made = if format.is_hdr() {
            cook(decoded.prepare::<Halves4>(&recipe)?, &recipe)?
        } else {
            cook(decoded.prepare::<Bytes4>(&recipe)?, &recipe)?
        };
        if made.texture.stored_size != frame.stored || made.texture.channels != channels {
            return Ok(None);
        }
        mips.extend(made.mips.into_iter().skip(1));
    }
    Ok(Some(CookedTexture { texture, mips, encoding_loss: Loss::default(), is_shrunk: first > 0 }))
}

/// What is lost where `top`, one of the file's smaller mips, stands for its largest.
fn cap_loss(file: &Content, texture: &Texture, recipe: &Recipe, top: &[u8]) -> Result<Loss> {
    let recipe = &Recipe { format: texture.format, premultiply: texture.premultiplied, ..*recipe };
    let decoded = Source::File(file.clone()).decode(recipe)?;
    let sources = decoded.prepare::<Bytes4>(recipe)?.pictures;
    let plan = MipPlan {
        texture,
        recipe,
        frame: Frame::of(texture),
        cells: &[],
        head_start: &HeadStart::default(),
    };
    let mut loss = Loss::default();
    for (source, layer) in sources.iter().zip(top.chunks(top.len() / sources.len())) {
        let probes = Probes::of(source, sources.len() * source.texels.len());
        loss = loss.plus(plan.loss(probes, layer)?);
    }
    Ok(loss)
}

/// Whether the blocks are readable on the platform, can hold the role, and need no change.
fn suits(format: TextureFormat, container: &Container<'_>, recipe: &Recipe) -> bool {
    let readable = if recipe.format_is_forced {
        format == recipe.format
    } else {
        format.family() == recipe.format.family()
    };
    let holds_role = match recipe.role {
        Role::Color => format.has_srgb(),
        Role::Hdr => format.is_hdr(),
        Role::Normal => !format.is_hdr() && format != TextureFormat::Bc4,
        _ => !format.is_hdr(),
    };
    // A sampler cannot swizzle, but the descriptor can say where a normal or a mask lies.
    let is_swizzled = match (recipe.role, &container.swizzle) {
        (Role::Normal, b"ra01" | [b'r', b'g', ..]) | (Role::Mask, [b'r', ..]) => false,
        (_, swizzle) => *swizzle != NO_SWIZZLE && swizzle != b"rgb1",
    };
    let changed = recipe.flip_green
        || is_swizzled
        || (container.header().is_tagged && recipe.tagging == Tagging::Followed)
        || recipe.height.is_some()
        || recipe.environment
        || (recipe.cube && container.shape != Shape::Cube)
        || (recipe.premultiply && !container.premultiplied)
        || (container.premultiplied && recipe.is_standard_file && !recipe.premultiply)
        || recipe.exact_alpha == Some(true)
        || recipe.bleed == Some(true)
        || recipe.rdo > 0.0;
    format.family() != "rgba" && readable && holds_role && !changed
}
