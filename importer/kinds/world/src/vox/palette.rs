//! A `.vox`'s 255 colours, and which of them glow or are glass.

use lodestone_engine::Result;
use lodestone_formats::world::{MaterialId, VoxelMaterial};

use super::reader::ChunkReader;
use crate::textures::linear;

#[derive(Clone, Copy)]
enum Finish {
    /// Metal, plastic and cloud are drawn as matte too.
    Matte,
    Glass,
    /// Radiance as a multiple of the colour.
    Emits(f32),
}

impl Finish {
    /// MagicaVoxel's sliders have no unit: emission is from 0 to 1, and power from 0 to 4.
    fn emitting(emission: f32, power: f32) -> Self {
        let emission = if emission > 0.0 { emission.min(1.0) } else { 0.0 };
        Self::Emits(2.0 * emission * (1 << (2 * (power as u32).min(4))) as f32)
    }
}

/// By palette index. Index 0 is empty space.
pub(super) struct Palette {
    colors: [[u8; 3]; 256],
    finishes: [Finish; 256],
    /// For each number that the editor shows, the index of the colour there. Dragging a colour to
    /// another place changes only this.
    shown: [u8; 256],
}

impl Default for Palette {
    /// The palette of a file with no RGBA chunk: a colour cube less black, and then four ramps.
    fn default() -> Self {
        const RAMP: [u8; 10] = [0xee, 0xdd, 0xbb, 0xaa, 0x88, 0x77, 0x55, 0x44, 0x22, 0x11];
        let cube = (0..215u8).map(|n| [n / 36, n / 6 % 6, n % 6].map(|step| 0xff - 0x33 * step));
        let ramps = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]]
            .into_iter()
            .flat_map(|channels| RAMP.map(|level| channels.map(|on| on * level)));
        let mut colors = [[0; 3]; 256];
        for (color, default) in colors[1..].iter_mut().zip(cube.chain(ramps)) {
            *color = default;
        }
        Self {
            colors,
            finishes: [Finish::Matte; 256],
            shown: std::array::from_fn(|number| number as u8),
        }
    }
}

impl Palette {
    pub fn read_colors(&mut self, content: &mut ChunkReader<'_>) -> Result<()> {
        let stored = content.take(4 * 255)?.as_chunks().0;
        for (color, &[r, g, b, _]) in self.colors[1..].iter_mut().zip(stored) {
            *color = [r, g, b];
        }
        Ok(())
    }

    /// The IMAP chunk. The specification gives it 32-bit entries, and MagicaVoxel writes bytes.
    pub fn read_order(&mut self, content: &mut ChunkReader<'_>) -> Result<()> {
        let width = if content.len() >= 4 * 256 { 4 } else { 1 };
        let entries = content.take(width * 255)?.iter().step_by(width);
        for (shown, &index) in self.shown[1..].iter_mut().zip(entries) {
            *shown = index;
        }
        Ok(())
    }

    pub fn index_shown_at(&self, number: u8) -> u8 {
        self.shown[usize::from(number)]
    }

    pub fn read_material(&mut self, content: &mut ChunkReader<'_>) -> Result<()> {
        let (index, keys) = (content.int()?, content.dictionary()?);
        let number = |names: &[&str]| -> Result<f32> {
            let found = names.iter().find_map(|name| keys.get(name).transpose());
            found.unwrap_or(Ok(0.0))
        };
        let finish = match keys.text("_type") {
            Some("_emit") => Finish::emitting(number(&["_emit", "_weight"])?, number(&["_flux"])?),
            Some("_glass") => Finish::Glass,
            Some("_blend") if number(&["_trans", "_alpha"])? >= 0.5 => Finish::Glass,
            _ => Finish::Matte,
        };
        self.set_finish(index, finish);
        Ok(())
    }

    /// The MATT chunk, which MATL replaced.
    pub fn read_old_material(&mut self, content: &mut ChunkReader<'_>) -> Result<()> {
        const POWER_BIT: u32 = 5;
        let (index, kind, weight) = (content.int()?, content.int()?, content.float()?);
        let finish = match kind {
            2 => Finish::Glass,
            3 => {
                // One value follows for each set bit, from 0 to 1.
                let present = content.int()?;
                content.take(4 * (present & ((1 << POWER_BIT) - 1)).count_ones() as usize)?;
                let has_power = present >> POWER_BIT & 1 != 0;
                Finish::emitting(weight, if has_power { 4.0 * content.float()? } else { 0.0 })
            }
            _ => Finish::Matte,
        };
        self.set_finish(index, finish);
        Ok(())
    }

    /// Files also hold materials 0 and 256, which no voxel can use.
    fn set_finish(&mut self, index: i32, finish: Finish) {
        if let Ok(index) = u8::try_from(index) {
            self.finishes[usize::from(index)] = finish;
        }
    }

    pub fn material(&self, index: u8, id: MaterialId, name: String) -> VoxelMaterial {
        let color = self.colors[usize::from(index)].map(linear);
        let mut material = VoxelMaterial::matte(id, name, color);
        match self.finishes[usize::from(index)] {
            Finish::Matte => {}
            // Light crosses a pane on its way to what is behind, and again on its way to the eye.
            Finish::Glass => (material.glass, material.color) = (true, color.map(f32::sqrt)),
            Finish::Emits(strength) => material.emit = color.map(|c| c * strength),
        }
        material
    }
}
