//! Names for the parts of a file.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

pub(crate) use lodestone_engine::names::{file_name, stem};

/// The last component of each part's asset name: the author's name where that is unique ignoring case
/// and cannot be taken for an index, otherwise the index.
pub(crate) fn part_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let names: Vec<String> = names.map(|name| name.nfc().collect()).collect();
    let mut counts = HashMap::<String, usize>::new();
    for name in &names {
        *counts.entry(name.to_lowercase()).or_default() += 1;
    }
    let is_usable = |name: &String| {
        counts[&name.to_lowercase()] == 1
            && name.len() <= 255
            && !name.bytes().all(|byte| byte.is_ascii_digit())
            && !name.chars().any(char::is_control)
    };
    names
        .into_iter()
        .enumerate()
        .map(|(index, name)| Some(name).filter(is_usable).unwrap_or_else(|| index.to_string()))
        .collect()
}
