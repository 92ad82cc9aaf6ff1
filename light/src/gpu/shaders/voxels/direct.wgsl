// Direct light from emissive faces, as in `rays/emitters.rs` and `rays/direct.rs`. One workgroup
// lights one receiver: each lane weighs a segment of the clusters, and then sends every 32nd ray.

const LANES = 32u;

var<workgroup> segment_sums: array<f32, LANES>;
var<workgroup> segment_ends: array<f32, LANES>;
var<workgroup> arrived: array<vec3f, LANES>;
var<workgroup> arrived_rows: array<u32, LANES>;

fn cluster_field(receiver: Receiver, segment: u32, cluster: u32, field: u32) -> u32 {
    return slab[receiver.emitters + 4u + field * LANES * segment + cluster];
}

fn falloff(distance_squared: f32) -> f32 {
    let squared = params.reach * params.reach;
    let x = saturate((squared - distance_squared) / (0.75 * squared));
    return x * x * (3.0 - 2.0 * x);
}

// About how much light a cluster gives to a receiver at `centre`.
fn weigh(receiver: Receiver, centre: vec3f, segment: u32, cluster: u32) -> f32 {
    let sphere = bitcast<vec4f>(vec4(
        cluster_field(receiver, segment, cluster, 0u),
        cluster_field(receiver, segment, cluster, 1u),
        cluster_field(receiver, segment, cluster, 2u),
        cluster_field(receiver, segment, cluster, 3u),
    ));
    let strength = bitcast<f32>(cluster_field(receiver, segment, cluster, 4u));
    let facing = cluster_field(receiver, segment, cluster, 5u) & 7u;
    let back = centre - sphere.xyz;
    let apart = dot(back, back);
    let height = select(0.0, 0.125, receiver.is_probe) - dot(back, normal_of(receiver.facing));
    let heights = mean_height_above(height, sphere.w) * mean_height_above(dot(back, normal_of(facing)), sphere.w);
    let weight = strength * heights * falloff(apart - 3.5 * params.reach * sphere.w) / (apart * apart + 0.1);
    return select(0.0, weight, facing != receiver.facing && height - sphere.w < params.reach);
}

// Sends one shadow ray, and leaves what it brings in this lane's place.
fn send_shadow_ray(receiver: Receiver, cell: vec3f, ray: u32, count: u32, lane: u32) {
    // With the weights laid end to end, a ray falls at every stride. Find its segment, then its cluster.
    let segment = slab[receiver.emitters];
    let stride = segment_ends[LANES - 1u] / f32(count);
    let place = min((f32(ray) + (1.0 - unit(receiver.spread.x))) * stride, segment_ends[LANES - 1u]);
    var chosen = 0u;
    for (var span = LANES / 2u; span > 0u; span /= 2u) {
        chosen += select(0u, span, segment_ends[chosen + span - 1u] < place);
    }
    let middle = point_on(receiver, vec2(0.5));
    var passed = select(0.0, segment_ends[max(chosen, 1u) - 1u], chosen > 0u);
    var cluster = 0u;
    var weight = 0.0;
    for (var nth = 0u; nth < segment && passed < place; nth++) {
        let own = weigh(receiver, cell + middle, segment, nth * LANES + chosen);
        if own > 0.0 {
            cluster = nth * LANES + chosen;
            weight = own;
            passed += own;
        }
    }
    let facing_and_row = cluster_field(receiver, segment, cluster, 5u);
    if weight < 1e-37 || facing_and_row >> 3u == NO_ROW {
        return;
    }

    // Steps of the golden ratio spread the picks over the members of the cluster.
    let members = cluster_field(receiver, segment, cluster, 7u);
    let golden = receiver.spread.y + (ray + 1u) * 0x9e3779b9u;
    let member = ((golden >> 16u) * members + (((golden & 0xffffu) * members) >> 16u)) >> 16u;
    let emitter = receiver.emitters + cluster_field(receiver, segment, cluster, 6u) + 4u * member;
    let normal = normal_of(facing_and_row & 7u);
    let voxel = vec3f((vec3(slab[emitter]) >> vec3(0u, 10u, 20u)) & vec3(1023u)) - 512.0;
    let centre = voxel + 0.5 + 0.5 * normal - cell;

    // Aim from a point of the receiver at a point of the emitter.
    let random = sample_of(receiver, ray);
    let origin = point_on(receiver, random.xy);
    let across = (random.zw - 0.5) * (1.0 - 2.0 * INSET);
    let path = centre + across.x * normal.yzx + across.y * normal.zxy - origin;
    let span = length(path);
    let direction = path / span;
    let cosines = vec2(dot(direction, normal_of(receiver.facing)), -dot(direction, normal));
    // The geometry term, or the exact form factor where the two faces touch.
    let apart = dot(centre - middle, centre - middle);
    var geometry = cosines.x * cosines.y / (span * span);
    geometry = select(geometry, PI * 0.20004, !receiver.is_probe && abs(apart - 0.5) < 0.01);
    geometry = select(geometry, PI * 0.04059, !receiver.is_probe && abs(apart - 1.5) < 0.01);
    let share = geometry * falloff(apart) * f32(members) * (stride / weight);
    if !(cosines.x > 0.0 && cosines.y > 0.0 && share > 0.0) {
        return;
    }
    let end = walk(receiver.cell, origin, direction, span - 0.01);
    if !end.is_hit {
        let radiance = bitcast<vec3f>(vec3(slab[emitter + 1u], slab[emitter + 2u], slab[emitter + 3u]));
        arrived[lane] = radiance * end.tint * share;
        arrived_rows[lane] = facing_and_row >> 3u;
    }
}

@compute @workgroup_size(LANES)
fn direct(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let column = params.first + group.y * groups.x + group.x;
    if column >= params.first + params.count {
        return;
    }
    let receiver = receiver_of(column);
    let list = receiver.emitters;
    let segment = slab[list];
    let cell = vec3f(receiver.voxel - chunk_origin(list));
    var sum = 0.0;
    for (var nth = 0u; nth < segment; nth++) {
        sum += weigh(receiver, cell + point_on(receiver, vec2(0.5)), segment, nth * LANES + lane);
    }
    segment_sums[lane] = sum;
    workgroupBarrier();
    sum = 0.0;
    for (var other = 0u; other <= lane; other++) {
        sum += segment_sums[other];
    }
    segment_ends[lane] = sum;
    workgroupBarrier();

    // After each round of rays, each lane adds up those of one row, always in the same order.
    let is_lit = segment_ends[LANES - 1u] > 1e-30;
    let count = ray_count(column, params.shadow_rays);
    var light = vec3(0.0);
    for (var first = 0u; first < count; first += LANES) {
        arrived_rows[lane] = NO_ROW;
        if is_lit && first + lane < count {
            send_shadow_ray(receiver, cell, first + lane, count, lane);
        }
        workgroupBarrier();
        if is_lit {
            for (var other = 0u; other < LANES; other++) {
                if arrived_rows[other] == lane {
                    light += arrived[other];
                }
            }
        }
        workgroupBarrier();
    }
    if lane < params.rows {
        slab[direct_at(lane, column)] = encode(light);
    }
}
