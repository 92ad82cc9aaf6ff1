//! The bytes of a traced block.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::{hits::Hits, traced::Traced};
use crate::{
    arrays,
    rays::{TargetNumbers, Visibility},
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    instance: u64,
    first: u32,
    has_instance: u32,
    receivers: u32,
    reach: f32,
}

/// The arrays before those of the links and the hits, and how many each of these has.
const OWN_ARRAYS: usize = 5;
const ARRAYS_OF_HITS: usize = 6;

impl Traced {
    /// Belongs in the key of a stored result. It is raised whenever tracing would give other bytes.
    pub const VERSION: u32 = 3;

    /// Its stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (instance, first) = self.start.unwrap_or_default();
        let has_instance = self.start.is_some().into();
        let header =
            Header { instance, first, has_instance, receivers: self.receivers, reach: self.reach };
        let mut all = vec![
            bytes_of(&header),
            cast_slice(&self.points),
            cast_slice(&self.glows),
            cast_slice(&self.direct),
            cast_slice(&self.sun),
        ];
        for Hits { visibility, ids } in [&self.links, &self.hits[0], &self.hits[1]] {
            all.extend([
                cast_slice(ids),
                cast_slice(&visibility.seen),
                cast_slice(&visibility.targets),
                cast_slice(&visibility.tints),
                cast_slice(&visibility.counts),
                visibility.hits.as_bytes(),
            ]);
        }
        arrays::join(&all)
    }

    /// Reads what [`Traced::to_bytes`] gave. The caller must have checked them against a hash.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let hits = |nth: usize| {
            let first = OWN_ARRAYS + nth * ARRAYS_OF_HITS;
            let targets: Vec<u32> = arrays::copy(bytes, first + 2)?;
            let visibility = Visibility {
                seen: arrays::copy::<[u32; 2]>(bytes, first + 1)?.into(),
                tints: arrays::copy(bytes, first + 3)?.into(),
                counts: arrays::copy(bytes, first + 4)?.into(),
                hits: if targets.len() <= 1 << 16 {
                    TargetNumbers::Narrow(arrays::copy(bytes, first + 5)?.into())
                } else {
                    TargetNumbers::Wide(arrays::copy(bytes, first + 5)?.into())
                },
                targets: targets.into(),
                ..Visibility::of_hits(Vec::new(), &[], Vec::new())
            };
            Some(Hits { visibility, ids: arrays::copy(bytes, first)? })
        };
        let header: Header = arrays::copy(bytes, 0)?.pop()?;
        Some(Self {
            start: (header.has_instance != 0).then_some((header.instance, header.first)),
            receivers: header.receivers,
            points: arrays::copy(bytes, 1)?,
            reach: header.reach,
            links: hits(0)?,
            hits: [hits(1)?, hits(2)?],
            glows: arrays::copy(bytes, 2)?,
            direct: arrays::copy(bytes, 3)?,
            sun: arrays::copy(bytes, 4)?,
        })
    }
}
