//! Reads an exported GLB and poses it as the glTF specification says, sharing no code with the importer.

use glam::{Mat3, Mat4, Quat, Vec2, Vec3, Vec4};
use gltf::animation::{Interpolation, Property, util::ReadOutputs};
use image::RgbaImage;
use lodestone_testkit::Project;
use serde_json::Value;

pub struct Exported {
    pub gltf: gltf::Gltf,
    pub json: Value,
}

/// A triangle's corner in the world.
#[derive(Clone, Copy, Debug, Default)]
pub struct Corner {
    pub position: Vec3,
    pub normal: Vec3,
    /// As stored, not moved into the world.
    pub tangent: Vec4,
    pub uvs: [Vec2; 2],
    pub color: Vec4,
    pub material: usize,
    pub node: usize,
}

/// Triangles in the world, wound counter-clockwise as seen from the front.
pub struct Soup(pub Vec<[Corner; 3]>);

/// Each node's matrix in the world and its morph weights.
pub struct Posed {
    pub world: Vec<Mat4>,
    pub weights: Vec<Vec<f32>>,
}

impl Exported {
    #[track_caller]
    pub fn of(project: &Project, model: &str) -> Self {
        Self::at_lod(project, model, 0)
    }

    #[track_caller]
    pub fn at_lod(project: &Project, model: &str, lod: usize) -> Self {
        Self::parse(&project.export(model, "glb", &["--lod", &lod.to_string()]))
    }

    pub fn parse(bytes: &[u8]) -> Self {
        Self {
            gltf: gltf::Gltf::from_slice(bytes).unwrap(),
            json: serde_json::from_slice(&gltf::Glb::from_slice(bytes).unwrap().json).unwrap(),
        }
    }

    #[track_caller]
    pub fn node(&self, name: &str) -> usize {
        let found = self.gltf.nodes().position(|node| node.name() == Some(name));
        found.unwrap_or_else(|| panic!("there is no node {name}"))
    }

    /// The image that a material's texture info refers to.
    #[track_caller]
    pub fn image(&self, info: &Value) -> RgbaImage {
        let texture = self.gltf.textures().nth(info["index"].as_u64().unwrap() as usize);
        let gltf::image::Source::View { view, .. } = texture.unwrap().source().unwrap().source()
        else {
            panic!("an image is not embedded");
        };
        let bytes = &self.gltf.blob.as_ref().unwrap()[view.offset()..][..view.length()];
        image::load_from_memory(bytes).unwrap().into_rgba8()
    }

    /// The first texel of the first material's base colour.
    #[track_caller]
    pub fn base_texel(&self) -> [u8; 4] {
        self.image(&self.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"])[(0, 0)].0
    }

    pub fn rest(&self) -> Soup {
        self.triangles(&self.pose(None))
    }

    /// At a time of the animation with this index.
    pub fn at(&self, animation: usize, time: f32) -> Soup {
        self.triangles(&self.pose(Some((animation, time))))
    }

    pub fn pose(&self, moment: Option<(usize, f32)>) -> Posed {
        let mut locals: Vec<_> =
            self.gltf.nodes().map(|node| node.transform().decomposed()).collect();
        let mut weights: Vec<Vec<f32>> =
            self.gltf.nodes().map(|node| node.weights().unwrap_or_default().to_vec()).collect();
        if let Some((animation, time)) = moment {
            for channel in self.gltf.animations().nth(animation).unwrap().channels() {
                let (node, value) = (channel.target().node().index(), self.sample(&channel, time));
                match channel.target().property() {
                    Property::Translation => locals[node].0.copy_from_slice(&value),
                    Property::Rotation => locals[node].1.copy_from_slice(&value),
                    Property::Scale => locals[node].2.copy_from_slice(&value),
                    Property::MorphTargetWeights => weights[node] = value,
                }
            }
        }
        let mut world = vec![Mat4::ZERO; locals.len()];
        let mut stack: Vec<_> = self
            .gltf
            .default_scene()
            .or(self.gltf.scenes().next())
            .unwrap()
            .nodes()
            .map(|node| (node, Mat4::IDENTITY))
            .collect();
        while let Some((node, parent)) = stack.pop() {
            let (translation, rotation, scale) = locals[node.index()];
            let matrix = parent
                * Mat4::from_scale_rotation_translation(
                    scale.into(),
                    Quat::from_array(rotation),
                    translation.into(),
                );
            world[node.index()] = matrix;
            stack.extend(node.children().map(|child| (child, matrix)));
        }
        Posed { world, weights }
    }

    fn sample(&self, channel: &gltf::animation::Channel<'_>, time: f32) -> Vec<f32> {
        let reader = channel.reader(|_| self.gltf.blob.as_deref());
        let times: Vec<f32> = reader.read_inputs().unwrap().collect();
        let values: Vec<f32> = match reader.read_outputs().unwrap() {
            ReadOutputs::Translations(values) | ReadOutputs::Scales(values) => {
                values.flatten().collect()
            }
            ReadOutputs::Rotations(values) => values.into_f32().flatten().collect(),
            ReadOutputs::MorphTargetWeights(values) => values.into_f32().collect(),
        };
        let keys: Vec<&[f32]> = values.chunks(values.len() / times.len()).collect();
        let next = times.iter().take_while(|&&key| key <= time).count();
        if next == 0
            || next == times.len()
            || channel.sampler().interpolation() == Interpolation::Step
        {
            return keys[next.max(1) - 1].to_vec();
        }
        let (from, to, share) = (
            keys[next - 1],
            keys[next],
            (time - times[next - 1]) / (times[next] - times[next - 1]),
        );
        if channel.target().property() == Property::Rotation {
            return Quat::from_slice(from)
                .slerp(Quat::from_slice(to), share)
                .normalize()
                .to_array()
                .into();
        }
        from.iter().zip(to).map(|(from, to)| from * (1.0 - share) + to * share).collect()
    }

    fn triangles(&self, posed: &Posed) -> Soup {
        let mut soup = Vec::new();
        for node in self.gltf.nodes().filter(|node| posed.world[node.index()] != Mat4::ZERO) {
            let is_mirrored =
                node.skin().is_none() && posed.world[node.index()].determinant() < 0.0;
            for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
                let corners = self.corners(&node, &primitive, posed);
                let indices = primitive.reader(|_| self.gltf.blob.as_deref()).read_indices();
                let indices: Vec<u32> = indices.map_or_else(
                    || (0..corners.len() as u32).collect(),
                    |all| all.into_u32().collect(),
                );
                for &[a, b, c] in indices.as_chunks().0 {
                    soup.push(
                        if is_mirrored { [a, c, b] } else { [a, b, c] }
                            .map(|index| corners[index as usize]),
                    );
                }
            }
        }
        Soup(soup)
    }

    fn corners(
        &self,
        node: &gltf::Node<'_>,
        primitive: &gltf::Primitive<'_>,
        posed: &Posed,
    ) -> Vec<Corner> {
        let reader = primitive.reader(|_| self.gltf.blob.as_deref());
        let corner = |position: [f32; 3]| Corner {
            position: position.into(),
            material: primitive.material().index().unwrap_or(0),
            node: node.index(),
            ..Corner::default()
        };
        let mut corners: Vec<Corner> = reader.read_positions().unwrap().map(corner).collect();
        fn fill<T>(
            corners: &mut [Corner],
            values: Option<impl Iterator<Item = T>>,
            set: impl Fn(&mut Corner, T),
        ) {
            corners
                .iter_mut()
                .zip(values.into_iter().flatten())
                .for_each(|(corner, value)| set(corner, value));
        }
        fill(&mut corners, reader.read_normals(), |corner, value| corner.normal = value.into());
        fill(&mut corners, reader.read_tangents(), |corner, value| corner.tangent = value.into());
        fill(
            &mut corners,
            reader.read_colors(0).map(|all| all.into_rgba_f32()),
            |corner, value| corner.color = value.into(),
        );
        for set in 0..2 {
            let uvs = reader.read_tex_coords(set as u32).map(|all| all.into_f32());
            fill(&mut corners, uvs, |corner, value| corner.uvs[set] = value.into());
        }
        for ((positions, normals, _), weight) in
            reader.read_morph_targets().zip(&posed.weights[node.index()])
        {
            fill(&mut corners, positions, |corner, value| {
                corner.position += Vec3::from(value) * weight
            });
            fill(&mut corners, normals, |corner, value| {
                corner.normal += Vec3::from(value) * weight
            });
        }

        let mut matrices = vec![posed.world[node.index()]; corners.len()];
        if let Some(skin) = node.skin() {
            let binds =
                skin.reader(|_| self.gltf.blob.as_deref()).read_inverse_bind_matrices().unwrap();
            let joints: Vec<Mat4> = skin
                .joints()
                .zip(binds)
                .map(|(joint, bind)| posed.world[joint.index()] * Mat4::from_cols_array_2d(&bind))
                .collect();
            let influences = reader
                .read_joints(0)
                .unwrap()
                .into_u16()
                .zip(reader.read_weights(0).unwrap().into_f32());
            matrices = influences
                .map(|(used, weights)| {
                    (0..4).map(|at| joints[usize::from(used[at])] * weights[at]).sum()
                })
                .collect();
        }
        fill(&mut corners, Some(matrices.into_iter()), |corner, matrix| {
            corner.position = matrix.transform_point3(corner.position);
            corner.normal =
                (Mat3::from_mat4(matrix).inverse().transpose() * corner.normal).normalize_or_zero();
        });
        corners
    }
}

/// Twice a triangle's area, along the normal of its front.
pub fn area_vector([a, b, c]: &[Corner; 3]) -> Vec3 {
    (b.position - a.position).cross(c.position - a.position)
}

impl Soup {
    pub fn corners(&self) -> impl Iterator<Item = &Corner> {
        self.0.iter().flatten()
    }

    pub fn points(&self) -> Vec<Vec3> {
        self.corners().map(|corner| corner.position).collect()
    }

    pub fn area(&self) -> f32 {
        let doubled: f64 =
            self.0.iter().map(|triangle| f64::from(area_vector(triangle).length())).sum();
        doubled as f32 / 2.0
    }

    pub fn bounds(&self) -> (Vec3, Vec3) {
        bounds(&self.points())
    }

    /// Whether every normal is on the front of its triangle.
    pub fn is_right_side_out(&self) -> bool {
        let agrees = |triangle: &[Corner; 3]| {
            triangle.iter().all(|corner| corner.normal.dot(area_vector(triangle)) > 0.0)
        };
        self.0.iter().all(agrees)
    }
}

pub fn bounds(points: &[Vec3]) -> (Vec3, Vec3) {
    points
        .iter()
        .fold((Vec3::MAX, Vec3::MIN), |(min, max), &point| (min.min(point), max.max(point)))
}

/// How far a point of either set can be from the nearest of the other.
pub fn hausdorff(a: &[Vec3], b: &[Vec3]) -> f32 {
    let one_way = |from: &[Vec3], to: &[Vec3]| {
        let nearest = |point: &Vec3| {
            to.iter().map(|other| point.distance_squared(*other)).fold(f32::MAX, f32::min)
        };
        from.iter().map(nearest).fold(0.0, f32::max)
    };
    one_way(a, b).max(one_way(b, a)).sqrt()
}
