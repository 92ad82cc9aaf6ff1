//! The [arrays](lodestone_light::arrays) in which passes hand their results to each other, read in
//! place. Any change to what a pass stores needs a new [`VERSION`](super::VERSION).

use bytemuck::Pod;
use lodestone_formats::{BlobHash, Bytes};
pub(super) use lodestone_light::arrays::{array, join};

use super::task::Output;

/// Joined arrays, aligned so that they can be read in place. Cloning shares the bytes.
#[derive(Clone, Debug)]
pub(super) struct Arrays {
    bytes: Bytes,
    pub(super) hash: BlobHash,
}

impl Arrays {
    pub(super) fn get<T: Pod>(&self, number: usize) -> &[T] {
        bytemuck::try_cast_slice(array(&self.bytes, number)).unwrap_or_default()
    }

    pub(super) fn share(&self, number: usize) -> Bytes {
        self.bytes.slice_ref(array(&self.bytes, number))
    }
}

impl From<Output> for Arrays {
    fn from(output: Output) -> Self {
        Self { bytes: lodestone_formats::aligned(output.bytes), hash: output.hash }
    }
}
