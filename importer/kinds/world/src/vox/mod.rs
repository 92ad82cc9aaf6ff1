//! MagicaVoxel's `.vox`: models of up to 256³ voxels, a scene graph that places them, and a palette.

mod graph;
mod palette;
mod reader;

use std::collections::BTreeSet;

use lodestone_engine::{Context, Error, Result};
use lodestone_formats::world::{MaterialId, VoxelMaterial};
use lodestone_voxel::Bounds;

use self::{
    graph::{Graph, Transform, VoxPart},
    palette::Palette,
    reader::ChunkReader,
};

/// The most voxels that a file's visible instances may have between them.
const MAX_VOXELS: u64 = 1 << 28;

/// The visible part of a file, at its first frame.
pub struct Vox {
    models: Vec<VoxModel>,
    /// Its scene graph.
    pub parts: Vec<VoxPart>,
    palette: Palette,
    /// The most key frames that a visible part has.
    frames: usize,
}

struct VoxModel {
    /// The cell that an instance's translation places.
    pivot: [i32; 3],
    /// x, y, z and a palette index that is not 0.
    voxels: Vec<[u8; 4]>,
    extent: Bounds,
}

fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new("vox-damaged", format!("this .vox is damaged: {what}"))
        .help("restore it, or save it again from MagicaVoxel")
}

fn too_large(what: &str) -> Error {
    Error::new("vox-too-large", format!("this .vox has {what}")).help("split the scene")
}

impl Vox {
    /// Reads and checks a `.vox` file.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let Some(rest) = bytes.strip_prefix(b"VOX ") else {
            return Err(Error::new("vox-encoding", "it is not a MagicaVoxel file")
                .help("other programs use .vox for other formats; export as MagicaVoxel's"));
        };
        let mut file = ChunkReader::new("the file", rest);
        let _version = file.int()?;
        let (id, _, mut chunks) = file.chunk()?;
        if id != "MAIN" {
            return Err(damaged("it does not start with a MAIN chunk"));
        }
        // Some exporters never go back to fill in the length.
        if chunks.is_empty() {
            chunks = file;
        }

        let (mut models, mut graph, mut palette) =
            (Vec::new(), Graph::default(), Palette::default());
        while !chunks.is_empty() {
            let (id, mut content, _) = chunks.chunk()?;
            match id.as_str() {
                "SIZE" => models.push(VoxModel::read(content, &mut chunks)?),
                "XYZI" => return Err(damaged("an XYZI chunk has no SIZE before it")),
                "RGBA" => palette.read_colors(&mut content)?,
                "MATL" => palette.read_material(&mut content)?,
                "MATT" => palette.read_old_material(&mut content)?,
                "nTRN" | "nGRP" | "nSHP" => graph.read_node(&id, &mut content)?,
                "LAYR" => graph.read_layer(&mut content)?,
                "IMAP" => palette.read_order(&mut content)?,
                // Cameras, render settings and notes.
                _ => {}
            }
        }
        let (parts, frames) = graph.parts(models.len())?;
        let vox = Self { models, parts, palette, frames };
        let voxels = vox.instances().map(|(model, _)| model.voxels.len() as u64);
        if voxels.sum::<u64>() > MAX_VOXELS {
            Err(too_large("more than 2²⁸ visible voxels"))
        } else {
            Ok(vox)
        }
    }

    /// Warns if the file, which is called `name`, is animated.
    pub fn report_frames(&self, cx: &Context<'_>, name: &str) {
        if self.frames > 1 {
            let message = format!(
                "{name:?} is animated, and only the first of its {} frames is cooked; \
                 save each frame that the game needs as a file of its own",
                self.frames
            );
            cx.warn("vox-frames-dropped", message);
        }
    }

    /// The palette index of the colour that the editor shows at `number`.
    pub fn index_shown_at(&self, number: u8) -> u8 {
        self.palette.index_shown_at(number)
    }

    fn instances(&self) -> impl Iterator<Item = (&VoxModel, &Transform)> {
        self.parts.iter().filter_map(|part| Some((&self.models[part.model?], &part.placement)))
    }

    /// Each voxel's cell, with Y up, and its palette index. Where instances overlap, later wins.
    pub fn voxels(&self) -> impl Iterator<Item = ([i32; 3], u8)> {
        self.instances().flat_map(|(model, placement)| model.voxels(placement))
    }

    /// [`Vox::voxels`] for one model, about its pivot.
    pub fn voxels_of(&self, model: usize) -> impl Iterator<Item = ([i32; 3], u8)> {
        self.models[model].voxels(&Transform::IDENTITY)
    }

    /// The box around [`Vox::voxels`].
    pub fn extent(&self) -> Bounds {
        let filled = self.instances().filter(|(model, _)| !model.voxels.is_empty());
        let corners = filled.flat_map(|(model, placement)| {
            let corners = [model.extent.min, model.extent.max.map(|c| c - 1)];
            corners.map(|corner| Bounds::of_cell(model.place(corner, placement)))
        });
        corners.fold(Bounds::default(), Bounds::union)
    }

    /// The palette indices of [`Vox::voxels`], in order.
    pub fn colors_used(&self) -> impl Iterator<Item = u8> + use<> {
        let shown: BTreeSet<_> = self.parts.iter().filter_map(|part| part.model).collect();
        let mut used = [false; 256];
        for voxel in shown.iter().flat_map(|&model| &self.models[model].voxels) {
            used[usize::from(voxel[3])] = true;
        }
        (0..=255).filter(move |&index| used[usize::from(index)])
    }

    /// The material of a palette index, with no light group yet.
    pub fn material(&self, index: u8, id: MaterialId, name: String) -> VoxelMaterial {
        self.palette.material(index, id, name)
    }
}

impl VoxModel {
    /// Reads a SIZE chunk's content, and the voxels that must be the next of `chunks`.
    fn read(mut size: ChunkReader<'_>, chunks: &mut ChunkReader<'_>) -> Result<Self> {
        let size = [size.int()?, size.int()?, size.int()?];
        if size.iter().any(|len| !(0..=1 << 16).contains(len)) {
            return Err(damaged(format!("a model has the size {size:?}")));
        }
        if chunks.is_empty() {
            return Err(damaged("a SIZE chunk has no voxels after it"));
        }
        let (id, mut content, _) = chunks.chunk()?;
        if id != "XYZI" {
            let origin = if id == "TDCZ" { " (Teardown's)" } else { "" };
            let message = format!("a model's voxels are in the unknown encoding {id}{origin}");
            return Err(Error::new("vox-encoding", message)
                .help("use an uncompressed file, which has XYZI chunks as MagicaVoxel writes"));
        }
        let count = content.count(4)?;
        let mut voxels: Vec<[u8; 4]> = content.take(4 * count)?.as_chunks().0.to_vec();
        voxels.retain(|voxel| voxel[3] != 0);
        let cells = voxels.iter().map(|&[x, y, z, _]| Bounds::of_cell([x, y, z].map(i32::from)));
        let extent = cells.fold(Bounds::default(), Bounds::union);
        if (0..3).any(|axis| extent.max[axis] > size[axis]) {
            return Err(damaged(format!("a voxel lies outside its model of {size:?}")));
        }
        Ok(Self { pivot: size.map(|len| len / 2), voxels, extent })
    }

    fn voxels(&self, placement: &Transform) -> impl Iterator<Item = ([i32; 3], u8)> {
        self.voxels
            .iter()
            .map(|&[x, y, z, color]| (self.place([x.into(), y.into(), z.into()], placement), color))
    }

    /// Where a voxel of this model lands, with Y up.
    fn place(&self, voxel: [i32; 3], placement: &Transform) -> [i32; 3] {
        let [x, y, z] = placement.cell([0, 1, 2].map(|a| voxel[a] - self.pivot[a]));
        [x, z, -1 - y]
    }
}
