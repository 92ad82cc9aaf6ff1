//! Keeps the blocks of a DDS or KTX2 file that the platform can read, since encoding twice loses twice.

use lodestone_formats::texture::{Channels, Role, Shape, Texture, TextureFormat, Wrap};

use super::{
    compose::Source,
    cook::{Parts, cook},
    cooked::Cooked,
    decode::container::{Container, Encoding},
    mips::{Frame, normal::TwoChannels},
    picture::{Bytes4, to_bytes},
    recipe::Recipe,
    settings::Alpha,
};
use crate::{Content, Result};

/// The texture with the file's own blocks, or `None` if it must be decoded and cooked like any other.
pub(super) fn keep_blocks(file: &Content, recipe: &Recipe) -> Result<Option<Parts>> {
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
    let frame = Frame::new(size, format, container.shape, sampling.wrap);
    if !suits(format, &container, recipe) || frame.content != size {
        return Ok(None);
    }

    let top = container.mip(first)?;
    let mut opaque = true;
    let mut channels = Recipe { format, ..*recipe }.channels();
    for layer in top.chunks(top.len() / container.layers as usize) {
        let picture = to_bytes(container.decode(layer, size)?, false);
        if recipe.role == Role::Normal {
            channels = match TwoChannels::detect(&picture) {
                Some(TwoChannels::AlphaGreen) => return Ok(None),
                Some(TwoChannels::GreyAlpha) => Channels::NormalRa,
                _ => Channels::NormalRg,
            };
        }
        // Encoders turn an alpha of 255 into 254.
        opaque &= Bytes4::is_opaque(&picture) || picture.texels.iter().all(|texel| texel[3] >= 254);
    }

    let mut texture = Texture::new(format, size);
    texture.srgb = recipe.is_light() && format.has_srgb();
    texture.role = recipe.role;
    texture.channels = channels;
    texture.opaque = opaque || recipe.alpha == Alpha::None;
    texture.premultiplied = container.premultiplied;
    texture.stored_size = frame.stored;
    texture.uv_scale = frame.uv_scale();
    texture.shape = container.shape;
    texture.layers = container.layers;
    texture.sampling = sampling;
    texture.squared_error = Some(0.0);

    let mut mips = vec![top];
    // The mips of a padded picture have other sizes than the file's.
    if recipe.mips && container.mips > 1 && frame.stored == size {
        for mip in first + 1..container.mips {
            mips.push(container.mip(mip)?);
        }
    } else if recipe.mips {
        let recipe = Recipe {
            format,
            max_size: size[0].max(size[1]),
            premultiply: container.premultiplied,
            ..*recipe
        };
        let (made, made_mips) = cook(&Source::File(file.clone()), &recipe)?;
        if made.stored_size != frame.stored || made.channels != channels {
            return Ok(None);
        }
        mips.extend(made_mips.into_iter().skip(1));
    }
    Ok(Some((texture, mips)))
}

/// Whether the blocks are readable on the platform, can hold the role, and need no change.
fn suits(format: TextureFormat, container: &Container<'_>, recipe: &Recipe) -> bool {
    let readable = match recipe.format_is_forced {
        true => format == recipe.format,
        false => format.family() == recipe.format.family(),
    };
    let holds_role = match recipe.role {
        Role::Color => format.has_srgb(),
        Role::Hdr => format.is_hdr(),
        Role::Normal => !format.is_hdr() && format != TextureFormat::Bc4,
        Role::Data | Role::Mask => !format.is_hdr(),
    };
    let changed = recipe.flip_green
        || recipe.height.is_some()
        || recipe.environment
        || (recipe.cube && container.shape != Shape::Cube)
        || (recipe.premultiply && !container.premultiplied)
        || recipe.exact_alpha == Some(true)
        || recipe.bleed == Some(true)
        || recipe.rdo > 0.0;
    format.family() != "rgba" && readable && holds_role && !changed
}
