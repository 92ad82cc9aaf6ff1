//! Hands objects to the renderer.

use super::{Light, ModelNode, ObjectId, Objects};
use crate::{Look, render::DrawList};

/// Drawing (features `scene` and `render`).
impl Objects {
    /// Adds every active model and light to `list`, where they now are.
    ///
    /// Models that stand still are handed over once, as [`Statics`](crate::statics::Statics), so the
    /// cost of a frame depends on what moves.
    ///
    /// It also gives the list the [look](DrawList::look) of the spawned scenes, with their baked light. The list keeps what it was
    /// given, and does not borrow the objects.
    pub fn draw(&mut self, list: &mut DrawList<'_>) {
        self.update_transforms();
        for (_, look) in self.looks.iter().filter(|&&(root, _)| self.is_active(root)) {
            list.look(look);
        }
        let mut baked = Look::default();
        baked.baked_light_mut().extend(self.baked_light());
        list.look(&baked);
        let nodes = &self.nodes;
        let place = |id: ObjectId| {
            let node = &nodes[id.id() as usize];
            node.active.then_some(node.world)
        };
        // The renderer adds the lights within a model by itself.
        let lights = self.ecs.query_mut::<(ObjectId, &Light)>();
        for (id, light) in lights.without::<&ModelNode>() {
            if let Some(transform) = place(id) {
                list.placed_light(light, transform);
            }
        }
        self.retained.draw(&mut self.ecs, nodes, list);
    }
}
