//! Meshes are charted, lit by known functions of place, and read back as a GPU would read them.

mod layouts;
mod light;
mod shapes;
mod walls;

use glam::{Vec2, Vec3, vec3};

use self::shapes::{Soup, blob};
use crate::{ChartJob, ChartedMesh, Geometry, Quantity, Texel};

fn chart(soup: &Soup, texel: f32) -> ChartedMesh {
    ChartJob::new(blob(&[(soup, 0.0)], 1), [1.0; 3], texel, 2048).unwrap().chart().unwrap()
}

/// A point on a triangle, as the rasterizer hands it to a shader.
struct Fragment {
    position: Vec3,
    normal: Vec3,
    sheet: usize,
    /// In pixels.
    uv: Vec2,
}

/// Points all over each triangle of a level that has any area, with those on its edges.
fn fragments(charted: &ChartedMesh, level: usize) -> Vec<Fragment> {
    let mut all = Vec::new();
    for (number, sheet) in charted.sheets.iter().enumerate() {
        let geometry = Geometry::decode(&sheet.mesh).unwrap();
        let size = Vec2::from(sheet.size.map(|side| side as f32));
        for triangle in &geometry.levels[level] {
            let [a, b, c] = triangle.corners.map(|corner| geometry.vertices[corner as usize]);
            let positions = [a, b, c].map(|vertex| Vec3::from(vertex.position));
            if (positions[1] - positions[0]).cross(positions[2] - positions[0]) == Vec3::ZERO {
                continue;
            }
            let normals = [a, b, c].map(|vertex| Vec3::from(vertex.normal()));
            let uvs = [a, b, c].map(|vertex| (Vec2::from(vertex.lightmap_uv) * size).extend(0.0));
            for (x, y) in (0..=8).flat_map(|x| (0..=8 - x).map(move |y| (x, y))) {
                let weights = vec3(x as f32, y as f32, (8 - x - y) as f32) / 8.0;
                let mix = |[a, b, c]: [Vec3; 3]| a * weights.x + b * weights.y + c * weights.z;
                let (position, normal, uv) = (mix(positions), mix(normals), mix(uvs).truncate());
                all.push(Fragment { position, normal, sheet: number, uv });
            }
        }
    }
    all
}

/// The four pixels that a bilinear filter reads, with their weights.
fn taps(charted: &ChartedMesh, fragment: &Fragment) -> [(usize, f32); 4] {
    let [width, height] = charted.sheets[fragment.sheet].size;
    let corner = (fragment.uv - 0.5).floor();
    [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE].map(|step| {
        let Vec2 { x, y } = corner + step;
        assert!((0.0..width as f32).contains(&x) && (0.0..height as f32).contains(&y));
        let weights = 1.0 - (fragment.uv - 0.5 - corner - step).abs();
        (y as usize * width as usize + x as usize, weights.element_product())
    })
}

/// Each fragment of a level, and the light that it shows. `light` also says whether a texel is buried.
fn shade(
    charted: &ChartedMesh,
    level: usize,
    light: impl FnMut(&Texel) -> (f32, bool),
) -> Vec<(Fragment, f32)> {
    let lit = charted.texels.iter().map(light).map(|(value, is_buried)| ([value], is_buried));
    let (values, is_buried): (Vec<_>, Vec<_>) = lit.unzip();
    let pictures = charted.pictures(&values, &is_buried, Quantity::Light);
    let shaded = fragments(charted, level).into_iter().map(|fragment| {
        let read = |(pixel, weight): (usize, f32)| pictures[fragment.sheet][pixel][0] * weight;
        let value = taps(charted, &fragment).into_iter().map(read).sum();
        (fragment, value)
    });
    shaded.collect()
}

fn chart_count(charted: &ChartedMesh) -> u32 {
    charted.texels.iter().map(|texel| texel.chart + 1).max().unwrap_or(0)
}
