//! One model through the importer, and its clips as the runtime has them.

use lodestone_runtime::{
    Archive, AssetId,
    animation::AnimationClip,
    formats::{
        Blob,
        animation::Clip,
        model::{Model, Part},
    },
    source::Folder,
};
use lodestone_testkit::Project;

use crate::reference::Reference;

pub struct Cooked {
    pub model: Model,
    /// In the order of the source's animations.
    pub clips: Vec<AnimationClip>,
    pub blobs: Vec<Blob<Clip>>,
    /// What the clips take in the packs, with zstd.
    pub stored_bytes: u64,
}

/// A project that spends little time on anything but clips. `animation` is that table of its rule.
pub fn project(animation: &str) -> Project {
    let pipeline = format!(
        "[platforms.desktop]\ntextures = \"rgba\"\nmax_texture_size = 4\ncompression = \"zstd\"\n\
         [[rules]]\nmatch = \"**/*.{{glb,gltf,fbx}}\"\nanimation = {{ {animation} }}\n\
         mesh = {{ lods = [], tangents = false }}\n"
    );
    Project::new(env!("CARGO_BIN_EXE_test-importer"), &pipeline)
}

impl Cooked {
    pub fn new(glb: &[u8], animation: &str) -> Self {
        let project = project(animation);
        project.write("a.glb", glb);
        project.cook();
        let build = Archive::open(Folder::new(project.built("desktop"))).unwrap();
        let model =
            Model::from_blob(&Blob::parse(build.read(AssetId::of("a.glb")).unwrap()).unwrap())
                .unwrap();
        let blobs: Vec<Blob<Clip>> = model
            .clips
            .iter()
            .map(|part| Blob::parse(build.read(part.asset).unwrap()).unwrap())
            .collect();
        let load = |(part, blob): (&Part, &Blob<Clip>)| {
            AnimationClip::from_blob(&part.name, blob.clone()).unwrap()
        };
        let stored = model
            .clips
            .iter()
            .map(|part| build.index().find(part.asset).unwrap().unwrap().location.stored_len);
        Self {
            clips: model.clips.iter().zip(&blobs).map(load).collect(),
            stored_bytes: stored.sum(),
            blobs,
            model,
        }
    }

    /// What the clips take in memory.
    pub fn bytes(&self) -> usize {
        self.blobs.iter().map(|blob| blob.bytes().len()).sum()
    }

    /// For each clip, [`Reference::error`].
    pub fn errors(&self, reference: &Reference, most_moments: usize) -> Vec<f64> {
        let clips = self.clips.iter().enumerate();
        clips
            .map(|(number, clip)| reference.error(number, &self.model, clip, most_moments))
            .collect()
    }
}
