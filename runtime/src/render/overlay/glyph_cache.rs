//! The pictures of glyphs, packed into pages on the GPU.
//!
//! A frame never lacks room, since pages are added as it needs them. No texel is written twice, so
//! nothing that is waiting to be drawn can change. Glyphs that are no longer drawn go all at once,
//! between frames, when the pages have grown to twice what the last fresh start needed.

use glam::{UVec2, Vec2, Vec3};
use read_fonts::types::GlyphId;
use rustc_hash::FxHashMap;

use crate::{
    overlay::{
        glyphs::{self, GlyphPicture, MAX_SIDE, PictureFrame},
        text::Face,
    },
    render::device::{Gpu, texture_2d},
};

const SIDE: u32 = MAX_SIDE;
/// So few pages and glyphs are always kept.
const FEW_PAGES: usize = 4;
const FEW_GLYPHS: usize = 1 << 16;

#[derive(Default)]
pub(super) struct GlyphCache {
    /// `None` for a blank one.
    glyphs: FxHashMap<GlyphKey, Option<CachedGlyph>>,
    pages: Vec<Page>,
    /// The pages and glyphs of the first frame after the last fresh start.
    needed: Option<[usize; 2]>,
}

#[derive(PartialEq, Eq, Hash)]
struct GlyphKey {
    face: u64,
    glyph: GlyphId,
    shift: u32,
    /// Only for a font whose coloured glyphs may use it.
    text_color: Option<[u32; 3]>,
}

pub(super) struct CachedGlyph {
    pub page: wgpu::TextureView,
    pub uvs: [Vec2; 2],
    pub frame: PictureFrame,
    pub is_colored: bool,
}

/// Glyphs stand side by side on shelves, each of which is for one height.
struct Page {
    view: wgpu::TextureView,
    /// The height of each, and the corner of its free part.
    shelves: Vec<(u32, UVec2)>,
    used_height: u32,
}

impl GlyphCache {
    pub const HALF_TEXEL: Vec2 = Vec2::splat(0.5 / SIDE as f32);

    pub fn begin_frame(&mut self) {
        if let Some([pages, glyphs]) = self.needed
            && (self.pages.len() > FEW_PAGES.max(2 * pages)
                || self.glyphs.len() > FEW_GLYPHS.max(2 * glyphs))
        {
            *self = Self::default();
        }
    }

    /// Returns the bytes that the pages take.
    pub fn end_frame(&mut self) -> u64 {
        self.needed.get_or_insert([self.pages.len(), self.glyphs.len()]);
        self.pages.len() as u64 * u64::from(SIDE * SIDE * 4)
    }

    /// The arguments are those of [`glyphs::draw`].
    pub fn get(
        &mut self,
        gpu: &Gpu,
        face: &Face,
        glyph: GlyphId,
        shift: f32,
        text_color: Vec3,
    ) -> Option<&CachedGlyph> {
        let is_painted = cfg!(feature = "color-fonts") && !face.font.color_glyphs().is_empty();
        let key = GlyphKey {
            face: face.key,
            glyph,
            shift: shift.to_bits(),
            text_color: is_painted.then(|| text_color.to_array().map(f32::to_bits)),
        };
        let draw =
            || Some(store(gpu, &mut self.pages, glyphs::draw(face, glyph, shift, text_color)?));
        self.glyphs.entry(key).or_insert_with(draw).as_ref()
    }
}

fn store(gpu: &Gpu, pages: &mut Vec<Page>, picture: GlyphPicture) -> CachedGlyph {
    let GlyphPicture { frame, texels, is_colored } = picture;
    // Only the last page is filled, so that text which is drawn together lies together.
    let (page, corner) = loop {
        if let Some(page) = pages.last_mut()
            && let Some(corner) = page.allocate(frame.size)
        {
            break (page.view.clone(), corner);
        }
        pages.push(Page::new(gpu));
    };
    let mut place = page.texture().as_image_copy();
    place.origin = wgpu::Origin3d { x: corner.x, y: corner.y, z: 0 };
    let rows =
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(frame.size.x * 4), ..Default::default() };
    let size =
        wgpu::Extent3d { width: frame.size.x, height: frame.size.y, depth_or_array_layers: 1 };
    gpu.queue.write_texture(place, texels.as_flattened(), rows, size);
    let uvs = [corner, corner + frame.size].map(|at| at.as_vec2() / SIDE as f32);
    CachedGlyph { page, uvs, frame, is_colored }
}

impl Page {
    fn new(gpu: &Gpu) -> Self {
        let mut descriptor = texture_2d("glyphs", [SIDE; 2], wgpu::TextureFormat::Rgba8UnormSrgb);
        descriptor.usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
        let view = gpu.device.create_texture(&descriptor).create_view(&Default::default());
        Self { view, shelves: Vec::new(), used_height: 0 }
    }

    /// The corner of a free rectangle. An empty page has one for any glyph.
    fn allocate(&mut self, size: UVec2) -> Option<UVec2> {
        // Heights go in steps of about an eighth, so that few shelves serve all glyphs.
        let height = size.y.next_multiple_of((size.y.next_power_of_two() / 8).max(4));
        let fits = |(own, free): &(u32, UVec2)| *own == height && free.x + size.x <= SIDE;
        let shelf = self.shelves.iter().position(fits).or_else(|| {
            let top = Some(self.used_height).filter(|top| top + height <= SIDE)?;
            self.used_height += height;
            self.shelves.push((height, UVec2::new(0, top)));
            Some(self.shelves.len() - 1)
        })?;
        let free = &mut self.shelves[shelf].1;
        Some(std::mem::replace(free, *free + UVec2::X * size.x))
    }
}
