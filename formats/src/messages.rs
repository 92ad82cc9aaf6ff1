//! The parts of error messages that the importer and the runtime both need.

use std::{any::Any, cmp::Reverse};

/// The candidate that `name` is most likely a mistake for: a typo, or the right file in the wrong
/// folder. Case and the direction of slashes do not count.
pub fn nearest_name<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    /// A file of the same name in another folder ranks with a typo of this many edits.
    const MOVED: usize = 2;
    let wanted = name.replace('\\', "/").to_lowercase();
    let length = wanted.chars().count();
    let mut limit = (length / 3).clamp(MOVED, 8);
    let scored = candidates.into_iter().filter_map(|candidate| {
        let lower = candidate.to_lowercase();
        // The lengths alone rule out most names, and more of them as closer ones are found.
        let edits = (lower.chars().count().abs_diff(length) <= limit)
            .then(|| strsim::osa_distance(&wanted, &lower))
            .filter(|&edits| edits <= limit);
        let moved = (file_name(&lower) == file_name(&wanted)).then_some(MOVED);
        let distance = edits.into_iter().chain(moved).min()?;
        limit = limit.min(distance);
        // Of several files that have moved, the one with more of the same folders is meant.
        let segments = lower.rsplit('/').zip(wanted.rsplit('/'));
        let shared_segments = segments.take_while(|(a, b)| a == b).count();
        Some((distance, Reverse(shared_segments), candidate))
    });
    scored.min().map(|(.., candidate)| candidate)
}

/// The name without its folders, but with the part after any `#`.
fn file_name(name: &str) -> &str {
    let path = name.split('#').next().unwrap_or(name);
    &name[path.rfind('/').map_or(0, |slash| slash + 1)..]
}

/// The message of a panic that [`std::panic::catch_unwind`] has caught.
pub fn panic_text(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let literal = payload.downcast_ref::<&str>().copied();
    formatted.or(literal).unwrap_or("no message")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_or_a_moved_file_is_found_and_another_files_part_is_not() {
        let names =
            ["old/wood/oak.png", "props/cart.glb", "props/cart.glb#mesh/Body", "stone/oak.png"];
        let nearest = |name| nearest_name(name, names);
        assert_eq!(nearest("Props\\crat.glb"), Some("props/cart.glb"));
        assert_eq!(nearest("textures/wood/oak.png"), Some("old/wood/oak.png"));
        assert_eq!(nearest("cart.glb#mesh/Body"), Some("props/cart.glb#mesh/Body"));
        assert_eq!(nearest("characters/blacksmith.fbx#mesh/Body"), None);
    }
}
