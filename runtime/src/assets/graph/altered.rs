//! The blobs that a game has laid over its builds.
//!
//! A game that paints alters a texture in every frame. Restarting its reload each time would never let
//! one finish, so a loaded asset takes up its newest alteration only once the last reloads have landed.

use std::sync::Arc;

use lodestone_formats::{AssetId, Kind};

use super::{
    Graph,
    node::{Content, GameBlob, Origin},
};
use crate::{
    AssetInfo,
    archive::{Archive, BlobSource},
};

/// One asset's blob, in place of that of any build.
pub(crate) struct Alteration {
    pub name: Box<str>,
    pub kind: Kind,
    pub blob: Arc<GameBlob>,
}

impl Alteration {
    #[cfg(feature = "editing")]
    pub fn new(name: &str, kind: Kind, bytes: lodestone_formats::Bytes) -> Self {
        let hash = lodestone_formats::BlobHash::of(&bytes);
        let blob = GameBlob { hash, bytes, needs: Vec::new(), loader: None };
        Self { name: name.into(), kind, blob: Arc::new(blob) }
    }

    pub fn info(&self) -> AssetInfo {
        AssetInfo {
            name: self.name.to_string(),
            id: AssetId::of(&self.name),
            kind: self.kind,
            hash: self.blob.hash,
            bytes: self.blob.bytes.len() as u64,
            needs: Vec::new(),
            streams: Vec::new(),
        }
    }

    pub fn stored(&self) -> BlobSource {
        BlobSource::Memory(self.blob.bytes.clone())
    }
}

impl Graph {
    pub fn alteration(&self, id: AssetId) -> Option<&Alteration> {
        self.alterations.get(&id)
    }

    pub fn alterations(&self) -> impl Iterator<Item = &Alteration> {
        self.alterations.values()
    }

    /// What an asset is to be loaded from, and its name. `hint` is its position in a build that has it.
    pub(super) fn locate(
        &self,
        id: AssetId,
        hint: Option<(&Archive, u32)>,
    ) -> (Content, Option<Box<str>>) {
        let Some(Alteration { name, kind, blob }) = self.alteration(id) else {
            return Content::found(self.mounts.find_with_hint(id, hint));
        };
        let (len, origin) = (blob.bytes.len() as u64, Origin::GameBlob(blob.clone()));
        (Content { kind: *kind, len, origin }, Some(name.clone()))
    }

    /// Reloads the assets whose alterations have changed, unless their first load is under way.
    pub(super) fn take_up_alterations(&mut self) {
        let mut changed = Vec::new();
        for id in std::mem::take(&mut self.newly_altered) {
            match self.by_id.get(&id) {
                Some(&index) if self.nodes[index].phase.is_pending() => {
                    self.newly_altered.insert(id);
                }
                Some(&index) => {
                    self.replace_content(index, self.locate(id, None).0);
                    changed.push(index);
                }
                None => {}
            }
        }
        self.restart(changed);
    }
}

#[cfg(feature = "editing")]
impl Graph {
    pub fn alter(&mut self, alteration: Alteration) {
        let id = AssetId::of(&alteration.name);
        let earlier = self.alterations.insert(id, alteration);
        self.follow_alteration(id, earlier.is_some());
    }

    pub fn revert(&mut self, id: AssetId) -> bool {
        let was_altered = self.alterations.remove(&id).is_some();
        if was_altered {
            self.follow_alteration(id, false);
        }
        was_altered
    }

    fn follow_alteration(&mut self, id: AssetId, is_repeat: bool) {
        let Some(&index) = self.by_id.get(&id) else { return };
        let node = &self.nodes[index];
        if node.has_value || is_repeat && node.phase.is_pending() {
            self.newly_altered.insert(id);
        } else {
            // Nobody has seen it yet, so nobody need ever see the old content.
            self.replace_content(index, self.locate(id, None).0);
            self.restart(vec![index]);
        }
    }
}
