//! Finds the name that a user probably meant.

use lodestone_formats::messages::nearest_name;

/// Names among which the nearest is found many times, each in about the same time however many
/// they are.
///
/// A slip or a move leaves the start of a name or its end as it was. So the name that was meant lies
/// close by in the order of starts, or in that of ends.
pub(crate) struct NameIndex {
    names: Vec<String>,
    /// For each of [`sort_keys`], that key of each name with the name's position, sorted.
    orders: [Vec<(String, usize)>; 2],
}

impl NameIndex {
    /// How many names to each side are compared, in each order.
    const REACH: usize = 16;

    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let names: Vec<String> = names.map(String::from).collect();
        let mut orders = [Vec::new(), Vec::new()];
        for (position, name) in names.iter().enumerate() {
            for (order, key) in orders.iter_mut().zip(sort_keys(name)) {
                order.push((key, position));
            }
        }
        orders.iter_mut().for_each(|order| order.sort_unstable());
        Self { names, orders }
    }

    /// The names that are worth giving to [`nearest_name`].
    pub fn around(&self, name: &str) -> Vec<&str> {
        let mut close = Vec::new();
        for (order, key) in self.orders.iter().zip(sort_keys(name)) {
            let at = order.partition_point(|(other, _)| *other < key);
            let end = order.len().min(at + Self::REACH);
            let around = order[at.saturating_sub(Self::REACH)..end].iter();
            close.extend(around.map(|&(_, position)| self.names[position].as_str()));
        }
        close
    }
}

/// A name in lower case, forwards and backwards.
fn sort_keys(name: &str) -> [String; 2] {
    let lower = name.to_lowercase();
    let backwards = lower.chars().rev().collect();
    [lower, backwards]
}

/// "did you mean `x`?", or `otherwise` if nothing is close.
pub fn did_you_mean<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    otherwise: &str,
) -> String {
    match nearest_name(name, candidates) {
        Some(candidate) => format!("did you mean `{candidate}`?"),
        None => otherwise.into(),
    }
}

/// Like [`did_you_mean`], for a short list of choices that can be shown whole.
pub fn one_of(name: &str, choices: &[&str]) -> String {
    let all = format!("use one of `{}`", choices.join("`, `"));
    did_you_mean(name, choices.iter().copied(), &all)
}
