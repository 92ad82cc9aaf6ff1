//! The `blend` table of a rule.

use std::{fmt, num::NonZeroU32, str::FromStr, time::Duration};

use lodestone_engine::RuleSettings;
use serde::{Deserialize, Serialize};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BlendRule {
    /// `None` means the version that saved the file.
    pub version: Option<Version>,
    /// In seconds.
    timeout: Option<NonZeroU32>,
}

impl BlendRule {
    pub fn timeout(&self) -> Duration {
        self.timeout.map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.get().into()))
    }
}

impl RuleSettings for BlendRule {
    const SECTION: &'static str = "blend";
}

/// A version of Blender. One with no `patch` stands for all of its corrective releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: Option<u32>,
}

impl Version {
    pub fn admits(self, found: Self) -> bool {
        self == found || self == found.series()
    }

    pub fn is_older_than(self, other: Self) -> bool {
        (self.major, self.minor) < (other.major, other.minor)
    }

    pub fn series(self) -> Self {
        Self { patch: None, ..self }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Result<Vec<u32>, _> = text.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major, minor]) => Ok(Self { major, minor, patch: None }),
            Ok(&[major, minor, patch]) => Ok(Self { major, minor, patch: Some(patch) }),
            _ => Err(format!("`{text}` is no version of Blender, such as \"4.5\" or \"4.5.3\"")),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}
