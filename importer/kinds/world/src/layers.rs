//! From a world's layers to each chunk's strokes.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use lodestone_engine::{Content, Context, Error, Result};
use lodestone_formats::{
    chunk::{CHUNK_SIZE, voxel_index},
    world::{ChunkKey, MaterialId},
};
use lodestone_texture::decode_grey16;
use lodestone_voxel::{Bounds, bake};
use toml::Spanned;

use super::{
    manifest::{self, Cover, Layer, Name, Point},
    materials::WorldMaterials,
    noise::{self, Noise},
    stroke::{Caves, Overwrite, RawMaterialId, Shape, Strata, Stroke, floor_of},
    vox::Vox,
};

const CHUNK: i32 = CHUNK_SIZE as i32;

/// The strokes of each chunk that may hold a voxel.
#[derive(Default)]
pub(super) struct Canvas {
    pub chunks: BTreeMap<[i32; 3], Vec<Stroke>>,
    /// Around every voxel that may be solid.
    extent: Bounds,
}

impl Canvas {
    /// A `.vox` alone, starting at the origin.
    pub fn of_vox(vox: &Vox, ids: &[MaterialId; 256]) -> Result<Self> {
        let mut canvas = Self::default();
        canvas.place(vox, [0; 3], 0, ids, &Overwrite::Anything)?;
        Ok(canvas)
    }

    /// Adds a stroke to each chunk in `bounds`. Only a layer that `adds` voxels makes new chunks.
    fn stroke(
        &mut self,
        bounds: Bounds,
        adds: bool,
        over: &Overwrite,
        shape: impl Fn(Bounds) -> Shape,
    ) -> Result<()> {
        if adds {
            self.grow(bounds)?;
        }
        let touched = bounds.blocks(CHUNK).intersect(self.extent.blocks(CHUNK));
        for position in touched.cells() {
            if adds || self.chunks.contains_key(&position) {
                let within = Bounds::of_cell(position).scale(CHUNK).intersect(bounds);
                self.push(position, within, over, shape(within));
            }
        }
        Ok(())
    }

    fn push(&mut self, position: [i32; 3], within: Bounds, over: &Overwrite, shape: Shape) {
        self.chunks.entry(position).or_default().push(Stroke {
            within: [within.min, within.max],
            over: over.clone(),
            shape,
        });
    }

    fn grow(&mut self, bounds: Bounds) -> Result<()> {
        self.extent = self.extent.union(bounds);
        if bake::fits(self.extent) { Ok(()) } else { Err(too_large(self.extent)) }
    }

    /// Turns `vox` about the Y axis, and puts the lowest corner of its solid extent `at` a place.
    fn place(
        &mut self,
        vox: &Vox,
        at: [i32; 3],
        quarter_turns: i32,
        ids: &[MaterialId; 256],
        over: &Overwrite,
    ) -> Result<()> {
        let turn = |[x, y, z]: [i32; 3]| match quarter_turns.rem_euclid(4) {
            0 => [x, y, z],
            1 => [z, y, -1 - x],
            2 => [-1 - x, y, -1 - z],
            _ => [-1 - z, y, x],
        };
        let extent = vox.extent();
        if extent.is_empty() {
            return Ok(());
        }
        let [a, b] = [extent.min, extent.max.map(|c| c - 1)].map(turn);
        let extent = Bounds::of_cell(a).union(Bounds::of_cell(b));
        let offset = [0, 1, 2].map(|axis| at[axis] - extent.min[axis]);
        self.grow(extent.shift(offset))?;

        let mut chunks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (cell, color) in vox.voxels() {
            let (key, cell) = ChunkKey::containing(Bounds::of_cell(turn(cell)).shift(offset).min);
            let cells = chunks.entry(key.position).or_default();
            cells.push((voxel_index(cell) as u16, ids[usize::from(color)].0));
        }
        for (position, cells) in chunks {
            self.push(position, Bounds::default(), over, Shape::Cells(cells));
        }
        Ok(())
    }
}

pub(super) fn too_large(extent: Bounds) -> Error {
    let [x, y, z] = extent.size();
    let message = format!("its voxels span {x}×{y}×{z} cells, from {:?}", extent.min);
    Error::new("world-too-large", message).help(format!(
        "keep a world within {} voxels along each axis, 2³¹ in all, and 2²⁰ of the origin",
        bake::MAX_SIZE
    ))
}

/// Applies `layers` in order. The colours of `.vox` files are added to `materials`.
pub(super) fn paint(
    cx: &Context<'_>,
    layers: &[Spanned<Layer>],
    materials: &mut WorldMaterials,
) -> Result<Canvas> {
    let mut painter =
        Painter { cx, materials, canvas: Canvas::default(), files: HashMap::new(), span: 0..0 };
    for layer in layers {
        painter.span = layer.span();
        painter.layer(layer.get_ref())?;
    }
    Ok(painter.canvas)
}

struct Painter<'a, 'b> {
    cx: &'a Context<'b>,
    materials: &'a mut WorldMaterials,
    canvas: Canvas,
    files: HashMap<String, Rc<Vox>>,
    /// Where the current layer is written.
    span: std::ops::Range<usize>,
}

impl Painter<'_, '_> {
    fn layer(&mut self, layer: &Layer) -> Result<()> {
        let over = match &layer.replace {
            Some(names) => {
                Overwrite::Only(names.iter().map(|n| self.id(n)).collect::<Result<_>>()?)
            }
            None if layer.scatter.is_some() || layer.caves.is_some() => Overwrite::Solid,
            None => Overwrite::Anything,
        };
        let shapes = [
            layer.cuboid.as_ref().map(|keys| self.cuboid(keys, &over)),
            layer.ellipsoid.as_ref().map(|keys| self.ellipsoid(keys, &over)),
            layer.vox.as_ref().map(|keys| self.vox(keys, &over)),
            layer.heightmap.as_ref().map(|keys| self.heightmap(keys, &over)),
            layer.terrain.as_ref().map(|keys| self.terrain(keys, &over)),
            layer.caves.as_ref().map(|keys| self.caves(keys, &over)),
            layer.scatter.as_ref().map(|keys| self.scatter(keys, &over)),
        ];
        let mut shapes = shapes.into_iter().flatten();
        match (shapes.next(), shapes.next()) {
            (Some(result), None) => result,
            _ => Err(self.refuse(
                "a layer must have exactly one shape",
                "give each [[layers]] one of box, ellipsoid, vox, heightmap, terrain, caves and \
                 scatter",
            )),
        }
    }

    fn cuboid(&mut self, keys: &manifest::Cuboid, over: &Overwrite) -> Result<()> {
        let (bounds, material) = (self.bounds(keys.min, keys.max)?, self.id(&keys.material)?);
        self.stroke(bounds, material != 0, over, |_| Shape::Box(material))
    }

    fn ellipsoid(&mut self, keys: &manifest::Ellipsoid, over: &Overwrite) -> Result<()> {
        let (bounds, material) = (self.bounds(keys.min, keys.max)?, self.id(&keys.material)?);
        let roughness = keys.roughness.map_or(0.0, |length| length.0);
        let shape = Shape::Ellipsoid {
            material,
            fits: [bounds.min, bounds.max],
            roughness,
            noise: Noise::new(noise::seed(keys.seed, 0), keys.scale.map_or(16.0, |s| s.0)),
        };
        let bounds = bounds.grow(roughness.ceil() as i32);
        self.stroke(bounds, material != 0, over, |_| shape.clone())
    }

    fn vox(&mut self, keys: &manifest::Placement, over: &Overwrite) -> Result<()> {
        let (name, content) = self.read(&keys.file)?;
        if !self.files.contains_key(&name) {
            let vox = Vox::parse(&content).map_err(|error| self.in_file(&keys.file, error))?;
            vox.report_frames(self.cx, &name);
            self.files.insert(name.clone(), Rc::new(vox));
        }
        let vox = self.files[&name].clone();
        let mut chosen = [None; 256];
        let used: Vec<u8> = vox.colors_used().collect();
        for (number, material) in &keys.materials {
            let Ok(number @ 1..) = number.get_ref().parse::<u8>() else {
                let error = Error::new("world-layer", format!("`{number}` is not a palette index"));
                return Err(self.cx.error_at(number.span(), error.help("use 1 to 255")));
            };
            let index = vox.index_shown_at(number);
            chosen[usize::from(index)] = Some(MaterialId(self.id(material)?));
            if !used.contains(&index) {
                let message = format!(
                    "`materials` names colour {number} of {name:?}, which no visible voxel has; \
                     use the number that MagicaVoxel's palette shows"
                );
                self.cx.warn("vox-color-unused", message);
            }
        }
        let mut ids = [MaterialId::AIR; 256];
        for index in used {
            // Saved edits know a colour by this name, so it holds the stored index, which does not
            // change when the palette is reordered. A colour that has moved keeps its material even if
            // the layer replaces it, because saved edits may still use that material.
            let name = format!("{name}#{index}");
            let chosen = chosen[usize::from(index)];
            let mut own = self.materials.id_of(&name);
            if own.is_none() && (chosen.is_none() || vox.index_shown_at(index) != index) {
                let id = self.materials.free_id(&name)?;
                self.materials.add(vox.material(index, id, name));
                own = Some(id);
            }
            ids[usize::from(index)] = chosen.or(own).unwrap_or(MaterialId::AIR);
        }
        let turns = keys.turn.map_or(0, |turn| turn.0 / 90);
        let placed = self.canvas.place(&vox, keys.at.0, turns, &ids, over);
        placed.map_err(|error| self.cx.error_at(self.span.clone(), error))
    }

    fn heightmap(&mut self, keys: &manifest::Heightmap, over: &Overwrite) -> Result<()> {
        let (_, content) = self.read(&keys.file)?;
        let map = decode_grey16(&content).map_err(|error| self.in_file(&keys.file, error))?;
        let (strata, at) = (self.strata(&keys.material, &keys.cover)?, keys.at.0);
        let size = [map.width(), keys.height.0, map.height()].map(|len| len as i32);
        let top = |[x, _, z]: [i32; 3]| {
            let [value] = map.get_pixel((x - at[0]) as u32, (z - at[2]) as u32).0;
            at[1] + 1 + (i32::from(value) * (size[1] - 1) + 32767) / 65535
        };
        let bounds = Bounds::new([0; 3], size).shift(at);
        self.stroke(bounds, true, over, |within| Shape::Columns {
            strata: strata.clone(),
            tops: floor_of(within).cells().map(top).collect(),
        })
    }

    fn terrain(&mut self, keys: &manifest::Terrain, over: &Overwrite) -> Result<()> {
        let bounds = self.bounds(keys.min, keys.max)?;
        let height = bounds.size()[1] as f32;
        let shape = Shape::Terrain {
            strata: self.strata(&keys.material, &keys.cover)?,
            highest: bounds.max[1],
            relief: keys.relief.map_or(height / 2.0, |length| length.0),
            noise: Noise::new(noise::seed(keys.seed, 1), keys.scale.map_or(96.0, |s| s.0)),
        };
        self.stroke(bounds, true, over, |_| shape.clone())
    }

    fn caves(&mut self, keys: &manifest::Caves, over: &Overwrite) -> Result<()> {
        let bounds = self.bounds(keys.min, keys.max)?;
        let material = keys.material.as_ref().map_or(Ok(0), |name| self.id(name))?;
        let scale = keys.scale.map_or(48.0, |scale| scale.0);
        let noise = |purpose, scale| Noise::new(noise::seed(keys.seed, purpose), scale);
        // Close to the share's quantile in the noise, which is near normal with a deviation of 0.35.
        let lean = 2.0 * keys.caverns.map_or(0.15, |share| share.0) - 1.0;
        let shape = Shape::Caves(Caves {
            material,
            fits: [bounds.min, bounds.max],
            threshold: 0.44 * lean / (1.0001 - lean * lean).sqrt().sqrt(),
            width: keys.tunnels.map_or(3.0, |length| length.0) / scale,
            noises: [noise(2, scale), noise(3, 1.5 * scale), noise(4, 1.5 * scale)],
        });
        self.stroke(bounds, material != 0, over, |_| shape.clone())
    }

    fn scatter(&mut self, keys: &manifest::Scatter, over: &Overwrite) -> Result<()> {
        let (bounds, material) = (self.bounds(keys.min, keys.max)?, self.id(&keys.material)?);
        let spacing = keys.spacing.map_or(16, |spacing| spacing.0);
        let radius = keys.radius.map_or(2.0, |radius| radius.0);
        if radius > spacing as f32 {
            let message = format!("a radius of {radius} is more than the spacing of {spacing}");
            return Err(self.refuse(&message, "raise `spacing` or lower `radius`"));
        }
        let shape = Shape::Scatter {
            material,
            seed: noise::seed(keys.seed, 5),
            spacing: spacing as i32,
            radius,
        };
        self.stroke(bounds, material != 0, over, |_| shape.clone())
    }

    fn stroke(
        &mut self,
        bounds: Bounds,
        is_solid: bool,
        over: &Overwrite,
        shape: impl Fn(Bounds) -> Shape,
    ) -> Result<()> {
        let fills_air = match over {
            Overwrite::Anything => true,
            Overwrite::Solid => false,
            Overwrite::Only(materials) => materials.contains(&0),
        };
        self.canvas
            .stroke(bounds, is_solid && fills_air, over, shape)
            .map_err(|error| self.cx.error_at(self.span.clone(), error))
    }

    fn id(&self, name: &Name) -> Result<RawMaterialId> {
        Ok(self.materials.find(self.cx, name)?.0)
    }

    fn strata(&self, rest: &Name, covers: &[Cover]) -> Result<Strata> {
        let cover = |cover: &Cover| Ok((self.id(&cover.material)?, cover.depth.0));
        Ok(Strata {
            covers: covers.iter().map(cover).collect::<Result<_>>()?,
            rest: self.id(rest)?,
        })
    }

    fn bounds(&self, Point(min): Point, Point(max): Point) -> Result<Bounds> {
        let bounds = Bounds::new(min, max);
        if bounds.is_empty() {
            Err(self.refuse(
                &format!("the box from {min:?} to {max:?} holds no voxel"),
                "`max` is exclusive: make it greater than `min` along every axis",
            ))
        } else {
            Ok(bounds)
        }
    }

    fn read(&mut self, file: &Name) -> Result<(String, Content)> {
        let name = self.cx.resolve(file.get_ref());
        let read = name.and_then(|name| self.cx.read(&name).map(|content| (name, content)));
        read.map_err(|error| self.cx.error_at(file.span(), error))
    }

    fn in_file(&self, file: &Name, error: Error) -> Error {
        self.cx.error_at(file.span(), error.within(file.get_ref()))
    }

    fn refuse(&self, message: &str, help: &str) -> Error {
        let error = Error::new("world-layer", message).help(help);
        self.cx.error_at(self.span.clone(), error)
    }
}
