//! Buffers and buffer views, plain or compressed by meshoptimizer.

use std::ops::Range;

use base64::{
    Engine,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use gltf::json::{Root, buffer::View};
use lodestone_engine::{Content, Context, Error, Located, Result};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::{extension, get};
use crate::source::errors::{check_decoded_size, damaged};

/// The vertex codec never does better than this.
const MAX_MESHOPT_RATIO: u64 = 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MeshoptView {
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

/// Where a buffer view's bytes are stored.
struct StoredView {
    buffer: usize,
    range: Range<u64>,
    compressed: Option<MeshoptView>,
}

/// The bytes of every buffer view. A buffer that no view reads, such as a fallback, is not opened, and
/// of a file only what views read is kept. Without `cx`, no other file can be read.
pub(super) fn read_views(
    root: &Root,
    binary: Option<Content>,
    cx: Option<&Context<'_>>,
) -> Result<Vec<Content>> {
    let within = |index: usize| move |error: Error| error.within(&format!("buffer view {index}"));
    let views = root.buffer_views.iter().enumerate();
    let views = views.map(|(index, view)| StoredView::of(root, view).map_err(within(index)));
    let views: Vec<StoredView> = views.collect::<Result<_>>()?;
    let compressed = views.iter().filter_map(|view| view.compressed.as_ref());
    let decoded = compressed.map(MeshoptView::decoded_len).fold(0, u64::saturating_add);
    check_decoded_size(decoded)?;
    // Decoding a view holds it twice for a moment.
    cx.map_or(Ok(()), |cx| cx.reserve(2 * decoded))?;

    // Views are read by buffer, so that each file is opened and each data URI is decoded once.
    let mut order: Vec<usize> = (0..views.len()).collect();
    order.sort_by_key(|&view| views[view].buffer);
    let mut contents = vec![Content::from(Vec::new()); views.len()];
    for group in order.chunk_by(|&a, &b| views[a].buffer == views[b].buffer) {
        let ranges: Vec<_> = group.iter().map(|&view| views[view].range.clone()).collect();
        let parts = read_buffer(root, views[group[0]].buffer, &ranges, binary.as_ref(), cx);
        for (&view, stored) in group.iter().zip(parts.map_err(within(group[0]))?) {
            contents[view] = match &views[view].compressed {
                Some(compressed) => decompress(compressed, &stored).map_err(within(view))?.into(),
                None => stored,
            };
        }
    }
    Ok(contents)
}

impl MeshoptView {
    fn decoded_len(&self) -> u64 {
        self.count.saturating_mul(self.byte_stride) as u64
    }
}

impl StoredView {
    fn of(root: &Root, view: &View) -> Result<Self> {
        let others = view.extensions.as_ref().map(|extensions| &extensions.others);
        let compressed = extension::<MeshoptView>(others, "KHR_meshopt_compression")?;
        let compressed = compressed.or(extension(others, "EXT_meshopt_compression")?);
        let (buffer, offset, len) = match &compressed {
            Some(view)
                if view.decoded_len() > view.byte_length.saturating_mul(MAX_MESHOPT_RATIO) =>
            {
                return Err(damaged("its compressed data is too short for its count"));
            }
            Some(view) => (view.buffer, view.byte_offset, view.byte_length),
            None => {
                let offset = view.byte_offset.map_or(0, |offset| offset.0);
                (view.buffer.value(), offset, view.byte_length.0)
            }
        };
        get(&root.buffers, buffer, "buffer")?;
        Ok(Self { buffer, range: offset..offset.saturating_add(len), compressed })
    }
}

/// The content of a `data:` URI; `None` for any other.
pub(super) fn data_uri(uri: &str) -> Result<Option<Content>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_padding_mode(DecodePaddingMode::Indifferent)
            .with_decode_allow_trailing_bits(true),
    );
    let Some((header, body)) = uri.strip_prefix("data:").and_then(|rest| rest.split_once(','))
    else {
        return Ok(None);
    };
    let mut bytes: Vec<u8> = percent_decode_str(body).collect();
    if header.ends_with(";base64") {
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        bytes = BASE64
            .decode(bytes)
            .map_err(|error| damaged(format!("a data URI is not valid base64: {error}")))?;
    }
    Ok(Some(bytes.into()))
}

/// The paths that a URI may stand for: decoded, as the format says, then as many exporters mean it.
pub(super) fn spellings(uri: &str) -> Vec<String> {
    let mut paths = vec![percent_decode_str(uri).decode_utf8_lossy().into_owned(), uri.into()];
    paths.dedup();
    paths
}

/// The bytes at each of `ranges` in one buffer.
fn read_buffer(
    root: &Root,
    buffer: usize,
    ranges: &[Range<u64>],
    binary: Option<&Content>,
    cx: Option<&Context<'_>>,
) -> Result<Vec<Content>> {
    let end = ranges.iter().map(|range| range.end).max().unwrap_or(0);
    let check_len = |file: &str, found: u64| {
        if end > found {
            return Err(damaged(format!(
                "buffer {buffer}{file} is too short: {end} bytes are needed and it has {found}"
            )));
        }
        Ok(())
    };
    let whole = match root.buffers[buffer].uri.as_deref() {
        None => binary
            .filter(|_| buffer == 0)
            .cloned()
            .ok_or_else(|| damaged(format!("buffer {buffer} has no URI and no GLB chunk")))?,
        Some(uri) => match data_uri(uri)? {
            Some(content) => content,
            None => {
                let cx = cx.ok_or_else(|| damaged("it needs another file"))?;
                let (parts, len) = cx.read_ranges(&file_beside(cx, buffer, uri)?, ranges)?;
                return check_len(&format!(" (\"{uri}\")"), len).map(|()| parts);
            }
        },
    };
    check_len("", whole.len() as u64)?;
    let part = |range: &Range<u64>| whole.slice(range.start as usize..range.end as usize);
    Ok(ranges.iter().map(part).collect())
}

/// The name of the file at a buffer's URI.
fn file_beside(cx: &Context<'_>, buffer: usize, uri: &str) -> Result<String> {
    if uri.contains("://") || uri.starts_with("file:") {
        let message = format!("buffer {buffer} is at \"{uri}\", outside the source folder");
        return Err(Error::new("model-invalid", message)
            .help("put it beside the model, under a relative URI"));
    }
    let names: Vec<String> =
        spellings(uri).iter().map(|path| cx.resolve(path)).collect::<Result<_>>()?;
    let found = names.iter().find(|name| matches!(cx.locate(name), Located::Found));
    Ok(found.unwrap_or(&names[0]).clone())
}

fn decompress(view: &MeshoptView, stored: &[u8]) -> Result<Vec<u8>> {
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
    Ok(bytes.flat_map(|bytes| bytes.into_iter().take(stride)).collect())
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
            return Err(damaged(format!("its meshopt filter cannot have a stride of {stride}")));
        }
    }
    Ok(())
}
