//! Reads values one after another from untrusted bytes.

use bytemuck::Pod;

use crate::FormatError;

/// The bytes that are left.
pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn is_at_end(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8], FormatError> {
        let taken = self.0.split_off(..len);
        taken.ok_or_else(|| FormatError::damaged("a list runs past its end"))
    }

    pub fn value<T: Pod>(&mut self) -> Result<T, FormatError> {
        self.bytes(size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }
}
