//! The items of one accessor, in the form in which they are stored.

use bytemuck::Pod;

/// A number that an accessor can hold.
pub(crate) trait Component: Pod {
    /// OpenGL's name for it.
    const TYPE: u32;
}

macro_rules! components {
    ($($component:ty = $type:literal),*) => {
        $(impl Component for $component {
            const TYPE: u32 = $type;
        })*
    };
}

components!(i8 = 5120, u8 = 5121, i16 = 5122, u16 = 5123, u32 = 5125, f32 = 5126);

/// What a buffer view is bound as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Vertices,
    Indices,
    /// Keys, matrices and whatever else the CPU reads.
    Data,
}

/// Items that look alike. Columns of one format share a buffer view, where they compress together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Format {
    /// What the items are, such as `NORMAL`.
    pub content: &'static str,
    pub target: Target,
    pub component: u32,
    /// Components in an item, without padding.
    pub width: usize,
    pub stride: usize,
    pub is_normalized: bool,
    /// The filter of `EXT_meshopt_compression` that turns the stored bytes into the items.
    pub filter: Option<&'static str>,
}

pub(crate) struct Column {
    pub format: Format,
    pub bytes: Vec<u8>,
}

impl Column {
    pub fn new<T: Component, const N: usize>(
        content: &'static str,
        target: Target,
        items: impl IntoIterator<Item = [T; N]>,
    ) -> Self {
        let (items, stride) = (items.into_iter(), size_of::<[T; N]>());
        let mut bytes = Vec::with_capacity(items.size_hint().0 * stride);
        items.for_each(|item| bytes.extend_from_slice(bytemuck::cast_slice(&item)));
        let (component, is_normalized, filter) = (T::TYPE, false, None);
        let format = Format { content, target, component, width: N, stride, is_normalized, filter };
        Self { format, bytes }
    }

    /// Floats for meshoptimizer's exponential filter, as multiples of the power of two at or below
    /// `step`. With one exponent they compress like integers, and need no transform to be read.
    pub fn exponential<const N: usize>(
        content: &'static str,
        target: Target,
        items: impl IntoIterator<Item = [f32; N]>,
        step: f32,
    ) -> Self {
        let encode = |value: f32| {
            // A large value takes a coarser step, so that it fits the 24 signed bits of the mantissa.
            let exponent = libm::ilogbf(step).max(libm::frexpf(value).1 - 22).clamp(-100, 100);
            let mantissa = libm::scalbnf(value, -exponent).round().clamp(-8388607.0, 8388607.0);
            (exponent << 24 | mantissa as i32 & 0xff_ffff) as u32
        };
        let mut column = Self::new(content, target, items.into_iter().map(|item| item.map(encode)));
        column.format.component = f32::TYPE;
        column.filtered("EXPONENTIAL")
    }

    pub fn normalized(mut self) -> Self {
        self.format.is_normalized = true;
        self
    }

    /// Makes the last component of each item padding.
    pub fn padded(mut self) -> Self {
        self.format.width -= 1;
        self
    }

    pub fn filtered(mut self, filter: &'static str) -> Self {
        self.format.filter = Some(filter);
        self
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.format.stride
    }

    pub fn item(&self, index: usize) -> &[u8] {
        &self.bytes[index * self.format.stride..][..self.format.stride]
    }

    /// The items with these indices.
    pub fn gather(&self, order: &[u32]) -> Self {
        let mut bytes = Vec::with_capacity(order.len() * self.format.stride);
        order.iter().for_each(|&index| bytes.extend_from_slice(self.item(index as usize)));
        Self { format: self.format, bytes }
    }
}
