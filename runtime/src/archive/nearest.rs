//! Suggests a name for one that is unknown.

use lodestone_formats::Index;

/// The name that `wanted` is most likely a slip for: a typo, or the right file in the wrong folder.
pub(crate) fn nearest_name(wanted: &str, indexes: &[Index]) -> Option<String> {
    let wanted = wanted.replace('\\', "/").to_lowercase();
    let mut limit = (wanted.len() / 3).max(2);
    let (mut nearest, mut same_file) = (None, None);
    for entry in indexes.iter().flat_map(Index::entries).flatten() {
        if same_file.is_none() && file_name(entry.name).eq_ignore_ascii_case(file_name(&wanted)) {
            same_file = Some(entry.name);
        }
        // The lengths alone rule out most names.
        if entry.name.len().abs_diff(wanted.len()) > limit {
            continue;
        }
        let distance = strsim::osa_distance(&entry.name.to_lowercase(), &wanted);
        if distance <= limit {
            nearest = Some((entry.name, distance));
            let Some(closer) = distance.checked_sub(1) else {
                break;
            };
            limit = closer;
        }
    }
    let slip = nearest.filter(|&(_, distance)| distance <= 2 || same_file.is_none());
    slip.map(|(name, _)| name).or(same_file).map(str::to_owned)
}

/// The name without its folders, but with its part.
fn file_name(name: &str) -> &str {
    let path = name.split('#').next().unwrap_or(name);
    &name[path.rfind('/').map_or(0, |slash| slash + 1)..]
}
