//! Estimates the work of drawing a parsed SVG, so that one that would take hours is refused at once.
//!
//! The unit is about one pixel filled with a colour.

use lodestone_engine::Result;
use resvg::usvg::{Group, ImageKind, Node, Paint, Path, Rect, Transform, filter::Kind};

use super::xml::too_complex;
use crate::decode::area;

/// What any drawing may cost, and what it may cost more for each of its pixels.
const BASE_BUDGET: f64 = 4e9;
const BUDGET_PER_PIXEL: f64 = 512.0;
/// The pixels of the layers and pattern tiles that may be open at once, besides four canvases.
const MAX_HELD_PIXELS: f64 = 2e8;

/// How many pixels from the canvas a shape may reach. The rasterizer's fixed point overflows further out.
const MAX_REACH: f32 = 4e6;

const NODE: f64 = 2000.0;
const SEGMENT: f64 = 100.0;
const FILTERED_PIXEL: f64 = 16.0;

pub(super) fn check(root: &Group, transform: Transform, size: [u32; 2]) -> Result<()> {
    let canvas = area(size) as f64;
    let mut meter = Meter { left: BASE_BUDGET + BUDGET_PER_PIXEL * canvas };
    let place = Place { transform, target: canvas, spare: MAX_HELD_PIXELS + 4.0 * canvas };
    meter.group(root, place).ok_or_else(|| {
        too_complex(format!(
            "its shapes, patterns and filters are too much work at {}×{}",
            size[0], size[1]
        ))
    })
}

struct Meter {
    left: f64,
}

/// Where a node is drawn.
#[derive(Clone, Copy)]
struct Place {
    transform: Transform,
    /// The pixels of what it is drawn on.
    target: f64,
    /// The pixels that layers may still take.
    spare: f64,
}

impl Place {
    fn scale(&self) -> [f64; 2] {
        let (x, y) = self.transform.get_scale();
        [x.into(), y.into()]
    }

    fn pixels(&self, bounds: Option<Rect>) -> f64 {
        let bounds = bounds.and_then(|bounds| bounds.transform(self.transform));
        bounds.map_or(0.0, |bounds| f64::from(bounds.width()) * f64::from(bounds.height()))
    }

    /// On a new layer of this many pixels, if there is room.
    fn on_layer(self, pixels: f64) -> Option<Self> {
        (pixels <= self.spare).then_some(Self {
            target: pixels,
            spare: self.spare - pixels,
            ..self
        })
    }
}

/// Each gives `None` once the budget is spent.
impl Meter {
    fn spend(&mut self, work: f64) -> Option<()> {
        self.left -= work;
        (self.left >= 0.0).then_some(())
    }

    fn group(&mut self, group: &Group, mut place: Place) -> Option<()> {
        self.spend(NODE)?;
        place.transform = place.transform.pre_concat(group.transform());
        if group.should_isolate() {
            // A filter's layer reaches up to two canvases beyond each edge.
            let most = place.target * if group.filters().is_empty() { 1.0 } else { 25.0 };
            let pixels = place.pixels(group.layer_bounding_box().map(|bounds| bounds.to_rect()));
            place = place.on_layer(pixels.min(most))?;
            self.spend(4.0 * place.target)?;
        }
        for primitive in group.filters().iter().flat_map(|filter| filter.primitives()) {
            let [x, y] = place.scale();
            let taps = match primitive.kind() {
                Kind::Turbulence(noise) => 2.0 * f64::from(noise.num_octaves()),
                Kind::ConvolveMatrix(kernel) => kernel.matrix().data().len() as f64 / 4.0,
                Kind::Morphology(spread) => {
                    let radii =
                        f64::from(spread.radius_x().get()) * f64::from(spread.radius_y().get());
                    (4.0 * radii * x * y).min(place.target) / 8.0
                }
                Kind::Image(image) => self.group(image.root(), place).map(|()| 1.0)?,
                _ => 1.0,
            };
            self.spend(NODE + FILTERED_PIXEL * place.target * taps.max(1.0))?;
            // Each result is kept until the filter ends.
            place = place.on_layer(place.target)?;
        }
        let clips = std::iter::successors(group.clip_path(), |clip| clip.clip_path());
        let masks = std::iter::successors(group.mask(), |mask| mask.mask());
        for root in clips.map(|clip| clip.root()).chain(masks.map(|mask| mask.root())) {
            self.spend(2.0 * place.target)?;
            self.group(root, place.on_layer(place.target)?)?;
        }
        group.children().iter().try_for_each(|child| match child {
            Node::Group(group) => self.group(group, place),
            Node::Text(text) => self.group(text.flattened(), place),
            Node::Path(path) => self.path(path, place),
            Node::Image(image) => {
                self.spend(
                    NODE + 16.0 * place.pixels(Some(image.bounding_box())).min(place.target),
                )?;
                match image.kind() {
                    ImageKind::SVG(tree) => self.group(tree.root(), place.on_layer(place.target)?),
                    _ => self.spend(8.0 * f64::from(image.size().width() * image.size().height())),
                }
            }
        })
    }

    fn path(&mut self, path: &Path, place: Place) -> Option<()> {
        if let Some(bounds) = path.stroke_bounding_box() {
            let reach = bounds.transform(place.transform)?;
            let edges = [reach.left(), reach.top(), reach.right(), reach.bottom()];
            edges.iter().all(|edge| edge.abs() <= MAX_REACH).then_some(())?;
        }

        // An edge costs a step on each row that it crosses.
        let [x, y] = place.scale();
        let lengths =
            path.data().points().windows(2).map(|pair| f64::from(pair[0].distance(pair[1])));
        let rows = lengths.clone().map(|length| (length * x.max(y)).min(place.target.sqrt()));
        self.spend(NODE + rows.map(|rows| SEGMENT + 4.0 * rows).sum::<f64>())?;
        if let Some(dashes) = path.stroke().and_then(|stroke| stroke.dasharray()) {
            let count =
                lengths.sum::<f64>() * dashes.len() as f64 / f64::from(dashes.iter().sum::<f32>());
            // The rasterizer gives up on a path of more.
            self.spend(10.0 * SEGMENT * count.min(2e6))?;
        }
        // A stroke's box is mostly empty, and its edges are counted above.
        let fill = path.fill().map(|fill| (fill.paint(), path.bounding_box(), 1.0));
        let stroke = path.stroke().map(|stroke| (stroke.paint(), path.bounding_box(), 0.1));
        for (paint, bounds, share) in fill.into_iter().chain(stroke) {
            let per_pixel = if matches!(paint, Paint::Color(_)) { 0.5 } else { 4.0 };
            self.spend(share * per_pixel * place.pixels(bounds).min(place.target))?;
            if let Paint::Pattern(pattern) = paint {
                // The tile is drawn whole, however little of it shows.
                let (x, y) = place.transform.pre_concat(pattern.transform()).get_scale();
                let place = Place { transform: Transform::from_scale(x, y), ..place };
                let tile = place.on_layer(place.pixels(Some(pattern.rect().to_rect())))?;
                self.spend(tile.target)?;
                self.group(pattern.root(), tile)?;
            }
        }
        Some(())
    }
}
