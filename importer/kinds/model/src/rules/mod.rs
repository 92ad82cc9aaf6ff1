//! The `mesh`, `model` and `animation` tables of a rule.

pub(crate) mod collision;
pub(crate) mod materials;

use std::{collections::BTreeMap, fmt};

use lodestone_engine::RuleSettings;
use serde::{Deserialize, Deserializer, de::Error as _};

use self::{collision::CollisionRule, materials::MaterialRule};

/// How meshes are optimized.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MeshRule {
    /// Shares of the full triangle count. Absent: a default chain that suits the mesh.
    #[serde(deserialize_with = "falling_shares")]
    pub lods: Option<Vec<f32>>,
    /// Whether open edges stay where they are at every level, for pieces that adjoin.
    pub lock_borders: bool,
    /// Whether to generate missing tangents. Absent: where a material needs them.
    pub tangents: Option<bool>,
    /// Whether vertex colours tint the material, or are dropped. Absent: they tint it unless they
    /// seem to be masks.
    pub colors: Option<bool>,
    /// Whether the vertex colours of an FBX or OBJ are linear already.
    pub linear_colors: bool,
    /// The furthest that quantization may move a coordinate, in metres.
    #[serde(deserialize_with = "not_negative")]
    pub position_error: f32,
    /// The furthest that quantization may move a texture coordinate, in texture widths.
    #[serde(deserialize_with = "not_negative")]
    pub uv_error: f32,
    /// Whether every mesh takes the coarsest grid that `position_error` allows, so that pieces from
    /// different files round alike.
    pub shared_grid: bool,
    /// Whether static parts become one mesh, with one submesh for each material.
    pub merge: bool,
    /// Which nodes get which shapes. Absent: those that their author gave any.
    pub collision: Option<CollisionRule>,
    /// The furthest that a mesh, a hull or a decomposition may stray, in metres. Absent: centimetres.
    #[serde(deserialize_with = "some_not_negative")]
    pub collision_error: Option<f32>,
}

impl RuleSettings for MeshRule {
    const SECTION: &'static str = "mesh";
}

impl Default for MeshRule {
    fn default() -> Self {
        Self {
            lods: None,
            lock_borders: false,
            tangents: None,
            colors: None,
            linear_colors: false,
            position_error: 0.00025,
            uv_error: 1.0 / 8192.0,
            shared_grid: false,
            merge: false,
            collision: None,
            collision_error: None,
        }
    }
}

/// Fixes for a model that cannot be exported again.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ModelRule {
    /// Multiplies the model's size.
    #[serde(deserialize_with = "some_positive")]
    pub scale: Option<f32>,
    /// The axis that the model's top points along without this rule.
    pub up: Axis,
    /// Whether names such as `Rock_LOD1` and `UCX_Rock` mark levels and collision shapes. Absent: they do.
    pub node_names: Option<bool>,
    /// What to do with each material, by its name; `*` is every other.
    pub materials: BTreeMap<String, MaterialRule>,
    /// Multiplies the intensity of its lights.
    #[serde(deserialize_with = "some_not_negative")]
    pub light_scale: Option<f32>,
}

impl RuleSettings for ModelRule {
    const SECTION: &'static str = "model";
    const PATH_KEYS: &'static [&'static str] = &["materials.*", "materials.*.textures.*"];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Axis {
    X,
    #[default]
    Y,
    Z,
    #[serde(rename = "-x")]
    MinusX,
    #[serde(rename = "-y")]
    MinusY,
    #[serde(rename = "-z")]
    MinusZ,
}

/// How clips are cut and reduced.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AnimationRule {
    #[serde(rename = "loop")]
    pub looping: Option<bool>,
    /// The first and last frame to keep, as numbered on the author's timeline.
    #[serde(deserialize_with = "rising_frames")]
    pub frames: Option<[f32; 2]>,
    pub root_motion: RootMotion,
    /// Frames a second, for `frames`. Absent: the file's, or 30.
    #[serde(deserialize_with = "some_positive")]
    pub fps: Option<f32>,
    /// The furthest that dropping and rounding keys may move a point, in metres.
    #[serde(deserialize_with = "some_not_negative")]
    pub error: Option<f32>,
    /// Named moments, for each clip that they fall in.
    pub events: Vec<EventKeys>,
    /// Settings for single clips, and new clips that are cut from a take.
    pub clips: BTreeMap<String, ClipRule>,
}

impl RuleSettings for AnimationRule {
    const SECTION: &'static str = "animation";
}

/// One clip's settings; what is absent comes from the [`AnimationRule`].
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ClipRule {
    /// The take that it is cut from.
    pub take: Option<String>,
    #[serde(rename = "loop")]
    pub looping: Option<bool>,
    #[serde(deserialize_with = "rising_frames")]
    pub frames: Option<[f32; 2]>,
    pub root_motion: Option<RootMotion>,
    pub events: Option<Vec<EventKeys>>,
}

/// A named moment of a clip, in a rule or in a take's custom data.
#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenEvent")]
pub(crate) struct EventKeys {
    pub name: String,
    pub at: EventTime,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum EventTime {
    Seconds(f32),
    /// As numbered on the author's timeline.
    Frame(f32),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { name = \"step\", frame = 12 }")]
struct WrittenEvent {
    name: String,
    time: Option<f32>,
    frame: Option<f32>,
}

impl TryFrom<WrittenEvent> for EventKeys {
    type Error = String;

    fn try_from(WrittenEvent { name, time, frame }: WrittenEvent) -> Result<Self, String> {
        match (time, frame) {
            (Some(seconds), None) => Ok(Self { name, at: EventTime::Seconds(seconds) }),
            (None, Some(frame)) => Ok(Self { name, at: EventTime::Frame(frame) }),
            _ => Err(format!("the event {name:?} needs either a `time` in seconds or a `frame`")),
        }
    }
}

impl fmt::Display for EventTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seconds(seconds) => write!(f, "{seconds} s"),
            Self::Frame(frame) => write!(f, "frame {frame}"),
        }
    }
}

/// Whether a bone's travel over the ground is taken out of a clip.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "root_motion is true, false or a bone's name")]
pub(crate) enum RootMotion {
    /// If true, from the topmost bone that travels.
    Enabled(bool),
    Bone(String),
}

impl Default for RootMotion {
    fn default() -> Self {
        Self::Enabled(false)
    }
}

fn checked<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
    is_valid: impl Fn(&T) -> bool,
    expected: &str,
) -> Result<T, D::Error> {
    let value = Some(T::deserialize(from)?).filter(is_valid);
    value.ok_or_else(|| D::Error::custom(format!("expected {expected}")))
}

fn not_negative<'de, D: Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    let is_valid = |value: &f32| (0.0..1e9).contains(value);
    checked(from, is_valid, "a number that is not negative")
}

fn some_not_negative<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f32>, D::Error> {
    not_negative(from).map(Some)
}

fn some_positive<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f32>, D::Error> {
    let is_valid = |value: &f32| (1e-9..1e9).contains(value);
    checked(from, is_valid, "a number above zero").map(Some)
}

fn falling_shares<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<f32>>, D::Error> {
    let is_valid = |shares: &Vec<f32>| {
        shares.len() <= 16
            && shares.iter().all(|&share| share > 0.0 && share < 1.0)
            && shares.is_sorted_by(|finer, coarser| finer > coarser)
    };
    let expected = "up to 16 shares between 0 and 1, largest first, such as [0.5, 0.25]";
    checked(from, is_valid, expected).map(Some)
}

fn rising_frames<'de, D: Deserializer<'de>>(from: D) -> Result<Option<[f32; 2]>, D::Error> {
    let is_valid = |&[first, last]: &[f32; 2]| -1e9 < first && first <= last && last < 1e9;
    checked(from, is_valid, "[first, last], in that order").map(Some)
}
