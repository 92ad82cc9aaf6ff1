//! Accessors of every type: packed or interleaved, sparse, quantized, or without data.

use std::cell::Cell;

use bytemuck::{Pod, pod_read_unaligned};
use gltf::json::{
    Accessor, Index, Root,
    accessor::{ComponentType, Type},
    buffer::View,
};
use lodestone_engine::{Content, Result};

use super::{allowed, follow, get};
use crate::source::errors::{MAX_DECODED_BYTES, check_decoded_size, damaged, too_large};

/// The most items in an accessor that has no buffer view, and so costs the file nothing.
pub(super) const MAX_ZEROS: u64 = 1 << 24;

/// A document and the bytes of its buffer views.
pub(super) struct GltfData<'a> {
    pub root: &'a Root,
    views: Vec<Content>,
    /// Splines and Draco streams can decode to more than the document says.
    kept_bytes: Cell<u64>,
}

impl<'a> GltfData<'a> {
    pub fn new(root: &'a Root, views: Vec<Content>) -> Self {
        Self { root, views, kept_bytes: Cell::new(0) }
    }

    pub fn view(&self, index: usize) -> Result<&Content> {
        get(&self.views, index, "buffer view")
    }

    pub fn accessor(&self, index: Index<Accessor>) -> Result<&'a Accessor> {
        follow(&self.root.accessors, index, "accessor")
    }

    /// Counts `bytes` against the file's limit.
    pub fn keep(&self, bytes: u64) -> Result<()> {
        self.kept_bytes.set(self.kept_bytes.get() + bytes);
        check_decoded_size(self.kept_bytes.get())
    }

    /// Components in each item of an accessor.
    pub fn width(&self, index: Index<Accessor>) -> Result<usize> {
        Ok(allowed(&self.accessor(index)?.type_, "accessor type")?.multiplicity())
    }

    /// The items as floats. Normalized integers become fractions, and others keep their value.
    pub fn floats<const N: usize>(&self, index: Index<Accessor>) -> Result<Vec<[f32; N]>> {
        let accessor = self.accessor(index)?;
        let scale = Normalization::of(accessor)?;
        let items = match component_type(accessor)? {
            ComponentType::I8 => self.read(accessor, |value: i8| scale.apply(value.into())),
            ComponentType::U8 => self.read(accessor, |value: u8| scale.apply(value.into())),
            ComponentType::I16 => self.read(accessor, |value: i16| scale.apply(value.into())),
            ComponentType::U16 => self.read(accessor, |value: u16| scale.apply(value.into())),
            ComponentType::U32 => self.read(accessor, |value: u32| scale.apply(value as f32)),
            ComponentType::F32 => self.read(accessor, |value: f32| value),
        };
        items.map_err(|error| error.within(&format!("accessor {index}")))
    }

    pub fn indices(&self, index: Index<Accessor>) -> Result<Vec<u32>> {
        let accessor = self.accessor(index)?;
        let items: Result<Vec<[u32; 1]>> = match component_type(accessor)? {
            ComponentType::U8 => self.read(accessor, |value: u8| value.into()),
            ComponentType::U16 => self.read(accessor, |value: u16| value.into()),
            ComponentType::U32 => self.read(accessor, |value: u32| value),
            _ => Err(damaged("indices must be unsigned integers")),
        };
        Ok(items.map_err(|error| error.within(&format!("accessor {index}")))?.into_flattened())
    }

    fn read<C: Pod, T: Copy + Default, const N: usize>(
        &self,
        accessor: &Accessor,
        convert: impl Fn(C) -> T,
    ) -> Result<Vec<[T; N]>> {
        let kind = allowed(&accessor.type_, "type")?;
        if kind.multiplicity() != N || kind == Type::Mat2 {
            return Err(damaged(format!("it is a {kind:?}, where {N} components are needed")));
        }
        let size = N * size_of::<C>();
        let item = |bytes: &[u8]| -> [T; N] {
            std::array::from_fn(|at| {
                convert(pod_read_unaligned(&bytes[at * size_of::<C>()..][..size_of::<C>()]))
            })
        };
        let count = accessor.count.0;
        if count.saturating_mul(size_of::<[T; N]>() as u64) > MAX_DECODED_BYTES
            || (accessor.buffer_view.is_none() && count > MAX_ZEROS)
        {
            return Err(too_large(format!("it claims {count} items")));
        }
        let mut items: Vec<[T; N]> = match accessor.buffer_view {
            Some(view) => {
                let offset = accessor.byte_offset.map_or(0, |offset| offset.0);
                self.items(view, offset, count, size)?.map(item).collect()
            }
            None => vec![[T::default(); N]; count as usize],
        };
        if let Some(sparse) = &accessor.sparse {
            let (places, values) = (&sparse.indices, &sparse.values);
            let width = allowed(&places.component_type, "sparse index type")?.0.size();
            let places =
                self.items(places.buffer_view, places.byte_offset.0, sparse.count.0, width)?;
            let values =
                self.items(values.buffer_view, values.byte_offset.0, sparse.count.0, size)?;
            for (place, value) in places.zip(values) {
                let place = place.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
                get(&items, place, "sparse")?;
                items[place] = item(value);
            }
        }
        Ok(items)
    }

    /// The bytes of `count` items of `size` bytes, which must lie within the view.
    fn items(
        &self,
        view: Index<View>,
        offset: u64,
        count: u64,
        size: usize,
    ) -> Result<impl ExactSizeIterator<Item = &[u8]>> {
        let bytes: &[u8] = self.view(view.value())?;
        let stride = self.root.buffer_views[view.value()].byte_stride;
        let stride = stride.map(|stride| stride.0).filter(|&stride| stride > 0).unwrap_or(size);
        if stride < size {
            return Err(damaged(format!("items of {size} bytes do not fit a stride of {stride}")));
        }
        let span =
            count.saturating_sub(1).saturating_mul(stride as u64).saturating_add(size as u64);
        let (end, found) = (offset.saturating_add(span), bytes.len());
        if count > 0 && end > found as u64 {
            return Err(damaged(format!(
                "buffer view {view} is too short: {end} bytes are needed and it has {found}"
            )));
        }
        Ok((0..count as usize).map(move |item| &bytes[offset as usize + item * stride..][..size]))
    }
}

fn component_type(accessor: &Accessor) -> Result<ComponentType> {
    Ok(allowed(&accessor.component_type, "component type")?.0)
}

/// Turns an accessor's integers into the numbers that they stand for.
#[derive(Clone, Copy)]
pub(super) struct Normalization {
    divisor: f32,
    lowest: f32,
}

impl Normalization {
    pub fn of(accessor: &Accessor) -> Result<Self> {
        let (divisor, lowest) = match component_type(accessor)? {
            ComponentType::I8 if accessor.normalized => (127.0, -1.0),
            ComponentType::U8 if accessor.normalized => (255.0, 0.0),
            ComponentType::I16 if accessor.normalized => (32767.0, -1.0),
            ComponentType::U16 if accessor.normalized => (65535.0, 0.0),
            _ => (1.0, f32::MIN),
        };
        Ok(Self { divisor, lowest })
    }

    pub fn apply(self, value: f32) -> f32 {
        (value / self.divisor).max(self.lowest)
    }
}
