//! Draws an SVG with resvg.
//!
//! The job is given all that the drawing may use, and resvg is given resolvers that know nothing else.
//! So no file, address or font of the machine can reach the picture.

mod cost;
mod fonts;
mod growth;
pub(crate) mod xml;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use image::RgbaImage;
use lodestone_engine::{Content, Error, Job, Notes, Result, Sharing};
use lodestone_formats::texture::Texture;
use parking_lot::Mutex;
use resvg::{
    tiny_skia::Pixmap,
    usvg::{ImageHrefResolver, ImageKind, Options, Transform, Tree, roxmltree::Node},
};
use serde::Serialize;

use self::{
    fonts::FontLog,
    xml::{KIND, too_complex},
};
use super::png_file;
use crate::{
    decode::{self, area, errors::damaged},
    settings::numbers::Extent,
};

/// A drawing whose own longer side is outside this range was not measured in pixels.
const USUAL_SIDES: std::ops::RangeInclusive<f32> = 4.0..=4096.0;
/// The longer side that one below the range gets.
const UNITLESS_SIDE: f32 = 256.0;
/// A metre in hundredths of a millimetre, as office programs count. A longer side is taken for a mistake.
const MAX_OWN_SIDE: f32 = 100_000.0;

/// The most pixels in the pictures that it shows, with each counted as often as it is used.
const MAX_PICTURE_PIXELS: u64 = 1 << 27;
/// What a picture counts for at least, and what a drawing in a drawing counts for.
const LEAST_PICTURE_PIXELS: u64 = 1 << 14;
const DRAWING_PIXELS: u64 = MAX_PICTURE_PIXELS / 64;

#[derive(Serialize)]
pub(crate) struct SvgJob {
    pub file: Content,
    pub size: Option<Extent>,
    pub scale: Option<f32>,
    /// The file of each link as it is written, or why there is none.
    pub links: BTreeMap<String, std::result::Result<Content, String>>,
    pub fonts: Vec<Content>,
}

/// What the resolvers share while a drawing is parsed.
struct Parser<'a> {
    job: &'a SvgJob,
    fonts: FontLog,
    picture_pixels: AtomicU64,
    /// The codes and messages of warnings.
    left_out: Mutex<BTreeSet<(&'static str, String)>>,
    failure: Mutex<Option<Error>>,
}

impl Parser<'_> {
    /// A drawing in a drawing follows no links, as in a browser.
    fn parse(&self, file: &[u8], follows_links: bool) -> Result<Tree> {
        let text = xml::text_of(file)?;
        let document = xml::parse(&text)?;
        growth::check(&document)?;
        document.descendants().for_each(|node| self.note_if_not_drawn(node));
        let resolve_string = move |link: &str, _: &Options<'_>| {
            let why = match self.job.links.get(link).filter(|_| follows_links) {
                Some(Ok(file)) => return self.picture(file, &format!("`{link}`")),
                Some(Err(why)) => why,
                None => "only the drawing's own links to files are followed",
            };
            self.leave_out(&format!("`{}`", String::from_iter(link.chars().take(200))), why);
            None
        };
        let options = Options {
            font_family: String::new(),
            fontdb: fonts::database(&self.job.fonts),
            font_resolver: self.fonts.resolver(),
            image_href_resolver: ImageHrefResolver {
                resolve_data: Box::new(|_, file, _| self.picture(&file, "an embedded picture")),
                resolve_string: Box::new(resolve_string),
            },
            // Markers on markers multiply, and they can inherit one another unseen by the count.
            style_sheet: Some("marker * { marker: none !important }".into()),
            max_depth: 2 * xml::MAX_DEPTH as u32,
            ..Options::default()
        };
        Tree::from_xmltree(&document, &options).map_err(|cause| damaged(KIND, cause))
    }

    fn leave_out(&self, picture: &str, why: &str) {
        let message =
            format!("{picture} is left out: {why}; embed it, or link to it by a relative path");
        self.left_out.lock().insert(("svg-link-ignored", message));
    }

    /// Warns of the elements that resvg passes over in silence.
    fn note_if_not_drawn(&self, node: Node<'_, '_>) {
        let has_text = || {
            node.descendants().any(|text| {
                text.is_text() && text.text().is_some_and(|text| !text.trim().is_empty())
            })
        };
        // In a `switch`, the next element stands in for it.
        let has_stand_in = || node.parent().is_some_and(|parent| parent.has_tag_name("switch"));
        match node.tag_name().name() {
            name @ ("flowRoot" | "foreignObject") if has_text() && !has_stand_in() => {
                let message = format!(
                    "the text in its `{name}` is left out; turn it into plain text or paths"
                );
                self.left_out.lock().insert(("svg-text-ignored", message));
            }
            "use" => {
                if let Some(link) = xml::href(node).filter(|link| !link.trim().starts_with('#')) {
                    let message = format!(
                        "`{link}` is left out, since `use` reaches only this file; copy it in"
                    );
                    self.left_out.lock().insert(("svg-link-ignored", message));
                }
            }
            _ => {}
        }
    }

    /// Pictures go through this crate's decoders, which have its limits and know more formats.
    fn picture(&self, file: &[u8], name: &str) -> Option<ImageKind> {
        let spend = |pixels: u64| {
            let pixels = pixels.max(LEAST_PICTURE_PIXELS);
            if self.picture_pixels.fetch_add(pixels, Relaxed) + pixels > MAX_PICTURE_PIXELS {
                return Err(too_complex("the pictures in it are too many or too large"));
            }
            Ok(())
        };
        let decode = || {
            if decode::is_markup(file) {
                spend(DRAWING_PIXELS)?;
                return self.parse(file, false).map(ImageKind::SVG);
            }
            spend(decode::header(file)?.texels)?;
            Ok(ImageKind::PNG(Arc::new(png_file(&decode::decode_rgba8(file)?.into())?)))
        };
        if self.failure.lock().is_some() {
            return None;
        }
        decode().map_err(|error| *self.failure.lock() = Some(error.within(name))).ok()
    }
}

impl SvgJob {
    /// The picture's size, for a drawing whose own size is `own`.
    fn size(&self, own: [f32; 2], notes: &mut Notes) -> Result<[u32; 2]> {
        let longest = own[0].max(own[1]);
        let scale = match (&self.size, self.scale) {
            (Some(size), _) => match size.one() {
                Some(side) => side as f32 / longest,
                None => return Ok(size.all()),
            },
            (None, Some(scale)) => scale,
            _ if longest < *USUAL_SIDES.start() => UNITLESS_SIDE / longest,
            _ if USUAL_SIDES.contains(&longest) || longest > MAX_OWN_SIDE => 1.0,
            _ => {
                let side = USUAL_SIDES.end();
                let message = format!(
                    "it is {longest} wide or high, and is drawn at {side}; choose with `drawing = {{ size = … }}`"
                );
                notes.warn("texture-shrunk", message);
                side / longest
            }
        };
        let [width, height] = own.map(|side| ((side * scale).round() as u32).max(1));
        if width.max(height) > Texture::MAX_SIZE {
            let message =
                format!("it is {width}×{height}, and the limit is {0}×{0}", Texture::MAX_SIZE);
            return Err(Error::new("texture-too-large", message)
                .help("give it a `drawing = { size = … }` in a rule"));
        }
        Ok([width, height])
    }
}

impl Job for SvgJob {
    const NAME: &'static str = "svg";
    const VERSION: u32 = 1;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        // The drawing's own size is known only once it is parsed.
        16 * area(self.size.as_ref().map_or([*USUAL_SIDES.end() as u32; 2], Extent::all))
            + 32 * self.file.len() as u64
    }

    fn run(self, notes: &mut Notes) -> Result<Vec<u8>> {
        let parser = Parser {
            job: &self,
            fonts: FontLog::default(),
            picture_pixels: AtomicU64::new(0),
            left_out: Mutex::default(),
            failure: Mutex::default(),
        };
        let tree = parser.parse(&self.file, true)?;
        parser.failure.into_inner().map_or(Ok(()), Err)?;
        parser.fonts.report(notes);
        parser
            .left_out
            .into_inner()
            .into_iter()
            .for_each(|(code, message)| notes.warn(code, message));

        // A width and a height that a rule gives are a box, in whose middle it keeps its proportions.
        // Any other size is its own to within rounding, and is filled.
        let own = [tree.size().width(), tree.size().height()];
        let size = self.size(own, notes)?;
        let mut scale = [0, 1].map(|axis| size[axis] as f32 / own[axis]);
        if self.size.as_ref().is_some_and(|size| size.one().is_none()) {
            scale = [scale[0].min(scale[1]); 2];
        }
        let [x, y] =
            [0, 1].map(|axis| ((size[axis] as f32 - own[axis] * scale[axis]) / 2.0).round());
        let transform = Transform::from_row(scale[0], 0.0, 0.0, scale[1], x, y);
        cost::check(tree.root(), transform, size)?;

        let mut canvas = Pixmap::new(size[0], size[1]).expect("the size is within the limits");
        resvg::render(&tree, transform, &mut canvas.as_mut());
        let image = RgbaImage::from_raw(size[0], size[1], canvas.take_demultiplied());
        png_file(&image.expect("a picture has a texel for each place").into())
    }
}
