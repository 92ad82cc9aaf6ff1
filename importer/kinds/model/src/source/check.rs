//! Checks what a model must satisfy whatever its format. Everything after the readers relies on it.

use glam::Mat4;
use lodestone_engine::Result;
use lodestone_formats::model::Node;

use super::{
    SourceMesh, SourceModel,
    errors::{check_node_count, check_numbers, check_weight_count, damaged, within},
    geometry::Primitive,
    transform::matrix,
};

impl SourceModel {
    /// The checks that do not depend on the file's format.
    pub fn check(&self) -> Result<()> {
        check_node_count(self.nodes.len())?;
        check_weight_count(self.shown().map(|(_, shown)| self.weights(shown).len()))?;
        for (index, mesh) in self.meshes.iter().enumerate() {
            let place = |error| within(error, "mesh", index, &mesh.name);
            check_numbers(&mesh.weights, "a morph weight").map_err(place)?;
            mesh.primitives.iter().try_for_each(Primitive::check).map_err(place)?;
        }
        let joints_used: Vec<_> = self.meshes.iter().map(SourceMesh::joints_used).collect();
        for ((index, node), world) in self.nodes.iter().enumerate().zip(self.world_matrices()) {
            self.check_node(node, world, &joints_used)
                .map_err(|error| within(error, "node", index, &node.name))?;
        }
        for (index, clip) in self.clips.iter().enumerate() {
            let place = |error| within(error, "animation", index, &clip.name);
            check_numbers(&[clip.duration, clip.start], "its length").map_err(place)?;
            for track in &clip.tracks {
                check_numbers(&track.times, "a key's time").map_err(place)?;
                check_numbers(bytemuck::cast_slice(&track.values), "a key").map_err(place)?;
            }
        }
        Ok(())
    }

    fn check_node(&self, node: &Node, world: Mat4, joints_used: &[usize]) -> Result<()> {
        check_numbers(&world.to_cols_array(), "a part of its transform")?;
        let Some(shown) = &node.mesh else {
            return Ok(());
        };
        check_numbers(&shown.weights, "a morph weight")?;
        for instance in &shown.instances {
            check_numbers(&matrix(instance).to_cols_array(), "an instance's transform")?;
        }
        if let Some(skin) = shown.skin {
            let skin = &self.skins[skin as usize];
            let matrices = skin.inverse_binds.as_flattened().as_flattened();
            check_numbers(matrices, "a part of its skin's bind pose")?;
            let (used, count) = (joints_used[shown.mesh as usize], skin.joints.len());
            if used > count {
                return Err(damaged(format!(
                    "joint index {} is out of range: its skin has {count} joints",
                    used - 1
                )));
            }
        }
        Ok(())
    }
}
