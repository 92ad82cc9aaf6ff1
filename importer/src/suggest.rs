//! Finds the name that a user probably meant.

/// The candidate closest to `name`, if any is close enough to be a slip.
///
/// A file with the same name in another folder counts as close.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let wanted = name.to_lowercase();
    let limit = (wanted.chars().count() / 3).clamp(2, 8);
    let scored = candidates.into_iter().filter_map(|candidate| {
        let lower = candidate.to_lowercase();
        let distance = (lower.len().abs_diff(wanted.len()) <= 4 * limit)
            .then(|| strsim::osa_distance(&wanted, &lower))
            .filter(|&distance| distance <= limit);
        let moved = (last_segment(&lower) == last_segment(&wanted)).then_some(2);
        Some((distance.into_iter().chain(moved).min()?, candidate))
    });
    scored.min().map(|(_, candidate)| candidate)
}

/// "did you mean `x`?", or `otherwise` if nothing is close.
pub(crate) fn did_you_mean<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    otherwise: &str,
) -> String {
    match nearest(name, candidates) {
        Some(candidate) => format!("did you mean `{candidate}`?"),
        None => otherwise.into(),
    }
}

/// Like [`did_you_mean`], for a short list of choices that can be shown whole.
pub(crate) fn one_of(name: &str, choices: &[&str]) -> String {
    let all = format!("use one of `{}`", choices.join("`, `"));
    did_you_mean(name, choices.iter().copied(), &all)
}

fn last_segment(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}
