// Takes the place of surface_hook.wesl, and calls the `surface` of a material's shader.

import package::custom::{Fragment, Surface, surface};
import package::frame::{camera_ray, frame};
import package::model::types::{MaterialSample, Varyings, unit};

fn surface_hook(sampled: MaterialSample, in: Varyings, side: f32) -> MaterialSample {
    var at: Fragment;
    at.position = frame.eye + in.position;
    at.normal = unit(in.normal) * side;
    at.tangent = unit(in.tangent.xyz) * side;
    at.bitangent = cross(at.normal, at.tangent) * select(side, -side, in.tangent.w < 0.0);
    at.to_camera = -camera_ray(in.position);
    at.uv = in.uvs.xy;
    at.uv1 = in.uvs.zw;
    at.color = in.color;
    at.custom = in.custom;
    at.time = frame.time;
    at.is_front = side > 0.0;

    var given: Surface;
    given.color = sampled.color;
    given.emissive = sampled.emissive;
    given.normal = sampled.normal;
    given.metallic = sampled.metallic;
    given.roughness = sampled.roughness;
    given.occlusion = sampled.occlusion;
    let out = surface(at, given);
    let shares = saturate(vec3f(out.metallic, out.roughness, out.occlusion));
    return MaterialSample(out.color, out.emissive, unit(out.normal), shares.x, shares.y, shares.z);
}
