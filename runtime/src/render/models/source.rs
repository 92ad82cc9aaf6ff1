//! The WGSL of the model shader, alone or joined with a material's own.
//!
//! WGSL has one namespace. So that a material may use any name, the renderer's own get a prefix.

use std::collections::HashSet;

use lodestone_formats::mesh::FRAME_WGSL;

use crate::render::pipeline::wgsl;

/// Starts the renderer's names, entry points and overrides included, in a joined shader.
pub(super) const PREFIX: &str = "lodestone_";

/// Which of the two functions a material's shader has.
#[derive(Clone, Copy, Default)]
pub(super) struct Hooks {
    pub vertex: bool,
    pub surface: bool,
}

/// The renderer's part, which calls `hooks`.
pub(super) fn renderers(hooks: Hooks) -> String {
    let parts = [
        wgsl!("color", "frame", "shadow", "lighting", "surroundings"),
        FRAME_WGSL,
        wgsl!("mesh", "material", "model"),
        match hooks.vertex {
            true => wgsl!("own_vertex"),
            false => wgsl!("plain_vertex"),
        },
        match hooks.surface {
            true => wgsl!("own_surface"),
            false => wgsl!("plain_surface"),
        },
    ];
    parts.concat()
}

/// `own` comes first: it may start with directives, and errors then have its line numbers.
pub(super) fn joined(own: &str, hooks: Hooks) -> String {
    let renderers = renderers(hooks);
    let declared: HashSet<_> = renderers.lines().filter_map(declared_name).collect();
    let mut text = format!("{own}\n");
    for piece in renderers.split_inclusive(is_separator) {
        if declared.contains(piece.trim_end_matches(is_separator)) {
            text.push_str(PREFIX);
        }
        text.push_str(piece.strip_prefix("user_").unwrap_or(piece));
    }
    text
}

/// The name that a line declares at module scope. Only such lines start in the first column.
fn declared_name(line: &str) -> Option<&str> {
    if line.starts_with([' ', '/']) {
        return None;
    }
    let is_keyword = |word: &&str| ["fn", "struct", "const", "override", "var"].contains(word);
    let words = line.split(is_separator).filter(|word| !word.is_empty());
    let mut after = words.skip_while(|word| !is_keyword(word)).skip(1);
    after.find(|word| !["storage", "uniform"].contains(word))
}

fn is_separator(c: char) -> bool {
    !(c.is_alphanumeric() || c == '_')
}
