//! Buffers and buffer views, plain or compressed by meshoptimizer.

use base64::{
    Engine,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use gltf::json::{Root, buffer::View};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::{extension, get};
use crate::{
    Content, Context, Error, Located, Result,
    model::{
        check::{damaged, too_large},
        source::MAX_DECODED_BYTES,
    },
};

/// The vertex codec never does better than this.
const MAX_MESHOPT_RATIO: usize = 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Compressed {
    buffer: usize,
    #[serde(default)]
    byte_offset: u64,
    byte_length: u64,
    byte_stride: usize,
    count: usize,
    mode: Mode,
    #[serde(default)]
    filter: Filter,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Mode {
    Attributes,
    Triangles,
    Indices,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Filter {
    #[default]
    None,
    Octahedral,
    Quaternion,
    Exponential,
    Color,
}

/// The bytes of every buffer view. A buffer that no view reads, such as a fallback, is not opened.
/// `open` gives the file at a relative URI.
pub(super) fn read_views(
    root: &Root,
    binary: Option<Content>,
    open: &dyn Fn(&str) -> Result<Content>,
) -> Result<Vec<Content>> {
    let mut buffers = Buffers {
        open,
        root,
        binary,
        loaded: vec![None; root.buffers.len()],
        decoded_bytes: 0,
    };
    (root.buffer_views.iter().enumerate())
        .map(|(index, view)| {
            buffers
                .view(view)
                .map_err(|error| error.within(&format!("buffer view {index}")))
        })
        .collect()
}

/// The content of a `data:` URI; `None` for any other.
pub(super) fn data_uri(uri: &str) -> Result<Option<Content>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_padding_mode(DecodePaddingMode::Indifferent)
            .with_decode_allow_trailing_bits(true),
    );
    let Some((header, body)) = uri
        .strip_prefix("data:")
        .and_then(|rest| rest.split_once(','))
    else {
        return Ok(None);
    };
    let mut bytes: Vec<u8> = percent_decode_str(body).collect();
    if header.ends_with(";base64") {
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        bytes = (BASE64.decode(bytes))
            .map_err(|error| damaged(format!("a data URI is not valid base64: {error}")))?;
    }
    Ok(Some(bytes.into()))
}

/// The paths that a URI may stand for: decoded, as the format says, then as many exporters mean it.
pub(super) fn spellings(uri: &str) -> Vec<String> {
    let mut paths = vec![
        percent_decode_str(uri).decode_utf8_lossy().into_owned(),
        uri.into(),
    ];
    paths.dedup();
    paths
}

pub(super) fn open_beside(cx: &Context<'_>, uri: &str) -> Result<Content> {
    let names: Vec<String> = (spellings(uri).iter())
        .map(|path| cx.resolve(path))
        .collect::<Result<_>>()?;
    let found = names
        .iter()
        .find(|name| matches!(cx.locate(name), Located::Found));
    cx.read(found.unwrap_or(&names[0]))
}

struct Buffers<'a> {
    open: &'a dyn Fn(&str) -> Result<Content>,
    root: &'a Root,
    binary: Option<Content>,
    loaded: Vec<Option<Content>>,
    decoded_bytes: u64,
}

impl Buffers<'_> {
    fn view(&mut self, view: &View) -> Result<Content> {
        let others = view
            .extensions
            .as_ref()
            .map(|extensions| &extensions.others);
        let compressed = extension::<Compressed>(others, "KHR_meshopt_compression")?;
        let Some(compressed) = compressed.or(extension(others, "EXT_meshopt_compression")?) else {
            let offset = view.byte_offset.map_or(0, |offset| offset.0);
            return self.range(view.buffer.value(), offset, view.byte_length.0);
        };
        let stored = self.range(
            compressed.buffer,
            compressed.byte_offset,
            compressed.byte_length,
        )?;
        let len = compressed.count.saturating_mul(compressed.byte_stride);
        if len > stored.len() * MAX_MESHOPT_RATIO {
            return Err(damaged("its compressed data is too short for its count"));
        }
        self.decoded_bytes += len as u64;
        if self.decoded_bytes > MAX_DECODED_BYTES {
            return Err(too_large(format!(
                "it decodes to over {} GiB",
                MAX_DECODED_BYTES >> 30
            )));
        }
        Ok(decompress(&compressed, &stored)?.into())
    }

    fn range(&mut self, buffer: usize, offset: u64, len: u64) -> Result<Content> {
        let uri = get(&self.root.buffers, buffer, "buffer")?.uri.as_deref();
        let content = match &self.loaded[buffer] {
            Some(content) => content.clone(),
            None => self.load(buffer, uri)?,
        };
        self.loaded[buffer] = Some(content.clone());
        let (end, found) = (offset.saturating_add(len), content.len());
        if end > found as u64 {
            let file = uri.filter(|uri| !uri.starts_with("data:"));
            let file = file.map_or(String::new(), |file| format!(" (\"{file}\")"));
            return Err(damaged(format!(
                "buffer {buffer}{file} is too short: {end} bytes are needed and it has {found}"
            )));
        }
        Ok(content.slice(offset as usize..end as usize))
    }

    fn load(&self, buffer: usize, uri: Option<&str>) -> Result<Content> {
        let Some(uri) = uri else {
            let binary = self.binary.clone().filter(|_| buffer == 0);
            return binary
                .ok_or_else(|| damaged(format!("buffer {buffer} has no URI and no GLB chunk")));
        };
        if let Some(content) = data_uri(uri)? {
            return Ok(content);
        }
        if uri.contains("://") || uri.starts_with("file:") {
            let message = format!("buffer {buffer} is at \"{uri}\", outside the source folder");
            return Err(Error::new("model-invalid", message)
                .help("put it beside the model, under a relative URI"));
        }
        (self.open)(uri)
    }
}

fn decompress(view: &Compressed, stored: &[u8]) -> Result<Vec<u8>> {
    let (count, stride) = (view.count, view.byte_stride);
    let invalid = |_| damaged("its meshopt-compressed data is invalid");
    // The library only asserts these conditions.
    let is_allowed = match view.mode {
        Mode::Attributes => (4..=256).contains(&stride) && stride.is_multiple_of(4),
        Mode::Triangles => matches!(stride, 2 | 4) && count.is_multiple_of(3),
        Mode::Indices => matches!(stride, 2 | 4),
    };
    if !is_allowed {
        return Err(damaged(format!(
            "{count} items of {stride} bytes cannot be meshopt-compressed"
        )));
    }
    let indices = match view.mode {
        Mode::Triangles => meshopt::decode_index_buffer::<u32>(stored, count).map_err(invalid)?,
        Mode::Indices => meshopt::decode_index_sequence::<u32>(stored, count).map_err(invalid)?,
        Mode::Attributes => {
            let mut words = decode_vertices(stored, count, stride)
                .ok_or_else(|| damaged("its meshopt-compressed vertices are invalid"))?;
            unfilter(view.filter, stride, &mut words)?;
            return Ok(bytemuck::cast_slice(&words).to_vec());
        }
    };
    let bytes = indices.into_iter().map(u32::to_le_bytes);
    Ok(bytes
        .flat_map(|bytes| bytes.into_iter().take(stride))
        .collect())
}

/// The crate's own wrapper takes the stride from a type, and here it comes from the file.
#[allow(unsafe_code)]
fn decode_vertices(stored: &[u8], count: usize, stride: usize) -> Option<Vec<u32>> {
    let mut words = vec![0u32; count.checked_mul(stride)?.div_ceil(4)];
    // SAFETY: `words` holds `count * stride` bytes and `stored` holds `stored.len()`. The caller has
    // checked the stride, and the decoder is documented as safe on untrusted input.
    let status = unsafe {
        meshopt::ffi::meshopt_decodeVertexBuffer(
            words.as_mut_ptr().cast(),
            count,
            stride,
            stored.as_ptr(),
            stored.len(),
        )
    };
    (status == 0).then_some(words)
}

fn unfilter(filter: Filter, stride: usize, words: &mut [u32]) -> Result<()> {
    use bytemuck::cast_slice_mut as cast;
    match (filter, stride) {
        (Filter::None, _) => {}
        (Filter::Octahedral, 4) => meshopt::decode_filter_oct::<i8>(cast(words)),
        (Filter::Octahedral, 8) => meshopt::decode_filter_oct::<i16>(cast(words)),
        (Filter::Quaternion, 8) => meshopt::decode_filter_quat(cast(words)),
        (Filter::Exponential, _) => meshopt::decode_filter_exp::<1>(cast(words)),
        (Filter::Color, 4) => meshopt::decode_filter_color::<u8>(cast(words)),
        (Filter::Color, 8) => meshopt::decode_filter_color::<u16>(cast(words)),
        _ => {
            return Err(damaged(format!(
                "its meshopt filter cannot have a stride of {stride}"
            )));
        }
    }
    Ok(())
}
