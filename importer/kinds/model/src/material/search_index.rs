//! Picks, of the images with one stem, the one that a model most likely means.
//!
//! Thousands of models may each look for a `diffuse.png` among thousands. So the images under a
//! folder are indexed once for all of them, by every ending of their paths.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use lodestone_texture::is_image_name;
use parking_lot::Mutex;

use crate::source::names::file_name;

/// The images that share a stem.
pub(super) struct StemIndex {
    /// Each name in lower case and as it is, sorted.
    images: Vec<(String, String)>,
    /// By a folder's prefix in lower case.
    folders: Mutex<HashMap<String, Arc<Endings>>>,
}

/// For each ending, the image with the shortest path that has it. An ending is a file's name, or
/// nothing for any name, and then its folders from the innermost outward.
type Endings = HashMap<String, usize>;

impl StemIndex {
    /// The exported images among `files`, and the Photoshop files.
    pub fn by_kind(files: &[String]) -> [Self; 2] {
        [is_image_name, is_photoshop].map(|is_of_kind| Self::new(files, is_of_kind))
    }

    fn new(files: &[String], is_of_kind: fn(&str) -> bool) -> Self {
        let images = files.iter().filter(|file| is_of_kind(file));
        let mut images: Vec<_> = images.map(|name| (name.to_lowercase(), name.clone())).collect();
        images.sort();
        Self { images, folders: Mutex::default() }
    }

    /// A few images, among them the one with the best [`rank`] when the file `base` asks for `wanted`.
    pub fn candidates(&self, base: &str, wanted: &str) -> Vec<String> {
        let (base, wanted) = (base.to_lowercase(), wanted.to_lowercase());
        let slashes = base.rmatch_indices('/').map(|(at, _)| at + 1);
        let mut candidates = Vec::new();
        for end in slashes.chain([0]) {
            let Some(index) = self.under(&base[..end]) else {
                continue;
            };
            let best = |name| endings(name, &wanted).map_while(|ending| index.get(&ending)).last();
            let (of_name, of_stem) = (best(file_name(&wanted)), best(""));
            let found = of_name.into_iter().chain(of_stem);
            candidates.extend(found.map(|&image| self.images[image].1.clone()));
            if of_name.is_some() {
                break;
            }
        }
        candidates
    }

    fn under(&self, prefix: &str) -> Option<Arc<Endings>> {
        let start = self.images.partition_point(|(lower, _)| lower.as_str() < prefix);
        let len = self.images[start..].partition_point(|(lower, _)| lower.starts_with(prefix));
        if len == 0 {
            return None;
        }
        let mut folders = self.folders.lock();
        let index = folders.entry(prefix.into()).or_insert_with(|| {
            let mut images: Vec<_> = (start..start + len).collect();
            images.sort_by_cached_key(|&image| {
                let name = &self.images[image].1;
                (name.matches('/').count(), name)
            });
            let mut index = Endings::new();
            for image in images {
                let path = &self.images[image].0;
                for ending in endings(file_name(path), path).chain(endings("", path)) {
                    index.entry(ending).or_insert(image);
                }
            }
            Arc::new(index)
        });
        Some(Arc::clone(index))
    }
}

/// `name`, and then that with one more of the folders of `path` each time.
fn endings<'a>(name: &str, path: &'a str) -> impl Iterator<Item = String> + use<'a> {
    let mut folders = path.rsplit(['/', '\\']).skip(1);
    std::iter::successors(Some(name.to_owned()), move |ending| {
        Some(format!("{ending}/{}", folders.next()?))
    })
}

pub(super) fn is_photoshop(name: &str) -> bool {
    name.to_lowercase().ends_with(".psd")
}

/// Lower is better: in the model's own pack, then exported rather than layered, then with the whole
/// name rather than the stem, then nearest to the model, then with the most of the author's folders.
pub(super) fn rank(base: &str, wanted: &str, file: &str) -> impl Ord + use<> {
    let folders = |name: &'_ str| -> Vec<String> {
        let mut parts: Vec<String> = name.split(['/', '\\']).map(str::to_lowercase).collect();
        parts.pop();
        parts
    };
    let (home, asked, place) = (folders(base), folders(wanted), folders(file));
    let shared = home.iter().zip(&place).take_while(|(a, b)| a == b).count();
    let ups = home.len() - shared;
    let same_tail = asked.iter().rev().zip(place.iter().rev());
    let is_in_pack = ups == 0 || (ups == 1 && shared > 0);
    (
        !is_in_pack,
        is_photoshop(file),
        file_name(wanted).to_lowercase() != file_name(file).to_lowercase(),
        ups,
        Reverse(same_tail.take_while(|(a, b)| a == b).count()),
        place.len(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_of_all_images_is_a_contender() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut path = |names: &[&str]| {
            let folders = (0..rng.usize(..4)).map(|_| ["a/", "A/", "b/", "c/"][rng.usize(..4)]);
            folders.collect::<String>() + names[rng.usize(..names.len())]
        };
        let names = ["wood.png", "Wood.PNG", "wood.tga"];
        for count in (1..40).cycle().take(400) {
            let files: Vec<_> = (0..count).map(|_| path(&names)).collect();
            let (base, wanted) = (path(&["cart.fbx"]), path(&names));
            let best = |files: &[String]| {
                let ranked = files.iter().map(|file| (rank(&base, &wanted, file), file.clone()));
                ranked.min().map(|(_, file)| file)
            };
            let candidates = StemIndex::new(&files, is_image_name).candidates(&base, &wanted);
            assert_eq!(best(&candidates), best(&files), "{base} {wanted} {files:?}");
        }
    }
}
