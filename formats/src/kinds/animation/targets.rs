//! The names and numbers of the nodes that packed tracks set.

use crate::{FormatError, cursor::Cursor};

/// The bytes of the longest name that a packed track can have.
pub const MAX_PACKED_NAME: usize = u8::MAX as usize;
/// In place of the step from one node's number to the next: the number itself follows.
const LONG_STEP: u8 = u8::MAX;

/// `targets` rise by number.
pub(super) fn write(targets: &[(&str, u32)]) -> Result<Vec<u8>, FormatError> {
    let (mut bytes, mut previous) = (Vec::new(), 0);
    for &(name, node) in targets {
        let too_long = |_| FormatError::TooLarge(format!("the name {name:?} is too long to pack"));
        bytes.push(u8::try_from(name.len()).map_err(too_long)?);
        bytes.extend(name.as_bytes());
        let step = (node - previous).min(LONG_STEP.into()) as u8;
        bytes.push(step);
        if step == LONG_STEP {
            bytes.extend(node.to_le_bytes());
        }
        previous = node;
    }
    Ok(bytes)
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<(&str, u32)>, FormatError> {
    let (mut cursor, mut targets, mut node) = (Cursor(bytes), Vec::new(), 0u32);
    while !cursor.is_at_end() {
        let len: u8 = cursor.value()?;
        let name = str::from_utf8(cursor.bytes(len.into())?)
            .map_err(|_| FormatError::damaged("a name in a clip is not UTF-8"))?;
        node = match cursor.value()? {
            LONG_STEP => cursor.value()?,
            step => node.saturating_add(step.into()),
        };
        targets.push((name, node));
    }
    Ok(targets)
}
