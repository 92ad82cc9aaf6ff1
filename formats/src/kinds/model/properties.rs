//! What the custom properties of a model's nodes have been cooked to.

use rkyv::{Archive, Deserialize, Serialize};

use crate::{AssetId, kinds::space::finite};

/// Data that only the game understands.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Component {
    /// The name that the game registers its type under.
    pub name: String,
    /// The value as JSON. A reference to an asset is that asset's name.
    pub json: String,
}

/// The clip that an object plays from the moment that it is spawned.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ObjectClip {
    /// The name of one of the model's own clips, or else the name that `asset` is played under.
    pub name: String,
    /// A clip from another file.
    pub asset: Option<AssetId>,
    /// Whether time wraps at the end, whatever the clip itself says.
    pub looping: bool,
    /// Whether the author has left `looping` open, for [`Self::follow`] to decide.
    pub follows_clip: bool,
    /// Multiplies time.
    pub speed: f32,
}

impl ObjectClip {
    /// A clip that loops at its own speed.
    pub fn new(name: impl Into<String>, asset: Option<AssetId>) -> Self {
        Self { name: name.into(), asset, looping: true, follows_clip: false, speed: 1.0 }
    }

    /// Takes the object's `loop`, which may be absent.
    pub fn set_loop(&mut self, looping: Option<bool>) {
        (self.looping, self.follows_clip) = (looping.unwrap_or(true), looping.is_none());
    }

    /// An object with no `loop` of its own loops, unless its clip is declared to play once.
    pub fn follow(&mut self, plays_once: bool) {
        if self.follows_clip {
            self.set_loop(Some(!plays_once));
        }
    }
}

/// What a node says of the object that it becomes when its model is a [`Level`](crate::scene::Level).
///
/// The assets that it names are streamed dependencies of the model.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeKeys {
    /// The text that its lasting id follows from, in place of its name.
    pub id: Option<String>,
    /// Whether it never moves.
    pub is_static: Option<bool>,
    /// Whether it starts switched off.
    pub inactive: bool,
    /// Multiplies its base colours, and those below it.
    pub tint: Option<[f32; 4]>,
    /// Replaces its materials, and those below it.
    pub material: Option<AssetId>,
    /// The clip that it plays.
    pub clip: Option<ObjectClip>,
    /// A model that it shows in place of its own mesh.
    pub model: Option<AssetId>,
    /// A scene that it nests in place of its own mesh.
    pub scene: Option<AssetId>,
    /// The model that it was linked from, and its name there.
    pub link: Option<(AssetId, String)>,
    /// Whether it is only a collision shape.
    pub is_collider: bool,
    /// The node that it is a collision shape of.
    pub collider_of: Option<u32>,
    /// Why its properties cannot make an object: an error's code and its message. A model that is
    /// never used as a level is not at fault.
    pub fault: Option<(String, String)>,
}

/// Whether a tint and a clip hold only finite numbers.
pub(crate) fn are_finite(tint: Option<[f32; 4]>, clip: Option<&ObjectClip>) -> bool {
    tint.is_none_or(|tint| finite(&tint)) && clip.is_none_or(|clip| clip.speed.is_finite())
}
