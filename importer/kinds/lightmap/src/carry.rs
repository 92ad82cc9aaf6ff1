//! Lights a mesh that stands for others, such as a proxy or an artist's LOD, with the light of those.
//!
//! As when a normal map is baked, each texel looks inwards from just outside its surface. So both have the same
//! brightness, and what lies behind a wall does not count.

use foldhash::HashSet;
use glam::{Mat4, Vec3};
use lodestone_charts::{ChartedMesh, Texel};
use lodestone_formats::chunk::LightGroup;
use lodestone_light::{
    mesh::{Caster, Level, Lit, Solution},
    rgb::{self, Rgb},
};
use rayon::prelude::*;

use crate::{
    cubes::{hit, normal_matrix},
    pages::{TexelLight, sunlight},
};

/// The points of a texel that look, in texels from its place.
const SPOTS: [[f32; 2]; 4] = [[0.125, 0.375], [0.375, -0.125], [-0.125, -0.375], [-0.375, 0.125]];

/// A mesh that takes its light from what is around it.
pub(crate) struct StandIn<'a> {
    pub charted: &'a ChartedMesh,
    pub transform: Mat4,
    /// In metres: the width of its texels, and about how far it strays from what it stands for.
    pub texel: f32,
    pub error: f32,
}

/// A receiver that a texel has found.
type Source<'a> = (&'a Lit, usize);

impl StandIn<'_> {
    /// The light of its fronts or of its backs. `None` if it finds nothing that has any.
    pub fn light(&self, level: &Level, solution: &Solution, is_back: bool) -> Option<TexelLight> {
        let texels = &self.charted.texels;
        let to_normal = normal_matrix(self.transform) * if is_back { -1.0 } else { 1.0 };
        let look = |caster: &mut Caster<'_>, texel: &Texel| {
            let normal = (to_normal * Vec3::from(texel.face_normal)).normalize_or(Vec3::Y);
            self.look(
                self.transform.transform_point3(texel.position.into()),
                normal,
                solution,
                caster,
            )
        };
        let found: Vec<_> =
            texels.par_iter().with_min_len(256).map_init(|| Caster::new(level), look).collect();

        // A texel that has found nothing takes the light of those around it, or else the mean of all.
        let all: Vec<Source<'_>> = found.iter().flatten().flatten().copied().collect();
        let sources = |found: &[Option<_>; 4]| found.iter().any(Option::is_some);
        let lit_charts = texels.iter().zip(&found).filter(|(_, found)| sources(found));
        let lit_charts: HashSet<u32> = lit_charts.map(|(texel, _)| texel.chart).collect();
        let each = |value: &dyn Fn(Source<'_>) -> Rgb| {
            let whole = mean(all.iter().copied().map(value)).unwrap_or_default();
            let own = found.iter().map(|found| mean(found.iter().flatten().copied().map(value)));
            Vec::from_iter(own.map(|own| own.unwrap_or(whole)))
        };

        let mut has_group = [false; LightGroup::COUNT];
        for run in all.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
            run[0].0.light.groups.iter().for_each(|(group, _)| has_group[group.index()] = true);
        }
        let groups = LightGroup::all().filter(|group| has_group[group.index()]).map(|group| {
            (
                group,
                each(&|(lit, nth)| {
                    lit.light.groups[group].get(nth).map_or(rgb::BLACK, |light| light.rgb())
                }),
            )
        });
        let sun = |(lit, nth): Source<'_>| sunlight(lit.light.sun[nth], lit.sun_mask[nth]);
        let shares = each(&|source| [sun(source).0[0]; 3]).into_iter().map(|[share, ..]| [share]);
        let is_buried = texels
            .iter()
            .zip(&found)
            .map(|(texel, found)| !sources(found) && lit_charts.contains(&texel.chart));
        (!all.is_empty()).then(|| TexelLight {
            groups: groups.collect(),
            direction: each(&|(lit, nth)| lit.direction[nth].into()),
            sun: shares.zip(each(&|source| sun(source).1)).collect(),
            is_buried: is_buried.collect(),
        })
    }

    fn look<'a>(
        &self,
        place: Vec3,
        normal: Vec3,
        solution: &'a Solution,
        caster: &mut Caster<'_>,
    ) -> [Option<Source<'a>>; 4] {
        let (across, down) = normal.any_orthonormal_pair();
        SPOTS.map(|[u, v]| {
            let spot = place + (across * u + down * v) * self.texel;
            let surface = hit(caster, spot + normal * self.error, -normal, 3.0 * self.error)?;
            let (lit, receiver) = (solution.texels(surface.instance)?, surface.receiver? as usize);
            (!*lit.is_buried.get(receiver)?).then_some((lit, receiver))
        })
    }
}

fn mean(values: impl Iterator<Item = Rgb>) -> Option<Rgb> {
    let (mut sum, mut count) = ([0.0f64; 3], 0.0);
    for value in values {
        sum.iter_mut().zip(value).for_each(|(sum, value)| *sum += f64::from(value));
        count += 1.0;
    }
    (count > 0.0).then(|| sum.map(|sum| (sum / count) as f32))
}
