//! Reads DirectDraw Surface files, with or without the DX10 header.

use image::metadata::Orientation;
use lodestone_engine::Result;
use lodestone_formats::texture::TextureFormat as Format;

use super::{
    container::{Container, Encoding, NO_SWIZZLE, Payload, Sample},
    damaged, unsupported,
};

pub(crate) const MAGIC: &[u8] = b"DDS ";

/// The `DXGI_FORMAT` of each format that is also written: linear, then sRGB.
pub(crate) const DXGI_FORMATS: [(Format, u32, Option<u32>); 9] = [
    (Format::Rgba16Float, 10, None),
    (Format::Rgba8, 28, Some(29)),
    (Format::Bc1, 71, Some(72)),
    (Format::Bc2, 74, Some(75)),
    (Format::Bc3, 77, Some(78)),
    (Format::Bc4, 80, None),
    (Format::Bc5, 83, None),
    (Format::Bc6h, 95, None),
    (Format::Bc7, 98, Some(99)),
];

const HAS_ALPHA: u32 = 0x1;
const ALPHA_ONLY: u32 = 0x2;
const HAS_FOUR_CC: u32 = 0x4;
const RGB: u32 = 0x40;
const LUMINANCE: u32 = 0x2_0000;
const CUBE: u32 = 0x200;
const ALL_FACES: u32 = 0xFC00;
const VOLUME: u32 = 0x20_0000;

fn cut_short() -> lodestone_engine::Error {
    damaged("DDS file", "it is cut short")
}

fn words<const N: usize>(bytes: &[u8]) -> Result<([u32; N], &[u8])> {
    let (head, rest) = bytes.split_at_checked(4 * N).ok_or_else(cut_short)?;
    Ok((bytemuck::pod_read_unaligned(head), rest))
}

pub(super) fn open(file: &[u8]) -> Result<Container<'_>> {
    let ([_magic, _len, _flags, height, width, _pitch, depth, mips], rest) = words(file)?;
    let (_reserved, rest) = words::<11>(rest)?;
    let ([_len, flags, four_cc, bits, r, g, b, a], rest) = words(rest)?;
    let ([_caps, caps2, _, _, _], mut data) = words(rest)?;
    let four_cc = (flags & HAS_FOUR_CC != 0).then_some(four_cc.to_le_bytes());
    let (mut cube, mut volume) = (caps2 & CUBE != 0, caps2 & VOLUME != 0);
    let mut premultiplied = matches!(four_cc.as_ref(), Some(b"DXT2" | b"DXT4"));
    let mut elements = 1;
    let (encoding, srgb) = match four_cc.as_ref() {
        Some(b"DX10") => {
            let ([format, dimension, misc, count, alpha_mode], rest) = words(data)?;
            data = rest;
            (cube, volume) = (misc & 4 != 0, dimension == 4);
            premultiplied = alpha_mode & 7 == 2;
            elements = count.max(1);
            from_dxgi(format)?
        }
        _ if cube && caps2 & ALL_FACES != ALL_FACES => {
            return Err(unsupported("a cube map with faces missing"));
        }
        Some(code) => (from_four_cc(code)?, None),
        None => {
            let alpha = if flags & HAS_ALPHA != 0 { a } else { 0 };
            let masks = match flags & (RGB | LUMINANCE | ALPHA_ONLY) {
                RGB => [r, g, b, alpha],
                // Some writers put the masks of grey outside the texel.
                LUMINANCE if r.checked_shr(bits).is_some_and(|beyond| beyond != 0) => [
                    0xFF,
                    0xFF,
                    0xFF,
                    if alpha != 0 && bits == 16 { 0xFF00 } else { 0 },
                ],
                LUMINANCE => [r, r, r, alpha],
                ALPHA_ONLY => [a, a, a, 0],
                _ => return Err(unsupported("a DDS file of YUV, palette or signed texels")),
            };
            if !matches!(bits, 8 | 16 | 24 | 32) {
                return Err(unsupported(format!("a DDS file of {bits} bits a texel")));
            }
            (
                Encoding::Fields {
                    len: bits / 8,
                    masks,
                },
                None,
            )
        }
    };
    if volume && depth > 1 {
        return Err(unsupported("a volume texture"));
    }
    Ok(Container {
        encoding,
        srgb,
        premultiplied,
        orientation: Orientation::NoTransforms,
        swizzle: NO_SWIZZLE,
        size: [width, height],
        shape: super::container::shape(cube, elements > 1)?,
        layers: if cube { 6 } else { elements },
        mips,
        payload: Payload::Dds(data),
    })
}

pub(super) fn mip(container: &Container<'_>, data: &[u8], mip: u32) -> Result<Vec<u8>> {
    let before = |end: u32| (0..end).map(|mip| container.layer_len(mip)).sum::<usize>();
    let (chain_len, layers) = (before(container.mips), container.layers as usize);
    let chains = data.get(..chain_len * layers).ok_or_else(cut_short)?;
    let layers = chains.chunks(chain_len);
    let layers: Vec<&[u8]> = layers
        .map(|chain| &chain[before(mip)..before(mip + 1)])
        .collect();
    Ok(layers.concat())
}

fn from_four_cc(code: &[u8; 4]) -> Result<Encoding> {
    Ok(match code {
        b"DXT1" => Encoding::Gpu(Format::Bc1),
        b"DXT2" | b"DXT3" => Encoding::Gpu(Format::Bc2),
        b"DXT4" | b"DXT5" => Encoding::Gpu(Format::Bc3),
        b"ATI1" | b"BC4U" => Encoding::Gpu(Format::Bc4),
        b"ATI2" | b"BC5U" => Encoding::Gpu(Format::Bc5),
        b"BC4S" => Encoding::Signed(Format::Bc4),
        b"BC5S" => Encoding::Signed(Format::Bc5),
        // Direct3D 9's numbers for formats that have no letters.
        [36, 0, 0, 0] => Encoding::samples(Sample::U16, 4),
        [111, 0, 0, 0] => Encoding::samples(Sample::F16, 1),
        [112, 0, 0, 0] => Encoding::samples(Sample::F16, 2),
        [113, 0, 0, 0] => Encoding::samples(Sample::F16, 4),
        [114, 0, 0, 0] => Encoding::samples(Sample::F32, 1),
        [115, 0, 0, 0] => Encoding::samples(Sample::F32, 2),
        [116, 0, 0, 0] => Encoding::samples(Sample::F32, 4),
        _ => {
            return Err(unsupported(format!(
                "the DDS format `{}`",
                code.escape_ascii()
            )));
        }
    })
}

fn from_dxgi(number: u32) -> Result<(Encoding, Option<bool>)> {
    for (format, linear, srgb) in DXGI_FORMATS {
        if number == linear || Some(number) == srgb {
            return Ok((Encoding::Gpu(format), Some(number != linear)));
        }
        // The "typeless" variant comes just before.
        if number == linear - 1 {
            return Ok((Encoding::Gpu(format), None));
        }
    }
    let fields = |len, masks| Encoding::Fields { len, masks };
    let encoding = match number {
        2 => Encoding::samples(Sample::F32, 4),
        6 => Encoding::samples(Sample::F32, 3),
        11 => Encoding::samples(Sample::U16, 4),
        16 => Encoding::samples(Sample::F32, 2),
        24 => Encoding::RGB10_A2,
        26 => Encoding::Rg11B10,
        34 => Encoding::samples(Sample::F16, 2),
        35 => Encoding::samples(Sample::U16, 2),
        41 => Encoding::samples(Sample::F32, 1),
        49 => Encoding::RG,
        54 => Encoding::samples(Sample::F16, 1),
        56 => Encoding::samples(Sample::U16, 1),
        61 | 65 => Encoding::GREY,
        67 => Encoding::Rgb9e5,
        81 => Encoding::Signed(Format::Bc4),
        84 => Encoding::Signed(Format::Bc5),
        85 => fields(2, [0xF800, 0x7E0, 0x1F, 0]),
        86 => fields(2, [0x7C00, 0x3E0, 0x1F, 0x8000]),
        87 | 91 => Encoding::BGRA,
        88 | 93 => fields(4, [0xFF_0000, 0xFF00, 0xFF, 0]),
        96 => Encoding::Signed(Format::Bc6h),
        115 => fields(2, [0xF00, 0xF0, 0xF, 0xF000]),
        _ => return Err(unsupported(format!("DXGI format {number}"))),
    };
    Ok((encoding, Some(matches!(number, 91 | 93))))
}
