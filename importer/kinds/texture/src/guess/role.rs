//! Checks what a name suggests against a sample of the picture's texels.

use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use image::{DynamicImage, GenericImageView};
use lodestone_formats::texture::Role;

use super::{art, name::Hint};
use crate::picture::{scattered, to_bytes};

const SAMPLE_TEXELS: usize = 4096;

/// The roles that [`confirm`] can give for a hint, the likeliest first.
pub(crate) fn candidates(hint: Hint) -> &'static [Role] {
    match hint {
        Hint::Normal => &[Role::Normal, Role::Data],
        Hint::Packed => &[Role::Data],
        Hint::Quantity => &[Role::Data, Role::Mask],
        Hint::QuantityIfGrey => &[Role::Mask, Role::Normal],
        Hint::Color => &[],
    }
}

/// What the texels make of a hint.
pub(crate) struct Verdict {
    /// `None` if they do not agree with it.
    pub role: Option<Role>,
    /// It is a plain blue, which suits a button or a sky as well as a normal map.
    pub is_ambiguous: bool,
}

/// Checks a hint. `has_one_channel` is what the file's header says, and `says_directx` whether its
/// name holds a word that only a normal map's would.
pub(crate) fn confirm(
    hint: Hint,
    image: &DynamicImage,
    has_one_channel: bool,
    says_directx: bool,
) -> Verdict {
    let sample = TexelSample::of(image);
    let role = agreed_role(hint, &sample, image, has_one_channel);
    let is_ambiguous = role == Some(Role::Normal) && !says_directx && sample.is_plain_blue();
    // A tool makes directions as long as bytes allow, which an artist's blue seldom happens to be.
    let is_computed = || sample.share(|texel| (signed(texel).length() - 1.0).abs() < 0.01) > 0.95;
    Verdict { role: role.filter(|_| !is_ambiguous || is_computed()), is_ambiguous }
}

fn agreed_role(
    hint: Hint,
    sample: &TexelSample,
    image: &DynamicImage,
    has_one_channel: bool,
) -> Option<Role> {
    // A grey file with a transparent colour is a sprite like any other.
    let is_grey = sample.share(is_grey) > 0.99 && sample.share(|texel| texel.w < 0.99) == 0.0;
    match hint {
        Hint::Normal if sample.is_normal_map() => Some(Role::Normal),
        // Its Z can be negative, so it cannot be rebuilt from X and Y.
        Hint::Normal => sample.is_object_space_map().then_some(Role::Data),
        Hint::Packed => (!sample.is_cut_out()).then_some(Role::Data),
        Hint::Quantity if is_grey && has_one_channel => Some(Role::Mask),
        Hint::Quantity if is_grey => Some(Role::Data),
        Hint::Quantity => (!sample.is_cut_out() && !is_pixel_art(image)).then_some(Role::Data),
        Hint::QuantityIfGrey if is_grey => Some(Role::Mask),
        // Half of all "bump" maps are normal maps.
        Hint::QuantityIfGrey => sample.is_centred_normal_map().then_some(Role::Normal),
        Hint::Color => None,
    }
}

/// Looks at the middle of the picture only, which spares a large map a copy.
fn is_pixel_art(image: &DynamicImage) -> bool {
    const SIDE: u32 = 256;
    let [left, top] = [image.width(), image.height()].map(|side| side.saturating_sub(SIDE) / 2);
    art::has_dense_hard_edges(&to_bytes(image.crop_imm(left, top, SIDE, SIDE), false))
}

fn is_grey(texel: Vec4) -> bool {
    texel.xyz().max_element() - texel.xyz().min_element() < 0.02
}

fn signed(texel: Vec4) -> Vec3 {
    texel.xyz() * 2.0 - 1.0
}

fn is_unit(texel: Vec4) -> bool {
    (signed(texel).length() - 1.0).abs() < 0.05
}

/// Texels from all over a picture, with each channel from 0 to 1.
struct TexelSample(Vec<Vec4>);

impl TexelSample {
    fn of(image: &DynamicImage) -> Self {
        let width = image.width() as usize;
        let places = scattered(SAMPLE_TEXELS, width * image.height() as usize);
        let texel = |place: usize| image.get_pixel((place % width) as u32, (place / width) as u32);
        let texels = places.map(|place| Vec4::from(texel(place).0.map(f32::from)) / 255.0);
        Self(texels.collect())
    }

    fn share(&self, test: impl Fn(Vec4) -> bool) -> f32 {
        let passing = self.0.iter().filter(|&&texel| test(texel));
        passing.count() as f32 / self.0.len().max(1) as f32
    }

    fn mean(&self) -> Vec4 {
        self.0.iter().sum::<Vec4>() / self.0.len().max(1) as f32
    }

    /// Whether it is a shape on a clear ground, rather than a map with a fourth number in alpha.
    fn is_cut_out(&self) -> bool {
        let is_ground = |texel: Vec4| texel.w == 0.0;
        let mut ground = self.0.iter().filter(|&&texel| is_ground(texel));
        let first = ground.next();
        let is_blank = ground.all(|texel| Some(texel) == first);
        first.is_some() && is_blank && self.share(is_ground) < 1.0
    }

    /// Without the clear, black, grey or white ground that bakers leave between UV islands.
    fn islands(&self) -> Self {
        let is_inside = |texel: &Vec4| texel.w > 0.0 && !is_grey(*texel);
        Self(self.0.iter().copied().filter(is_inside).collect())
    }

    fn is_normal_map(&self) -> bool {
        // A slope is a normal map too, but then every texel must have just the right length. Few
        // flat colours do, and a button also has a border or round corners.
        let is_slope = self.share(is_unit) > 0.95
            && signed(self.mean()).z > 0.7
            && self.share(|texel| texel.w == 0.0) == 0.0;
        is_slope || self.is_centred_normal_map() || self.has_two_channels()
    }

    /// Whether its directions lie about +Z. Filtering shortens them and some tools never bring them to
    /// unit length, so their lengths are judged leniently.
    fn is_centred_normal_map(&self) -> bool {
        let islands = self.islands();
        let mean = signed(islands.mean());
        let is_direction = |texel: Vec4| {
            let direction = signed(texel);
            direction.z > -0.05 && (0.75..1.6).contains(&direction.length())
        };
        mean.truncate().length() < 0.2 && mean.z > 0.45 && islands.share(is_direction) > 0.8
    }

    /// Whether it would be an odd normal map: one that leans more than it varies, or a flat one that
    /// is too short. Real ones average to +Z.
    fn is_plain_blue(&self) -> bool {
        let islands = self.islands();
        let mean = signed(islands.mean());
        let deviation = |&texel: &Vec4| (signed(texel) - mean).truncate().length_squared();
        let squares: f32 = islands.0.iter().map(deviation).sum();
        let spread = (squares / islands.0.len().max(1) as f32).sqrt();
        let leans = mean.truncate().length() > spread.max(0.05);
        (leans || (spread < 0.02 && mean.z < 0.95)) && !self.has_two_channels()
    }

    /// Whether it holds only X and Y, in one of the layouts that `normal::TwoChannels` reads.
    fn has_two_channels(&self) -> bool {
        let holds = |has_layout: fn(Vec4) -> bool, xy: fn(Vec4) -> Vec2| {
            let length = |texel: Vec4| (xy(texel) * 2.0 - 1.0).length();
            self.share(|texel| has_layout(texel) && length(texel) < 1.05) > 0.98
                && length(self.mean()) < 0.1
        };
        holds(|texel| texel.z == 0.0, Vec4::xy)
            || holds(is_grey, Vec4::xw)
            || holds(|texel| texel.x > 0.96, Vec4::wy)
    }

    fn is_object_space_map(&self) -> bool {
        let islands = self.islands();
        islands.share(is_unit) > 0.9 && signed(islands.mean()).length() < 0.6
    }
}
