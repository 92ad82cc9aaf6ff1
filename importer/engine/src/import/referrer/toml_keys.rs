//! Rewrites strings of a TOML file in place, so that its comments and layout stay.

use std::ops::Range;

use toml::{Spanned, de::DeValue};

use super::Referrer;
use crate::{
    Result,
    files::{names, text},
};

impl Referrer<'_> {
    /// Rewrites the paths of files that a TOML file has under `keys`.
    ///
    /// A key is dotted, as `objects.*.model` is. `*` stands for any one key or item of an array, and
    /// `**` for any number of them. What is not a string is passed over.
    pub fn toml_paths(&mut self, keys: &[&str]) -> Result<()> {
        self.toml_strings(keys, |file, path| file.new_path(path))
    }

    /// Like [`Referrer::toml_paths`], for keys that hold the paths of folders.
    pub fn toml_folders(&mut self, keys: &[&str]) -> Result<()> {
        self.toml_strings(keys, |file, path| file.new_folder_path(path))
    }

    /// Replaces each string under `keys` for which `new_text` gives another.
    pub(crate) fn toml_strings(
        &mut self,
        keys: &[&str],
        mut new_text: impl FnMut(&mut Self, &str) -> Option<String>,
    ) -> Result<()> {
        let content = self.content();
        let text = text::decode(&content)?;
        let table = text::parse_table(&text, &text, 0)?;
        let document = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        let mut strings = Vec::new();
        for key in keys {
            find(&document, &key.split('.').collect::<Vec<_>>(), &mut strings);
        }
        for (span, old) in strings {
            if let Some(new) = new_text(self, old) {
                self.replace(span.clone(), quoted(&new, &text[span]));
            }
        }
        Ok(())
    }

    fn new_folder_path(&mut self, path: &str) -> Option<String> {
        let (folder, renaming) = (names::join(self.name, path), self.project.renaming);
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.project.tree.folder_position(&prefix).filter(|_| !path.is_empty())?;
        let is_file = self.project.moved == [renaming.from.as_str()];
        if is_file
            && [&renaming.from, &renaming.to].iter().any(|name| names::prefix(name) == prefix)
        {
            self.note(format!("it takes the files of the folder \"{path}\", and those change"));
        }
        self.respell(path, &folder)
    }
}

/// The parser limits the depth, and with it this recursion.
fn find<'v>(
    value: &'v Spanned<DeValue<'_>>,
    key: &[&str],
    found: &mut Vec<(Range<usize>, &'v str)>,
) {
    let Some((&first, rest)) = key.split_first() else {
        return found.extend(value.get_ref().as_str().map(|text| (value.span(), text)));
    };
    if first == "**" {
        find(value, rest, found);
    }
    let below = if first == "**" { key } else { rest };
    let is_any = matches!(first, "*" | "**");
    match value.get_ref() {
        DeValue::Table(table) => {
            let entries =
                table.iter().filter(|(name, _)| is_any || name.get_ref().as_ref() == first);
            entries.for_each(|(_, inner)| find(inner, below, found));
        }
        DeValue::Array(items) if is_any => items.iter().for_each(|item| find(item, below, found)),
        _ => {}
    }
}

/// `text` as a TOML string, in the quotes of `old` if it can stand in those.
fn quoted(text: &str, old: &str) -> String {
    if old.starts_with('\'') && !text.contains(|letter: char| letter == '\'' || letter.is_control())
    {
        return format!("'{text}'");
    }
    // JSON's escapes are all TOML's too.
    serde_json::Value::from(text).to_string()
}
