//! Finds which object of a file's new version is which of the old, in time linear in their number.
//!
//! An object is known by its `id` key, or else by a name that no other in its file has. Either holds
//! wherever it is moved. The rest are told from their siblings by what they show and where.

use std::{
    collections::{HashMap, hash_map::IntoValues},
    hash::{DefaultHasher, Hash, Hasher},
};

use lodestone_formats::scene::LastingId;

use super::{authored::ROUNDING, tree::Tree};

/// What siblings are compared by, besides their names and ids.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Everything,
    /// Its values were tuned.
    PlaceAndKind,
    /// It was moved.
    Kind,
    /// It shows something else.
    Place,
    /// Both, which only an object with a name outlasts.
    Name,
}

struct Matcher<'a> {
    old: Tree<'a>,
    new: Tree<'a>,
    /// For each new object, the old one.
    matches: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

/// For each object of `new`, the index of the one in `old` that it is, if any.
pub(super) fn match_objects(old: Tree<'_>, new: Tree<'_>) -> Vec<Option<usize>> {
    let (matches, is_taken) = (vec![None; new.len()], vec![false; old.len()]);
    let mut matcher = Matcher { old, new, matches, is_taken };
    let name = |tree: Tree<'_>, index| {
        Some(tree.name(index)).filter(|name| !name.is_empty()).map(LastingId::named)
    };
    matcher.pair_unique(&|tree, index| tree.id(index).or_else(|| name(tree, index)));
    // An object may also have gained an id, or lost it.
    matcher.pair_unique(&name);

    // Parents come first, so each is settled by the time that its children are looked at.
    let [old_children, new_children] = [old, new].map(|tree| {
        let mut children = HashMap::<_, Vec<_>>::new();
        (0..tree.len())
            .for_each(|index| children.entry(tree.parent(index)).or_default().push(index));
        children
    });
    for parent in std::iter::once(None).chain((0..new.len()).map(Some)) {
        let old_parent = parent.map_or(Some(None), |parent| matcher.matches[parent].map(Some));
        let before = old_parent.and_then(|parent| old_children.get(&parent));
        if let Some((before, after)) = before.zip(new_children.get(&parent)) {
            use Likeness::*;
            for likeness in [Everything, PlaceAndKind, Kind, Place, Name] {
                matcher.pair_siblings(before, after, likeness);
            }
        }
    }
    matcher.matches
}

impl Matcher<'_> {
    /// Pairs the objects whose key no other has in either version.
    fn pair_unique(&mut self, key: &dyn Fn(Tree<'_>, usize) -> Option<LastingId>) {
        let key = |tree: Tree<'_>, index| key(tree, index).map(LastingId::to_bits);
        for [before, after] in self.group(0..self.old.len(), 0..self.new.len(), &key) {
            if let ([before], [after]) = (&before[..], &after[..])
                && self.old.id(*before).zip(self.new.id(*after)).is_none_or(|(old, new)| old == new)
            {
                self.pair(*before, *after);
            }
        }
    }

    /// Pairs alike siblings in the order of their files.
    fn pair_siblings(&mut self, before: &[usize], after: &[usize], likeness: Likeness) {
        let key = |tree: Tree<'_>, index| fingerprint(tree, index, likeness);
        let has_place = !matches!(likeness, Likeness::Kind | Likeness::Name);
        for [before, after] in self.group(before.iter().copied(), after.iter().copied(), &key) {
            // Where some have also come or gone, nothing tells which of them were moved.
            if has_place || before.len() == after.len() {
                before.into_iter().zip(after).for_each(|(before, after)| self.pair(before, after));
            }
        }
    }

    /// The old and the new objects that have each key, of those that are not paired yet.
    fn group(
        &self,
        before: impl Iterator<Item = usize>,
        after: impl Iterator<Item = usize>,
        key: &dyn Fn(Tree<'_>, usize) -> Option<u64>,
    ) -> IntoValues<u64, [Vec<usize>; 2]> {
        let before =
            before.filter(|&index| !self.is_taken[index]).map(|index| (0, self.old, index));
        let after = after.filter(|&index| self.matches[index].is_none());
        let mut groups = HashMap::<u64, [Vec<usize>; 2]>::new();
        for (side, tree, index) in before.chain(after.map(|index| (1, self.new, index))) {
            if let Some(key) = key(tree, index) {
                groups.entry(key).or_default()[side].push(index);
            }
        }
        groups.into_values()
    }

    fn pair(&mut self, before: usize, after: usize) {
        (self.is_taken[before], self.matches[after]) = (true, Some(before));
    }
}

fn fingerprint(tree: Tree<'_>, index: usize, likeness: Likeness) -> Option<u64> {
    use Likeness::*;
    let (object, hasher) = (tree.object(index), &mut DefaultHasher::new());
    (object.name, tree.id(index)).hash(hasher);
    if matches!(likeness, Everything | PlaceAndKind | Place) {
        let rounded = |value: f32| (value / ROUNDING).round() as i64;
        object.transform.matrix().to_cols_array().map(rounded).hash(hasher);
    }
    if matches!(likeness, Everything | PlaceAndKind | Kind) {
        (tree.shown(index), object.light.is_some(), object.camera.is_some()).hash(hasher);
        object.components.iter().for_each(|data| data.name.hash(hasher));
    }
    if likeness == Everything {
        (object.active, object.tint.to_array().map(f32::to_bits)).hash(hasher);
        object.components.iter().for_each(|data| data.json.hash(hasher));
    }
    (likeness != Name || !object.name.is_empty()).then(|| hasher.finish())
}
