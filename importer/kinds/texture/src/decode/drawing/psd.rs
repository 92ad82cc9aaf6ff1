//! The merged picture that ends a Photoshop document, in its ordinary or its large (PSB) form.
//!
//! A file is a header and four sections: the palette, resources, the layers, and the merged picture,
//! which has one plane for each channel. Numbers are big-endian.

use image::DynamicImage;
use lodestone_engine::Result;
use lodestone_formats::texture::Role;

use crate::{
    decode::{
        ImageHeader,
        errors::{damaged, unsupported},
        tags::{Colors, Tags},
    },
    picture::Picture,
};

const KIND: &str = "Photoshop file";

const GREY: usize = 1;
const INDEXED: usize = 2;
const RGB: usize = 3;
const DUOTONE: usize = 8;

const ICC_PROFILE: usize = 1039;
const CLEAR_INDEX: usize = 1047;
const VERSION_INFO: usize = 1057;

/// The bytes that are left.
#[derive(Clone, Copy)]
struct ByteReader<'a>(&'a [u8]);

impl<'a> ByteReader<'a> {
    fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        let taken = self.0.split_off(..len);
        taken.ok_or_else(|| damaged(KIND, "it is cut short"))
    }

    fn number(&mut self, len: usize) -> Result<usize> {
        Ok(self.bytes(len)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    }

    /// A length of `len_len` bytes, and that many bytes.
    fn block(&mut self, len_len: usize) -> Result<Self> {
        let len = self.number(len_len)?;
        self.bytes(len).map(Self)
    }
}

/// What the channel after the colours is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ExtraChannel {
    /// A saved selection or a spot colour, or there is none.
    Unused,
    /// Alpha, in a file with no layers.
    Alpha,
    /// The layers' transparency. Photoshop lays the colours over white.
    Transparency,
}

struct Document<'a> {
    is_large: bool,
    channels: usize,
    size: [u32; 2],
    /// The bytes in a sample.
    depth: usize,
    mode: usize,
    palette: &'a [u8],
    clear_index: Option<usize>,
    icc: Option<&'a [u8]>,
    extra: ExtraChannel,
    is_run_length_coded: bool,
    planes: ByteReader<'a>,
}

impl<'a> Document<'a> {
    fn open(file: &'a [u8]) -> Result<Self> {
        let mut file = ByteReader(file);
        let _signature = file.bytes(4)?;
        let is_large = file.number(2)? == 2;
        let _reserved = file.bytes(6)?;
        let channels = file.number(2)?;
        let (height, width) = (file.number(4)? as u32, file.number(4)? as u32);
        let (bits, mode) = (file.number(2)?, file.number(2)?);
        if !matches!(mode, GREY | INDEXED | RGB | DUOTONE) || !matches!(bits, 8 | 16 | 32) {
            let error = unsupported("a Photoshop file that is not RGB, greyscale or indexed");
            return Err(error.help("convert it with Image > Mode > RGB Color, or export it as PNG"));
        }
        let palette = file.block(4)?.0;
        let resources = resources(file.block(4)?)?;
        let resource = |wanted| {
            let found = resources.iter().find(|&&(id, _)| id == wanted);
            found.map(|&(_, data)| data)
        };
        if resource(VERSION_INFO).is_some_and(|info| info.0.get(4) == Some(&0)) {
            let error = unsupported("a Photoshop file with no merged picture");
            return Err(error.help("save it with Maximize Compatibility on, or export it as PNG"));
        }
        let len_len = if is_large { 8 } else { 4 };
        let extra = extra_channel(file.block(len_len)?, len_len);
        let is_run_length_coded = match file.number(2)? {
            0 => false,
            1 => true,
            _ => return Err(unsupported("a Photoshop file with ZIP compression")),
        };
        let colors = if mode == RGB { 3 } else { 1 };
        if channels < colors || (mode == INDEXED && (palette.len() < 768 || bits != 8)) {
            return Err(damaged(KIND, "its channels do not fit its colour mode"));
        }
        let has_extra = channels > colors && mode != INDEXED;
        Ok(Self {
            is_large,
            channels,
            size: [width, height],
            depth: bits / 8,
            mode,
            palette,
            clear_index: resource(CLEAR_INDEX).and_then(|mut index| index.number(2).ok()),
            icc: resource(ICC_PROFILE).map(|icc| icc.0),
            extra: if has_extra { extra } else { ExtraChannel::Unused },
            is_run_length_coded,
            planes: file,
        })
    }

    /// The place in a texel of each plane that is read.
    fn targets(&self) -> &'static [usize] {
        match (self.mode, self.extra) {
            (RGB, ExtraChannel::Unused) => &[0, 1, 2],
            (RGB, _) => &[0, 1, 2, 3],
            (_, ExtraChannel::Unused) => &[0],
            _ => &[0, 3],
        }
    }

    /// Each plane's samples, with integers as 0 to 1.
    fn samples(&self) -> Result<Picture<[f32; 4]>> {
        let [width, height] = self.size.map(|side| side as usize);
        let (row_len, len_len) = (width * self.depth, if self.is_large { 4 } else { 2 });
        let mut planes = self.planes;
        let table_len = usize::from(self.is_run_length_coded) * self.channels * height * len_len;
        let mut row_lens = ByteReader(planes.bytes(table_len)?);
        // Two bytes give at most 128, so this refuses a damaged size before it takes memory.
        if self.targets().len() * height * row_len > 64 * planes.0.len() {
            return Err(damaged(KIND, "it is cut short"));
        }
        let mut texels = vec![[1.0; 4]; width * height];
        let mut unpacked = Vec::new();
        for &target in self.targets() {
            for texels in texels.chunks_mut(width) {
                let row = if self.is_run_length_coded {
                    let packed = ByteReader(planes.bytes(row_lens.number(len_len)?)?);
                    unpack_bits(packed, row_len, &mut unpacked)?;
                    &unpacked[..row_len]
                } else {
                    planes.bytes(row_len)?
                };
                for (texel, sample) in texels.iter_mut().zip(row.chunks(self.depth)) {
                    texel[target] = match *sample {
                        [a, b, c, d] => f32::from_be_bytes([a, b, c, d]),
                        [high, low] => f32::from(u16::from_be_bytes([high, low])) / 65_535.0,
                        _ => f32::from(sample[0]) / 255.0,
                    };
                }
            }
        }
        Ok(Picture { size: self.size, texels })
    }
}

/// Each resource's id and data.
fn resources(mut section: ByteReader<'_>) -> Result<Vec<(usize, ByteReader<'_>)>> {
    let mut resources = Vec::new();
    while section.0.len() >= 12 {
        section.bytes(4)?;
        let id = section.number(2)?;
        // The name, with its length, and the data are each padded to an even length.
        let name_len = section.number(1)?;
        section.bytes(name_len | 1)?;
        let data = section.block(4)?;
        section.0 = section.0.get(data.0.len() % 2..).unwrap_or_default();
        resources.push((id, data));
    }
    Ok(resources)
}

/// A negative count of layers says that the merged picture has transparency. Documents of over 8 bits
/// keep that count in a tagged block after an empty list of layers.
fn extra_channel(mut section: ByteReader<'_>, len_len: usize) -> ExtraChannel {
    let mut layers = section.block(len_len).map_or(&[][..], |layers| layers.0);
    if layers.is_empty() {
        let is_key = |key: &[u8]| key == b"8BIMLr16" || key == b"8BIMLr32";
        let block = section.0.windows(8).position(is_key);
        let count = block.and_then(|block| section.0.get(block + 8 + len_len..));
        layers = count.unwrap_or_default();
    }
    match layers.first_chunk().map(|&count| i16::from_be_bytes(count)) {
        None | Some(0) => ExtraChannel::Alpha,
        Some(..0) => ExtraChannel::Transparency,
        Some(_) => ExtraChannel::Unused,
    }
}

/// Expands one row of PackBits runs to at least `len` bytes.
fn unpack_bits(mut packed: ByteReader<'_>, len: usize, row: &mut Vec<u8>) -> Result<()> {
    row.clear();
    while row.len() < len {
        match packed.number(1)? {
            128 => {}
            literals @ ..128 => row.extend(packed.bytes(literals + 1)?),
            run => row.resize(row.len() + 257 - run, packed.bytes(1)?[0]),
        }
    }
    Ok(())
}

pub(in crate::decode) fn header(file: &[u8]) -> Result<(ImageHeader, Tags)> {
    let document = Document::open(file)?;
    let header = ImageHeader {
        texel_len: 24,
        grey: document.mode != INDEXED && document.targets().len() == 1,
        role: (document.depth == 4).then_some(Role::Hdr),
        ..ImageHeader::plain(document.size)
    };
    let tags = Tags { colors: Colors::from_icc(document.icc), ..Tags::default() };
    Ok((header, tags))
}

/// Decodes a file whose [`header`] is within the limits.
pub(in crate::decode) fn decode(file: &[u8]) -> Result<DynamicImage> {
    let document = Document::open(file)?;
    let mut picture = document.samples()?;
    match document.mode {
        RGB => {}
        INDEXED => picture.update(|texel| {
            let index = (texel[0] * 255.0).round() as usize;
            let color = |plane: usize| f32::from(document.palette[256 * plane + index]) / 255.0;
            let alpha = f32::from(document.clear_index != Some(index));
            *texel = [color(0), color(1), color(2), alpha];
        }),
        _ => picture.update(|texel| *texel = [texel[0], texel[0], texel[0], texel[3]]),
    }
    // Not every program lays its colours over white. Those that are cannot be darker than this.
    let is_over_white = |texel: &[f32; 4]| texel[..3].iter().all(|&value| value > 0.99 - texel[3]);
    if document.extra == ExtraChannel::Transparency && picture.texels.iter().all(is_over_white) {
        picture.update(|[r, g, b, alpha]: &mut [f32; 4]| {
            if *alpha > 0.0 {
                for value in [r, g, b] {
                    *value = ((*value - (1.0 - *alpha)) / *alpha).max(0.0);
                }
            }
        });
    }
    let image = DynamicImage::from(picture);
    Ok(match document.depth {
        1 => image.into_rgba8().into(),
        2 => image.into_rgba16().into(),
        _ => image,
    })
}
