//! The keys of a `*.clip.toml`. Numbers are checked as they are read, so errors have their line.

use std::collections::BTreeMap;

use glam::DVec3;
use serde::Deserialize;
use toml::Spanned;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ClipFile {
    pub model: Spanned<String>,
    #[serde(rename = "loop")]
    pub looping: Option<bool>,
    pub duration: Option<Spanned<Seconds>>,
    #[serde(default)]
    pub events: Vec<Event>,
    #[serde(default)]
    pub nodes: BTreeMap<Spanned<String>, NodeKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { time = 0.5, name = \"step\" }")]
pub(super) struct Event {
    pub time: Seconds,
    pub name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with the node's `keys`")]
pub(super) struct NodeKeys {
    pub pivot: Option<Spanned<Pivot>>,
    #[serde(default)]
    pub ease: Ease,
    pub keys: Vec<Spanned<Key>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { time = 1, rotation = [0, 90, 0] }")]
pub(super) struct Key {
    pub time: Seconds,
    pub position: Option<Triple>,
    pub rotation: Option<Triple>,
    pub scale: Option<Scale>,
    pub ease: Option<Ease>,
}

/// How a key is reached from the one before.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Ease {
    Step,
    #[default]
    Linear,
    In,
    Out,
    InOut,
}

impl Ease {
    /// The share of the way that is done after `share` of the time, which is less than 1.
    pub fn apply(self, share: f64) -> f64 {
        match self {
            Self::Step => 0.0,
            Self::Linear => share,
            Self::In => share * share,
            Self::Out => share * (2.0 - share),
            Self::InOut => share * share * (3.0 - 2.0 * share),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected three numbers, or a side such as \"top\"")]
pub(super) enum Pivot {
    Offset(Triple),
    Side(String),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f32")]
pub(super) struct Seconds(pub f32);

impl TryFrom<f32> for Seconds {
    type Error = String;

    fn try_from(seconds: f32) -> Result<Self, String> {
        if (0.0..=86_400.0).contains(&seconds) {
            Ok(Self(seconds.abs()))
        } else {
            Err(format!("{seconds} is not a time from 0 to 86400 seconds"))
        }
    }
}

/// It is read as a list, because an array would let a fourth number pass unnoticed.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub(super) struct Triple(pub DVec3);

impl TryFrom<Vec<f64>> for Triple {
    type Error = String;

    fn try_from(numbers: Vec<f64>) -> Result<Self, String> {
        if numbers.len() == 3 && numbers.iter().all(|number| number.abs() <= 1e6) {
            Ok(Self(DVec3::from_slice(&numbers)))
        } else {
            Err(format!("{numbers:?} is not three numbers from -1000000 to 1000000"))
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Factors")]
pub(super) struct Scale(pub DVec3);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected one number, or three as [x, y, z]")]
enum Factors {
    Uniform(f64),
    Axes(Vec<f64>),
}

impl TryFrom<Factors> for Scale {
    type Error = String;

    fn try_from(factors: Factors) -> Result<Self, String> {
        let factors = match factors {
            Factors::Uniform(factor) => vec![factor; 3],
            Factors::Axes(factors) => factors,
        };
        Triple::try_from(factors).map(|Triple(factors)| Self(factors))
    }
}
