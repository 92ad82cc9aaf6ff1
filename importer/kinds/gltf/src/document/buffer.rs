//! The binary chunk: one buffer view for each format, compressed or not, and one for each image.

use foldhash::HashMap;
use lodestone_engine::{Error, Result};
use serde_json::{Value, json};

use super::{
    column::{Column, Format, Target},
    json::present,
};

pub(super) const MESHOPT: &str = "EXT_meshopt_compression";

/// Where a column lies.
#[derive(Clone, Copy)]
pub(crate) struct Stored {
    pub format: Format,
    pub view: usize,
    pub offset: usize,
}

#[derive(Default)]
pub(super) struct Buffer {
    /// An image has no format.
    views: Vec<(Option<Format>, Vec<u8>)>,
    view_of: HashMap<Format, usize>,
    offsets: HashMap<(usize, blake3::Hash), usize>,
}

/// The binary chunk, and the JSON that describes it.
pub(super) struct Packed {
    pub bytes: Vec<u8>,
    pub views: Vec<Value>,
    pub buffers: Vec<Value>,
}

impl Buffer {
    /// Equal columns are stored once.
    pub fn store(&mut self, column: &Column) -> Stored {
        let format = column.format;
        let view = *self.view_of.entry(format).or_insert_with(|| {
            self.views.push((Some(format), Vec::new()));
            self.views.len() - 1
        });
        let offset =
            *self.offsets.entry((view, blake3::hash(&column.bytes))).or_insert_with(|| {
                let bytes = &mut self.views[view].1;
                bytes.extend_from_slice(&column.bytes);
                bytes.len() - column.bytes.len()
            });
        Stored { format, view, offset }
    }

    /// Gives `file` a view of its own.
    pub fn embed(&mut self, file: Vec<u8>) -> usize {
        self.views.push((None, file));
        self.views.len() - 1
    }

    pub fn pack(self, compresses: bool) -> Result<Packed> {
        let (mut bytes, mut views, mut decoded_len) = (Vec::new(), Vec::new(), 0usize);
        for (format, content) in self.views {
            let (offset, len) = (bytes.len(), content.len());
            let mut view = json!({"buffer": 0, "byteOffset": offset, "byteLength": len});
            match format.map(|format| (format.target, format.stride)) {
                Some((Target::Vertices, stride)) => {
                    (view["byteStride"], view["target"]) = (stride.into(), 34962.into());
                }
                Some((Target::Indices, _)) => view["target"] = 34963.into(),
                _ => {}
            }
            if let Some(format) = format.filter(|_| compresses) {
                // The view itself then lies in a second buffer, which exists only once it is decoded.
                bytes.extend(compress(format, &content)?);
                (view["buffer"], view["byteOffset"]) = (1.into(), decoded_len.into());
                view["extensions"][MESHOPT] = present(json!({
                    "buffer": 0,
                    "byteOffset": offset,
                    "byteLength": bytes.len() - offset,
                    "byteStride": format.stride,
                    "count": len / format.stride,
                    "mode": if format.target == Target::Indices { "TRIANGLES" } else { "ATTRIBUTES" },
                    "filter": format.filter,
                }));
                decoded_len += len.next_multiple_of(4);
            } else {
                bytes.extend(content);
            }
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            views.push(view);
        }
        let mut buffers = Vec::new();
        if !bytes.is_empty() {
            buffers.push(json!({"byteLength": bytes.len()}));
        }
        if decoded_len > 0 {
            let extensions = json!({MESHOPT: {"fallback": true}});
            buffers.push(json!({"byteLength": decoded_len, "extensions": extensions}));
        }
        Ok(Packed { bytes, views, buffers })
    }
}

fn compress(format: Format, bytes: &[u8]) -> Result<Vec<u8>> {
    /// The extension allows only the first version of the vertex codec, which has no levels.
    fn items<const STRIDE: usize>(bytes: &[u8]) -> meshopt::Result<Vec<u8>> {
        meshopt::encode_vertex_buffer_level(bytes.as_chunks::<STRIDE>().0, 0, Some(0))
    }
    fn triangles<const STRIDE: usize>(bytes: &[u8]) -> meshopt::Result<Vec<u8>> {
        let widen = |index: &[u8; STRIDE]| {
            index.iter().rev().fold(0, |sum, &byte| sum << 8 | u32::from(byte))
        };
        let indices: Vec<u32> = bytes.as_chunks::<STRIDE>().0.iter().map(widen).collect();
        let vertices = indices.iter().max().map_or(0, |&last| last as usize + 1);
        meshopt::encode_index_buffer(&indices, vertices)
    }
    let encoded = match (format.target, format.stride) {
        (Target::Indices, 2) => triangles::<2>(bytes),
        (Target::Indices, _) => triangles::<4>(bytes),
        (_, 4) => items::<4>(bytes),
        (_, 8) => items::<8>(bytes),
        (_, 12) => items::<12>(bytes),
        (_, 16) => items::<16>(bytes),
        (_, 64) => items::<64>(bytes),
        (_, stride) => unreachable!("no column has items of {stride} bytes"),
    };
    encoded
        .map_err(|error| Error::new("importer-bug", format!("meshopt refused a buffer: {error}")))
}
