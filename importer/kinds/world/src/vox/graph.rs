//! A `.vox`'s scene graph: transforms, groups and shapes, on layers that can be hidden.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use glam::{IVec3, Mat3, Mat4};
use lodestone_engine::Result;

use super::{
    damaged,
    reader::{ChunkReader, Dictionary},
    too_large,
};

/// Nodes can be shared, so a small file could describe a tree too large to walk.
const MAX_VISITS: usize = 1 << 20;

/// No real scene is this deep.
const MAX_DEPTH: u32 = 256;

/// Translations are kept this small so that the sum of [`MAX_DEPTH`] cannot overflow.
const MAX_TRANSLATION: i32 = 1 << 20;

/// One visible use of a transform node, or of a shape that has no transform of its own.
pub struct VoxPart {
    /// Its name in the editor.
    pub name: Rc<str>,
    /// An earlier part.
    pub parent: Option<usize>,
    /// The model that it shows.
    pub model: Option<usize>,
    /// Into its parent.
    pub(super) local: Transform,
    /// Into the scene.
    pub(super) placement: Transform,
}

impl VoxPart {
    /// Its transform into its parent, with Y up.
    pub fn matrix(&self) -> Mat4 {
        let image = |[x, y, z]: [i32; 3]| {
            let [x, y, z] = self.local.point([x, -z, y]);
            IVec3::new(x, z, -y)
        };
        let origin = image([0; 3]);
        let [x, y, z] = IVec3::AXES.map(|axis| (image(axis.into()) - origin).as_vec3());
        Mat4::from_mat3_translation(Mat3::from_cols(x, y, z), origin.as_vec3())
    }
}

/// A swap and mirroring of axes, and then a translation, in the file's Z-up space.
#[derive(Clone, Copy)]
pub(super) struct Transform {
    /// For each axis of the result: which axis it comes from, and whether it is negated.
    rows: [(usize, bool); 3],
    translation: [i32; 3],
}

impl Transform {
    pub const IDENTITY: Self =
        Self { rows: [(0, false), (1, false), (2, false)], translation: [0; 3] };

    fn read(frame: &Dictionary<'_>) -> Result<Self> {
        let mut transform = Self::IDENTITY;
        if let Some(bits) = frame.get::<u8>("_r")? {
            let (first, second) = (usize::from(bits & 3), usize::from(bits >> 2 & 3));
            if first == second || first == 3 || second == 3 {
                return Err(damaged(format!("{bits} is not a rotation")));
            }
            let axes = [first, second, 3 - first - second];
            transform.rows = [0, 1, 2].map(|row| (axes[row], bits >> (4 + row) & 1 != 0));
        }
        if let Some(text) = frame.text("_t") {
            let numbers = text.split_whitespace().map(|c| c.parse().ok());
            transform.translation = numbers
                .collect::<Option<Vec<_>>>()
                .and_then(|numbers| numbers.try_into().ok())
                .ok_or_else(|| damaged(format!("{text:?} is not a translation")))?;
            let in_range = |c: &i32| (-MAX_TRANSLATION..=MAX_TRANSLATION).contains(c);
            if !transform.translation.iter().all(in_range) {
                return Err(too_large("a node over 2²⁰ voxels from its parent"));
            }
        }
        Ok(transform)
    }

    fn point(&self, point: [i32; 3]) -> [i32; 3] {
        let turned =
            self.rows.map(|(axis, negated)| if negated { -point[axis] } else { point[axis] });
        [0, 1, 2].map(|row| turned[row] + self.translation[row])
    }

    /// The cell that holds the image of a cell's centre.
    pub fn cell(&self, cell: [i32; 3]) -> [i32; 3] {
        let corner = self.point(cell);
        [0, 1, 2].map(|row| corner[row] - i32::from(self.rows[row].1))
    }

    fn after(&self, inner: &Self) -> Self {
        Self {
            rows: self
                .rows
                .map(|(axis, negated)| (inner.rows[axis].0, inner.rows[axis].1 != negated)),
            translation: self.point(inner.translation),
        }
    }
}

enum GraphNode {
    Transform { name: Rc<str>, child: i32, layer: i32, transform: Transform },
    Group(Vec<i32>),
    Shape(Option<i32>),
    Hidden,
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: HashMap<i32, GraphNode>,
    hidden_layers: HashSet<i32>,
    /// For each node that has more than one key frame, how many.
    frames: HashMap<i32, usize>,
}

impl Graph {
    pub fn read_node(&mut self, kind: &str, content: &mut ChunkReader<'_>) -> Result<()> {
        let (id, attributes) = (content.int()?, content.dictionary()?);
        let mut frames = 0;
        let node = match kind {
            "nTRN" => {
                let (child, _reserved, layer) = (content.int()?, content.int()?, content.int()?);
                let frame = first_frame(content, &mut frames, |content| {
                    let frame = content.dictionary()?;
                    Ok((Transform::read(&frame)?, frame))
                })?;
                GraphNode::Transform {
                    name: attributes.text("_name").unwrap_or_default().into(),
                    child,
                    layer,
                    transform: frame.unwrap_or(Transform::IDENTITY),
                }
            }
            "nGRP" => {
                let children = (0..content.count(4)?).map(|_| content.int());
                GraphNode::Group(children.collect::<Result<_>>()?)
            }
            _ => GraphNode::Shape(first_frame(content, &mut frames, |c| {
                Ok((c.int()?, c.dictionary()?))
            })?),
        };
        let node = if attributes.is_hidden() { GraphNode::Hidden } else { node };
        if frames > 1 && !attributes.is_hidden() {
            self.frames.insert(id, frames);
        }
        match self.nodes.insert(id, node) {
            None => Ok(()),
            Some(_) => Err(damaged(format!("two nodes have the id {id}"))),
        }
    }

    pub fn read_layer(&mut self, content: &mut ChunkReader<'_>) -> Result<()> {
        let id = content.int()?;
        if content.dictionary()?.is_hidden() {
            self.hidden_layers.insert(id);
        }
        Ok(())
    }

    /// The visible parts, in the file's order, and the most key frames that any of them has.
    pub fn parts(&self, models: usize) -> Result<(Vec<VoxPart>, usize)> {
        let (mut parts, mut frames) = (Vec::new(), 1);
        if self.nodes.is_empty() && models > 0 {
            // Before scene graphs, a file's models were the frames of one animation.
            add_part(&mut parts, None, "".into(), Transform::IDENTITY).model = Some(0);
            frames = models;
        }
        let root = (!self.nodes.is_empty()).then_some((0, None, 0));
        let (mut stack, mut visits) = (Vec::from_iter(root), 0);
        while let Some((id, parent, depth)) = stack.pop() {
            visits += 1;
            // A path without a cycle visits no node twice.
            if depth as usize > self.nodes.len() {
                return Err(damaged(format!("node {id} is in a cycle")));
            } else if depth > MAX_DEPTH {
                return Err(too_large("nodes that are nested over 256 deep, or form a cycle"));
            } else if visits + stack.len() > MAX_VISITS {
                return Err(too_large("more than a million nodes"));
            }
            match self.nodes.get(&id) {
                None => return Err(damaged(format!("node {id} is missing"))),
                Some(GraphNode::Hidden | GraphNode::Shape(None)) => {}
                Some(GraphNode::Transform { layer, .. }) if self.hidden_layers.contains(layer) => {
                    continue;
                }
                Some(GraphNode::Transform { name, child, transform, .. }) => {
                    stack.push((*child, Some(parts.len()), depth + 1));
                    add_part(&mut parts, parent, name.clone(), *transform);
                }
                Some(GraphNode::Group(children)) => {
                    stack.extend(children.iter().rev().map(|&id| (id, parent, depth + 1)));
                }
                Some(&GraphNode::Shape(Some(model))) => {
                    if !usize::try_from(model).is_ok_and(|model| model < models) {
                        return Err(damaged(format!("model {model} is missing")));
                    }
                    // A shape is usually the only child of a transform, and the two are one part.
                    let is_only =
                        |part: usize| part + 1 == parts.len() && parts[part].model.is_none();
                    let part = match parent.filter(|&part| is_only(part)) {
                        Some(part) => &mut parts[part],
                        None => add_part(&mut parts, parent, "".into(), Transform::IDENTITY),
                    };
                    part.model = Some(model as usize);
                }
            }
            frames = frames.max(self.frames.get(&id).copied().unwrap_or(1));
        }
        Ok((parts, frames))
    }
}

fn add_part(
    parts: &mut Vec<VoxPart>,
    parent: Option<usize>,
    name: Rc<str>,
    local: Transform,
) -> &mut VoxPart {
    let placement = parent.map_or(local, |parent| parts[parent].placement.after(&local));
    parts.push_mut(VoxPart { name, parent, model: None, local, placement })
}

/// Reads a list of key frames, sets `count` to its length, and keeps the earliest.
fn first_frame<'a, T>(
    content: &mut ChunkReader<'a>,
    count: &mut usize,
    read: impl Fn(&mut ChunkReader<'a>) -> Result<(T, Dictionary<'a>)>,
) -> Result<Option<T>> {
    let mut first: Option<(i64, T)> = None;
    *count = content.count(4)?;
    for _ in 0..*count {
        let (value, frame) = read(content)?;
        let time = frame.get("_f")?.unwrap_or(0);
        if first.as_ref().is_none_or(|(earliest, _)| time < *earliest) {
            first = Some((time, value));
        }
    }
    Ok(first.map(|(_, value)| value))
}
