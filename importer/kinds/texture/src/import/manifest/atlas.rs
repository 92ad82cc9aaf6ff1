//! `[atlas]`: which files are its members, and with what settings.

use std::collections::{BTreeMap, HashSet};

use lodestone_engine::{Result, names};
use serde::Deserialize;
use toml::Spanned;

use super::file::{ManifestFile, Reference, invalid};
use crate::{
    compose::{
        cut::MAX_FRAMES,
        sheet::{Member, Sheet},
    },
    import::{
        drawing,
        names::{DRAWING_SUFFIXES, is_image_name, is_manifest},
    },
    settings::sprite::{Padding, SpriteRule},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Atlas {
    folder: Option<Reference>,
    #[serde(default)]
    sprites: Vec<Reference>,
    padding: Option<Padding>,
    trim: Option<bool>,
}

impl Atlas {
    /// A member's settings are those under its name, then `for_all`, and then its own file's rules.
    pub fn sheet(
        self,
        manifest: &ManifestFile<'_>,
        mut by_name: BTreeMap<String, Spanned<SpriteRule>>,
        for_all: SpriteRule,
    ) -> Result<Sheet> {
        let for_all = SpriteRule { trim: for_all.trim.or(self.trim), ..for_all };
        let mut references = self.sprites;
        if let Some(folder) = &self.folder {
            let files = pictures_in(manifest, &manifest.resolve(folder)?, &references)?;
            references
                .extend(files.iter().map(|file| Spanned::new(folder.span(), format!("/{file}"))));
        }
        if !(1..=MAX_FRAMES).contains(&references.len()) {
            let message = format!("the atlas has {} sprites", references.len());
            let help = format!("name 1 to {MAX_FRAMES} pictures with `sprites` or `folder`");
            return Err(invalid(message).help(help));
        }
        let mut members = BTreeMap::new();
        for (reference, (file, _)) in references.iter().zip(manifest.pictures(&references)?) {
            let name = sprite_name(reference.get_ref());
            let of_file =
                manifest.cx.rule_of(&manifest.resolve(reference)?, SpriteRule::MEMBER_KEYS)?;
            let named = by_name.remove(name).map(Spanned::into_inner).unwrap_or_default();
            let member =
                Member { name: name.into(), file, rule: named.or(for_all.clone()).or(of_file) };
            if members.insert(name, member).is_some() {
                let error = invalid(format!("two sprites are called `{name}`"))
                    .help("a sprite is named after its file, without the extension: rename one");
                return Err(manifest.error_at(reference.span(), error));
            }
        }
        if let Some((name, settings)) = by_name.pop_first() {
            let error = invalid(format!("the atlas has no sprite called `{name}`"))
                .help("a sprite is named after its file, without the extension");
            return Err(manifest.error_at(settings.span(), error));
        }
        let padding = for_all.padding.or(self.padding).unwrap_or_default().0;
        Ok(Sheet { members: members.into_values().collect(), padding })
    }
}

fn sprite_name(path: &str) -> &str {
    let stem = names::stem(path);
    if is_manifest(path) { names::stem(stem) } else { stem }
}

/// The pictures directly in a folder. A drawing gives way to its export, and to a `listed` sprite.
fn pictures_in(
    manifest: &ManifestFile<'_>,
    folder: &str,
    listed: &[Reference],
) -> Result<Vec<String>> {
    let files = manifest.cx.list(folder);
    let mut pictures: Vec<_> =
        files.iter().filter(|file| is_image_name(file) && !is_manifest(file)).collect();
    let paths = listed.iter().map(Spanned::get_ref).chain(pictures.iter().copied());
    let mut taken: HashSet<_> = paths.map(|path| sprite_name(path)).collect();
    for suffix in DRAWING_SUFFIXES {
        for file in files.iter().filter(|file| names::has_ending(file, suffix)) {
            if !taken.contains(sprite_name(file))
                && drawing::why_no_picture(file, &manifest.cx.read(file)?).is_none()
            {
                taken.insert(sprite_name(file));
                pictures.push(file);
            }
        }
    }
    Ok(pictures.into_iter().cloned().collect())
}
