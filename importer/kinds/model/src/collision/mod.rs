//! A model's colliders: the shapes that its file states, those that the names of its nodes mark, and
//! those that a rule asks for.

mod fit;
mod names;
mod owners;
mod requests;

use glam::{Mat4, Vec3};
use lodestone_engine::{Context, Result};
use lodestone_formats::{
    Aabb,
    collision::{Colliders, Geometry},
    model::Node,
};
use serde_json::Value;

use self::{
    names::Marked,
    owners::Owners,
    requests::{Recipe, Requests, Target},
};
use crate::{
    normalize::markers,
    rules::{
        MeshRule, ModelRule,
        collision::{CollisionRule, Fit},
    },
    source::{SourceModel, names::stem, physics::SourceForm},
};

/// Beyond this many metres from the origin, floats are over a centimetre apart.
const PRECISE_WITHIN: f32 = 131_072.0;

/// The colliders of a model's default scene, while their jobs run.
pub(crate) struct ModelColliders<'a> {
    rule: &'a MeshRule,
    requests: Requests,
    /// For each node, the entry of the rule's table that names it. Its author's shapes give way to that.
    named: Vec<Option<&'a CollisionRule>>,
    /// For each node, whether its author has made a solid shape for it.
    is_covered: Vec<bool>,
    /// Whether the author has said which drawn nodes collide, and so that the others do not.
    is_explicit: bool,
    has_authored: bool,
    /// The drawn nodes that are meant to have no shape.
    passable: Vec<u32>,
}

impl<'a> ModelColliders<'a> {
    /// Starts on the author's shapes, and takes those that are not drawn out of the model.
    pub fn take_authored(
        cx: &Context<'_>,
        model: &mut SourceModel,
        model_rule: &ModelRule,
        rule: &'a MeshRule,
    ) -> Result<Self> {
        let (world, inside) = (model.world_matrices(), model.in_scene(&model.scenes[0]));
        let named = match &rule.collision {
            Some(CollisionRule::Named(table)) => names::by_rule(cx, model, table),
            _ => vec![None; inside.len()],
        };
        let mut colliders = Self {
            rule,
            requests: Requests::default(),
            named,
            is_covered: vec![false; inside.len()],
            is_explicit: false,
            has_authored: false,
            passable: Vec::new(),
        };

        // What a file states counts before what a name suggests.
        let (mut has_stated, mut is_lent) =
            (vec![false; inside.len()], vec![false; model.meshes.len()]);
        for shape in std::mem::take(&mut model.physics.shapes) {
            if let SourceForm::Meshes { parts, .. } = &shape.form {
                parts.iter().for_each(|&(mesh, _)| is_lent[mesh as usize] = true);
            }
            has_stated[shape.node] = true;
            if inside[shape.node] && colliders.keeps_authored(shape.node) {
                colliders.is_explicit |= !shape.is_trigger;
                colliders.requests.add_stated(shape, &world);
            }
        }
        let has_names = model_rule.node_names != Some(false);
        let marked = if has_names { names::marked(model) } else { vec![None; inside.len()] };
        let is_taken = |node: usize| inside[node] && !has_stated[node];
        let owners = colliders.add_marked(model, &world, &marked, is_taken);
        colliders.requests.start(cx, model, &world, rule.collision_error)?;
        for target in colliders.requests.targets().filter(|target| !target.is_trigger) {
            (colliders.is_covered[target.node], colliders.has_authored) = (true, true);
        }

        let is_hidden =
            |marked: &Option<Marked<'_>>| marked.is_some_and(|at| !at.collider.is_drawn);
        let is_hidden: Vec<bool> = marked.iter().map(is_hidden).collect();
        let doubtful = names::doubtful_name(stem(cx.name()), model, &marked);
        let doubtful = doubtful.filter(|_| model_rule.node_names.is_none()).map(String::from);
        let has_hidden_any = model.remove_meshes(|node| is_hidden[node]);
        model.shown().for_each(|(_, shown)| is_lent[shown.mesh as usize] = false);
        for (mesh, _) in
            model.meshes.iter_mut().zip(is_lent).filter(|&(_, is_only_lent)| is_only_lent)
        {
            mesh.primitives.clear();
        }
        // In a level, a shape's node goes with the piece that it belongs to.
        for (index, node) in model.nodes.iter_mut().enumerate() {
            if is_hidden[index]
                && node.mesh.is_none()
                && node.light.is_none()
                && node.camera.is_none()
            {
                let keys = node.keys.get_or_insert_default();
                (keys.is_collider, keys.collider_of) =
                    (true, owners[index].map(|owner| owner as u32));
            }
        }
        if rule.collision.is_none() {
            warn_of_names(cx, has_hidden_any && model.shown().next().is_none(), doubtful);
        }
        Ok(colliders)
    }

    fn keeps_authored(&self, node: usize) -> bool {
        self.named[node].is_none() && self.rule.collision != Some(CollisionRule::Enabled(false))
    }

    /// Adds the shapes of the marked nodes. Returns, for each node, the other one whose shape it is.
    fn add_marked(
        &mut self,
        model: &SourceModel,
        world: &[Mat4],
        marked: &[Option<Marked<'_>>],
        is_taken: impl Fn(usize) -> bool,
    ) -> Vec<Option<usize>> {
        let mut belongs_to = vec![None; marked.len()];
        if marked.iter().all(Option::is_none) {
            return belongs_to;
        }
        let owners = Owners::new(model, world, marked);
        let has_mesh = model.at_or_above(model.shown().map(|(node, _)| node));
        for (index, marked) in marked.iter().enumerate().filter(|&(index, _)| is_taken(index)) {
            let Some(Marked { collider, home }) = *marked else { continue };
            let is_trigger = !collider.is_drawn && is_trigger(&model.nodes[home]);
            let drawn_parent = model.nodes[home].parent.map(|parent| parent as usize);
            let drawn_parent =
                drawn_parent.filter(|&at| collider.is_unreal && model.nodes[at].mesh.is_some());
            let owner =
                (!collider.is_drawn && !is_trigger).then(|| owners.find(home, collider)).flatten();
            if !collider.is_drawn && !is_trigger {
                belongs_to[index] = owner.or(drawn_parent);
                belongs_to[home] = belongs_to[index];
            }
            // Unreal's shapes are a part of what they name. Godot's are bodies of their own.
            let on = |node: usize| {
                Some(Target { node, place: owners.relative(node, index)?, is_trigger })
            };
            let target = owner.filter(|_| collider.is_unreal).and_then(on).or_else(|| on(home));
            let Some(target) = target.filter(|target| self.keeps_authored(target.node)) else {
                continue;
            };
            let is_own_name = markers::collider(&model.nodes[index].name).is_some();
            if model.nodes[index].mesh.is_some() {
                let by_piece = collider.is_unreal && matches!(collider.fit, Fit::Hull | Fit::Box);
                let recipe = Recipe { fit: collider.fit, by_piece, is_authored: true };
                self.requests.add_shown(model, index, recipe, target, world);
            } else if is_own_name
                && !(has_mesh[index]
                    || collider.is_drawn
                    || collider.is_unreal
                    || model.physics.is_cooked)
            {
                // Blender draws an empty as a cube of this size, and no format says how it was drawn.
                self.requests.add_geometry(Geometry::Box { half_size: [1.0; 3] }, target);
            } else {
                continue;
            }
            self.is_explicit |= collider.is_drawn && collider.is_sure;
            if let Some(owner) = belongs_to[index] {
                self.is_covered[owner] = true;
            }
        }
        belongs_to
    }

    /// Starts on the shapes that the rule asks for, of what is drawn from close by.
    pub fn add_by_rule(&mut self, cx: &Context<'_>, model: &SourceModel) -> Result<()> {
        let unless_authored = (!self.has_authored).then_some(Fit::Mesh);
        let (default, says_none) = match &self.rule.collision {
            None => (None, false),
            Some(CollisionRule::Enabled(true)) => (unless_authored, false),
            Some(CollisionRule::Named(table)) => match table.get("*") {
                Some(rule) => (rule.fit(), true),
                // A table that only leaves nodes out means that the others collide.
                None if table.values().all(|rule| rule.fit().is_none()) => (unless_authored, false),
                None => (None, false),
            },
            Some(rule) => (rule.fit(), true),
        };
        let (world, inside) = (model.world_matrices(), model.in_scene(&model.scenes[0]));
        self.named.resize(inside.len(), None);
        self.is_covered.resize(inside.len(), false);
        for (index, node) in model.nodes.iter().enumerate() {
            let group = names::group_of(model, node);
            // A shape's own node has no mesh either, but what hangs from it is a thing of its own.
            let is_shape = |group: usize| {
                model.nodes[group].keys.as_ref().is_some_and(|keys| keys.is_collider)
            };
            self.is_covered[index] |=
                group.is_some_and(|group| self.is_covered[group] && !is_shape(group));
            if node.mesh.is_none() || !inside[index] {
                continue;
            }
            let is_seen = !node.hidden && node.lod.is_none_or(|lod| lod.level == 0);
            let fit = match self.named[index] {
                Some(rule) => rule.fit(),
                None => default.filter(|_| !self.is_covered[index]),
            };
            if let Some(fit) = fit.filter(|_| is_seen) {
                let recipe = Recipe { fit, by_piece: false, is_authored: false };
                let target = Target { node: index, place: Mat4::IDENTITY, is_trigger: false };
                self.requests.add_shown(model, index, recipe, target, &world);
            } else if says_none
                || self.is_explicit
                || self.is_covered[index]
                || self.named[index].is_some()
            {
                self.passable.push(index as u32);
            }
        }
        if self.requests.targets().next().is_none() {
            cx.no_effect::<MeshRule>("collision_error", "it has no collider");
        }
        self.requests.start(cx, model, &world, self.rule.collision_error)
    }

    /// Whether a rule has left the model without any shape, so that it does not collide as it is drawn.
    pub fn never_collides(&self) -> bool {
        let says_none = self.rule.collision == Some(CollisionRule::Enabled(false));
        says_none || (self.requests.targets().next().is_none() && !self.passable.is_empty())
    }

    /// Waits for the jobs. `None` if there is no shape. `drawn` is the box around the model.
    pub fn finish(
        self,
        cx: &Context<'_>,
        model: &SourceModel,
        drawn: &Aabb,
    ) -> Result<Option<Colliders>> {
        let colliders = Colliders::new(self.requests.finish(model)?, self.passable);
        if colliders.shapes().is_empty() {
            return Ok(None);
        }
        let bounds = colliders.bounds();
        let reach = Vec3::from(bounds.max).max(-Vec3::from(bounds.min)).max_element();
        if reach > PRECISE_WITHIN {
            let message = format!(
                "its colliders lie {:.0} km from the origin, where floats are centimetres apart; \
                 move the model nearer before exporting it",
                reach / 1000.0
            );
            cx.warn("far-from-origin", message);
        }
        let diagonal = |bounds: &Aabb| Vec3::from(bounds.size()).length();
        if self.rule.collision == Some(CollisionRule::Enabled(true))
            && self.has_authored
            && diagonal(drawn) > 3.0 * diagonal(&bounds)
        {
            cx.warn(
                "collision-incomplete",
                "it collides by its collision nodes alone, and they span little of the model; set \
                 `mesh.collision = \"mesh\"` to give the other nodes shapes too",
            );
        }
        Ok(Some(colliders))
    }
}

/// Whether a node has a custom property `trigger` that is not false.
fn is_trigger(node: &Node) -> bool {
    let extras: Value = serde_json::from_str(&node.extras).unwrap_or_default();
    extras.get("trigger").is_some_and(|value| *value != false && value.as_f64() != Some(0.0))
}

/// Warns where the names may not have been meant as they were read.
fn warn_of_names(cx: &Context<'_>, draws_nothing: bool, doubtful: Option<String>) {
    if draws_nothing {
        cx.warn(
            "collision-only",
            "every mesh in it is named as a collision shape, so nothing is drawn; set \
             `mesh.collision = true` if that is meant, or else `model.node_names = false`",
        );
    } else if let Some(name) = doubtful {
        let message = format!(
            "node {name:?} is named as a collision shape and is not drawn, but nothing has the \
             rest of its name; set `model.node_names` to false to draw it, or to true if it is one"
        );
        cx.warn("collision-ambiguous", message);
    }
}
