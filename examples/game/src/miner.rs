//! The player's character.

use lodestone_runtime::{
    Handle, Model,
    animation::Animator,
    glam::{Mat4, Quat, Vec3},
    render::{Camera, DrawList, Light},
    voxel::VoxelWorld,
};

use crate::{Ground, Input, Result};

// Metres, seconds and radians.
const HALF_WIDTH: f32 = 0.25;
const HEIGHT: f32 = 1.6;
const STEP: f32 = 0.55;
const WALK_SPEED: f32 = 2.6;
const TURN_SPEED: f32 = 2.4;
const JUMP_SPEED: f32 = 6.0;
const GRAVITY: f32 = 18.0;

pub struct Miner {
    /// Between the feet.
    pub position: Vec3,
    rotation: Quat,
    rise: f32,
    animator: Animator,
    pickaxe: Handle<Model>,
}

impl Miner {
    pub(crate) fn new(model: &Handle<Model>, pickaxe: &Handle<Model>) -> Result<Self> {
        Ok(Self {
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            rise: 0.0,
            animator: Animator::new(model)?,
            pickaxe: pickaxe.clone(),
        })
    }

    pub(crate) fn update(&mut self, ground: &mut Ground, input: Input, seconds: f32) -> Result<()> {
        let turn = Quat::from_rotation_y(input.turn * TURN_SPEED * seconds);
        self.rotation = (turn * self.rotation).normalize();
        let is_digging = self.animator.playing() == Some("Dig");
        if is_digging && self.animator.player().is_finished() {
            if let Ground::Voxels(world) = ground {
                world.dig(self.position + self.rotation * Vec3::new(0.0, 1.1, -0.7), 1.1)?;
            }
            self.animator.stop(0.1);
        } else if is_digging || input.dig {
            self.animator.play("Dig", 0.1)?;
        } else if input.walk == 0.0 {
            self.animator.play("Idle", 0.25)?;
        } else {
            self.animator.play("Walk", 0.15)?;
            let stride = Vec3::NEG_Z * input.walk * WALK_SPEED * seconds;
            self.walk(ground, self.rotation * stride);
        }
        self.animator.advance(seconds);

        let Some(world) = ground.world() else {
            return Ok(());
        };
        self.rise -= GRAVITY * seconds;
        let fall = Vec3::Y * self.rise * seconds;
        if self.slide(world, fall) != fall {
            let has_landed = self.rise < 0.0;
            self.rise = if has_landed && input.jump { JUMP_SPEED } else { 0.0 };
        }
        Ok(())
    }

    /// Whether a foot came down in the last update. The events are in `pipeline.toml`.
    pub(crate) fn has_stepped(&self) -> bool {
        let mut events = self.animator.events();
        self.rise == 0.0 && events.any(|event| event.name() == "step" && event.weight() > 0.5)
    }

    fn walk(&mut self, ground: &Ground, stride: Vec3) {
        match ground {
            // Going up, along and down again climbs a step.
            Ground::Voxels(world) => {
                let lift = self.slide(world, Vec3::Y * STEP);
                self.slide(world, stride);
                self.slide(world, -lift);
            }
            // The nearest point slides him along walls.
            Ground::Navmesh(navigation) => {
                self.position =
                    navigation.nearest(self.position + stride, HEIGHT).unwrap_or(self.position);
            }
        }
    }

    /// Returns how far it got. Chunks that are not loaded yet hold it still.
    fn slide(&mut self, world: &VoxelWorld, motion: Vec3) -> Vec3 {
        let min = self.position - Vec3::new(HALF_WIDTH, 0.0, HALF_WIDTH);
        let max = self.position + Vec3::new(HALF_WIDTH, HEIGHT, HALF_WIDTH);
        let made = world.slide_box(min, max, motion).unwrap_or_default();
        self.position += made;
        made
    }

    /// Over the shoulder, and no further back than the rock allows. Among meshes, from above the walls.
    pub(crate) fn camera(&self, world: Option<&VoxelWorld>) -> Camera {
        let head = self.position + Vec3::Y * (HEIGHT - 0.1);
        let Some(world) = world else {
            let [back, ahead] = [Vec3::new(0.0, 6.5, 4.0), Vec3::new(0.0, -1.0, -2.5)];
            return Camera::looking_at(head + self.rotation * back, head + self.rotation * ahead);
        };
        let back = self.rotation * Vec3::new(0.7, 0.7, 3.2);
        let hit = world.cast_ray(head, back, back.length()).ok().flatten();
        let distance = hit.map_or(back.length(), |hit| hit.distance * 0.9);
        let ahead = head + self.rotation * Vec3::new(0.5, -0.3, -4.0);
        Camera::looking_at(head + back.normalize() * distance, ahead)
    }

    pub(crate) fn draw<'a>(&'a self, list: &mut DrawList<'a>) {
        let place = Mat4::from_rotation_translation(self.rotation, self.position);
        let pose = self.animator.pose();
        list.model(self.animator.model(), place).pose(pose);
        if let Some(grip) = pose.bone("Grip") {
            list.model(&self.pickaxe, place * grip);
        }
        if let Some(head) = pose.bone("Head").map(|head| place * head) {
            let lamp = head.transform_point3(Vec3::new(0.0, 0.3, -0.25));
            let beam = head.transform_vector3(Vec3::new(0.0, -0.25, -1.0));
            list.light(Light::spot(lamp, beam, Vec3::new(4.0, 3.4, 2.4), 0.3, 0.8).range(10.0));
        }
    }
}
