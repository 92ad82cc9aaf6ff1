//! The bytes of a job's result: arrays of plain values, each after its length in bytes.

use bytemuck::{Pod, pod_read_unaligned};
use lodestone_engine::{Content, Result};
use lodestone_formats::FormatError;

use super::{ChartedMesh, Sheet};

impl ChartedMesh {
    /// Reads the result of a [`ChartJob`](crate::ChartJob).
    pub fn read(result: &Content) -> Result<Self> {
        let rest = &mut &result[..];
        let (texels, sizes) = (take(rest)?, take::<[u32; 2]>(rest)?);
        let sheets = sizes.into_iter().map(|size| {
            let mesh = take::<u8>(rest)?.into();
            Ok(Sheet { mesh, size, numbers: take(rest)? })
        });
        let sheets = sheets.collect::<Result<_>>()?;
        Ok(Self {
            sheets,
            texels,
            rims: take(rest)?,
            stitches: take(rest)?,
            strips: take(rest)?,
            copies: take(rest)?,
        })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        put(&mut bytes, &self.texels);
        put(&mut bytes, &self.sheets.iter().map(|sheet| sheet.size).collect::<Vec<_>>());
        for sheet in &self.sheets {
            put(&mut bytes, &sheet.mesh[..]);
            put(&mut bytes, &sheet.numbers);
        }
        put(&mut bytes, &self.rims);
        put(&mut bytes, &self.stitches);
        put(&mut bytes, &self.strips);
        put(&mut bytes, &self.copies);
        bytes
    }
}

fn put<T: Pod>(bytes: &mut Vec<u8>, items: &[T]) {
    bytes.extend((size_of_val(items) as u64).to_le_bytes());
    bytes.extend_from_slice(bytemuck::cast_slice(items));
}

fn take<T: Pod>(rest: &mut &[u8]) -> Result<Vec<T>> {
    let length = rest.split_off(..8).map(pod_read_unaligned::<u64>);
    let items = length.and_then(|length| rest.split_off(..length as usize));
    let items = items.ok_or_else(|| FormatError::damaged("a mesh's charts are cut short"))?;
    Ok(items.chunks_exact(size_of::<T>()).map(pod_read_unaligned).collect())
}
