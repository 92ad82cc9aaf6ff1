//! Keeps one of each set of equal pieces, and gives it a name that edits to other objects do not change.

use std::collections::{BTreeMap, BTreeSet};

use super::LevelPiece;
use crate::{Trs, model::Model};

/// The characters of a mesh's name that go into a piece's.
const MAX_LABEL_LEN: usize = 40;

/// Transforms are equal within about one part in this many, since those of copies differ by rounding.
const PRECISION: f32 = 1024.0;

pub(super) struct Catalog<'a> {
    shapes: &'a [u64],
    numbers: BTreeMap<[u8; 32], u32>,
    /// Of the objects that show a piece, the one whose name sorts first supplies it, whatever the
    /// order of the file.
    pieces: Vec<(LevelPiece, &'a str)>,
}

impl<'a> Catalog<'a> {
    pub fn new(shapes: &'a [u64]) -> Self {
        Self { shapes, numbers: BTreeMap::new(), pieces: Vec::new() }
    }

    /// The number of the piece that the object called `owner` shows, enlarged by `scale`.
    pub fn add(&mut self, piece: LevelPiece, owner: &'a str, scale: f32) -> u32 {
        let next = self.pieces.len() as u32;
        let number = match self.fingerprint(&piece, scale) {
            Some(fingerprint) => *self.numbers.entry(fingerprint).or_insert(next),
            None => next,
        };
        match self.pieces.get_mut(number as usize) {
            Some(known) if owner < known.1 => *known = (piece, owner),
            Some(_) => {}
            None => self.pieces.push((piece, owner)),
        }
        number
    }

    pub fn finish(mut self) -> Vec<LevelPiece> {
        let mut order: Vec<usize> = (0..self.pieces.len()).collect();
        order.sort_by_key(|&number| self.pieces[number].1);
        let mut taken = BTreeSet::new();
        for number in order {
            let (piece, owner) = &mut self.pieces[number];
            let model = &piece.piece.model;
            let mesh = model.meshes.first().filter(|_| piece.is_rigid);
            let label = mesh.map_or(*owner, |mesh| &mesh.name);
            let plain = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
            let short: String = label.chars().filter(|&c| plain(c)).take(MAX_LABEL_LEN).collect();

            // Pieces with the same parts are told apart by their owners, and then by their order.
            let mut hasher = identity(model, label);
            let mut hash = hasher.finalize().to_hex()[..8].to_owned();
            if taken.contains(&hash) {
                hash = hasher.update(owner.as_bytes()).finalize().to_hex()[..8].to_owned();
            }
            while !taken.insert(hash.clone()) {
                hasher.update(&(number as u64).to_le_bytes());
                hash = hasher.finalize().to_hex()[..8].to_owned();
            }
            piece.name = if short.is_empty() { hash } else { format!("{short}-{hash}") };
        }
        self.pieces.into_iter().map(|(piece, _)| piece).collect()
    }

    /// The same for pieces that look and collide alike. `None` for one that is too large to be stored.
    fn fingerprint(&self, piece: &LevelPiece, scale: f32) -> Option<[u8; 32]> {
        let mut plain = piece.piece.model.clone();
        let mut scales: Vec<f32> = Vec::with_capacity(plain.nodes.len());
        for node in &mut plain.nodes {
            let above = node.parent.map_or(scale, |parent| scales[parent as usize]);
            scales.push(above * largest_scale(&node.transform));
            node.transform = rounded(node.transform, above);
            // Clips find nodes by name. Any other copy has names of its own, such as `UCX_Wall.002`.
            if piece.is_rigid {
                (node.name, node.extras) = Default::default();
            }
            // These follow from a box along the model's axes, and so differ between turned copies.
            if let Some(lod) = &mut node.lod {
                (lod.near, lod.far) = (0.0, 0.0);
            }
        }
        let mut hasher = blake3::Hasher::new();
        hasher.update(&plain.to_blob().ok()?).update(&[u8::from(piece.is_rigid)]);
        for source in &piece.piece.sources {
            let shape = source.and_then(|node| self.shapes.get(node as usize));
            hasher.update(&shape.copied().unwrap_or(0).to_le_bytes());
        }
        Some(hasher.finalize().into())
    }
}

/// Has hashed what a piece is made of, but no value that an artist tunes.
fn identity(model: &Model, label: &str) -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new();
    // Parts that share a name have assets that are numbered, and the numbers shift.
    for part in model.meshes.iter().chain(&model.materials) {
        let name = if part.name.is_empty() { part.asset.as_bytes() } else { part.name.as_bytes() };
        hasher.update(name).update(&[0]);
    }
    for node in &model.nodes {
        hasher.update(&[node.mesh.as_ref().map_or(0, |shown| 1 + u8::from(shown.no_shadows))]);
    }
    hasher.update(label.as_bytes());
    hasher
}

pub(super) fn largest_scale(transform: &Trs) -> f32 {
    transform.scale.iter().fold(0.0, |most, axis| axis.abs().max(most))
}

/// `above` is how many metres one unit of its translation is.
fn rounded(transform: Trs, above: f32) -> Trs {
    // Places must agree to a millimetre in the level, however large a unit is. A power of two gives
    // copies of nearly one scale the same steps, and leaves round numbers as they are.
    let finer = f32::from_bits((1.5 * above).clamp(1.0, 1e9).to_bits() & 0x7F80_0000);
    // Adding zero turns −0 into 0.
    let round = |value: f32| (value * PRECISION).round() + 0.0;
    let mut rotation = transform.rotation.map(round);
    // A quaternion and its negative are one rotation.
    if rotation.iter().find(|&&value| value != 0.0).is_some_and(|&first| first < 0.0) {
        rotation = rotation.map(|value| 0.0 - value);
    }
    // A quantized mesh hangs from a node with a tiny scale, so a scale keeps its first ten bits instead.
    let leading = |value: f32| f32::from_bits(value.to_bits().wrapping_add(0x1000) & !0x1FFF) + 0.0;
    Trs {
        translation: transform.translation.map(|value| round(value * finer) / finer),
        rotation,
        scale: transform.scale.map(leading),
    }
}
