// Culls instances, picks their levels of detail, and writes their draws. The rules are those of
// geometry/instances/sight.rs.
//
// Appending with an atomic counter would shuffle coplanar instances from frame to frame. So `mark`
// only sets an instance's bit in a row for its list, group and level, and `gather` then turns each
// row into a run of the order, by a prefix sum, and clears it.

import package::culling::{
    CAMERA, HIDDEN_TRIANGLES, INSTANCES, SHADOW_TRIANGLES, TRIANGLES,
    count, culling, in_view, is_early, is_hidden, is_late, may_cast
};

const HYSTERESIS = 0.8;
const FEW_PIXELS = 4.0;
// The list that is shaded has a row for each band of distance, so that near instances come first.
const BANDS = 8u;

// The lists. That of shadow view `view` is `LATE + view`.
const FORWARD = 0u;
const EARLY = 1u;
const LATE = 2u;

const LOD_MASK = 0xffu;
const WAS_VISIBLE = 0x100u;
const CASTS_SHADOW = 0x200u;

const NO_DRAW = 0xffffffffu;
const DISPATCH_WIDTH = 0x8000u;
const GATHERERS = 256u;

// The words are the tiles, then the groups, then each group's levels and pieces:
//
// - A tile is up to 32 instances of one group: the first one's number, that of its `Cullable`, and
//   the group above a bit for statics and six bits for the count.
// - Levels are the error of each but the first, and then the triangles and the pieces of each.
// - A piece is its base vertex, its first draw in each list, and each level's index count and start.
struct Tables {
    eye: vec3f,
    // The error that a mesh may have for each metre of its distance.
    tolerance: f32,
    pixel_angle: f32,
    // The texels by which a shadow may stray.
    shadow_error: f32,
    needs_all_depth: u32,
    tile_count: u32,
    group_count: u32,
    list_count: u32,
    // What one list takes of `order`, and of `bits` for each of its bands.
    list_instances: u32,
    list_words: u32,
    // Above 0, it stands in for the distances that pick levels.
    orthographic_distance: f32,
    words: array<u32>,
}

struct Group {
    first_tile: u32,
    tile_count: u32,
    // Where it starts in a list's share of `order` and of `bits`.
    first_place: u32,
    first_word: u32,
    // A bit for each view that has draws for it.
    views: u32,
    moves_vertices: bool,
    finest_lod: u32,
    lod_count: u32,
    // How many draws each of its pieces has in a list.
    draw_count: u32,
    levels_at: u32,
    piece_count: u32,
    pieces_at: u32,
}

struct Cullable {
    // The placement's place in the world. The other points are relative to it.
    origin: vec3f,
    scale: f32,
    centre: vec3f,
    near: f32,
    half: vec3f,
    far: f32,
    pivot: vec3f,
    // The level that was picked last, and the flags.
    state: u32,
}

struct Draw {
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    base_vertex: u32,
    first_instance: u32,
}

@group(1) @binding(0) var<storage> tables: Tables;
@group(1) @binding(1) var<storage, read_write> cullables: array<Cullable>;
@group(1) @binding(2) var<storage, read_write> bits: array<atomic<u32>>;
// Instances' numbers, each with its level in the top byte.
@group(1) @binding(3) var<storage, read_write> order: array<u32>;
@group(1) @binding(4) var<storage, read_write> draws: array<Draw>;

var<workgroup> found: array<u32, GATHERERS>;

fn word(at: u32) -> u32 {
    return tables.words[at];
}

fn load_group(index: u32) -> Group {
    let at = tables.tile_count * 3u + index * 12u;
    return Group(
        word(at), word(at + 1u), word(at + 2u), word(at + 3u), word(at + 4u), word(at + 5u) == 1u,
        word(at + 6u), word(at + 7u), word(at + 8u), word(at + 9u), word(at + 10u), word(at + 11u)
    );
}

fn has_view(group: Group, view: u32) -> bool {
    return ((group.views >> view) & 1u) == 1u;
}

// The coarsest level whose error is within `allowed`, in the mesh's own units.
fn coarsest_lod(group: Group, allowed: f32) -> u32 {
    var lod = 0u;
    for (var index = 0u; index + 1u < group.lod_count; index++) {
        lod += u32(bitcast<f32>(word(group.levels_at + index)) < allowed);
    }
    return lod;
}

// An instance's triangles and pieces at one level.
fn level_size(group: Group, lod: u32) -> vec2u {
    let at = group.levels_at + group.lod_count - 1u + lod * 2u;
    return vec2u(word(at), word(at + 1u));
}

fn bands_of(list: u32) -> u32 {
    return select(1u, BANDS, list == FORWARD);
}

// Where the rows of one level start. Each has a word for each of the group's tiles.
fn first_row(list: u32, group: Group, lod: u32) -> u32 {
    let rows_before = select(list + BANDS - 1u, 0u, list == FORWARD);
    return rows_before * tables.list_words + (group.first_word + lod * group.tile_count) * bands_of(list);
}

fn distance_to(centre: vec3f, half: vec3f) -> f32 {
    return length(max(abs(centre) - half, vec3f(0.0)));
}

fn detail_distance(distance: f32) -> f32 {
    return select(distance, tables.orthographic_distance, tables.orthographic_distance > 0.0);
}

fn mark(tile: u32, lane: u32, is_late_stage: bool) {
    if tile >= tables.tile_count || lane >= (word(tile * 3u + 2u) & 63u) {
        return;
    }
    let group = load_group(word(tile * 3u + 2u) >> 7u);
    // The CPU has counted the list's instances.
    let counted = (word(tile * 3u + 2u) >> 6u) & 1u;
    let at = word(tile * 3u + 1u) + lane;
    let item = cullables[at];
    let column = tile - group.first_tile;
    let bit = 1u << lane;

    // Unseen instances get a level too, so that a turn changes none.
    let origin = item.origin - tables.eye;
    let centre = item.centre + origin;
    let allowed = tables.tolerance * detail_distance(distance_to(centre, item.half)) / item.scale;
    let at_least = max(item.state & LOD_MASK, coarsest_lod(group, allowed * HYSTERESIS));
    let picked = min(at_least, coarsest_lod(group, allowed));
    let lod = max(picked, group.finest_lod);
    var state = (item.state & ~LOD_MASK) | picked;

    // A material's shader may move vertices out of the box, which is then only a guess.
    let largest = max(item.half.x, max(item.half.y, item.half.z));
    let half = item.half + select(0.0, largest, group.moves_vertices);
    let from_pivot = detail_distance(length(item.pivot + origin));
    let is_shown = item.near <= from_pivot && from_pivot < item.far;

    if is_shown && has_view(group, CAMERA) && in_view(CAMERA, centre, half) {
        let size = level_size(group, lod);
        let nearest = distance_to(centre, half);
        let pixel = detail_distance(nearest) * tables.pixel_angle;
        let is_large = 2.0 * dot(half, half.yzx) / max(pixel * pixel, 1e-20) >= f32(size.x) * FEW_PIXELS;
        let was_visible = (state & WAS_VISIBLE) != 0u;
        let needs_all_depth = tables.needs_all_depth == 1u;
        if !is_late_stage {
            if needs_all_depth || (is_large && is_early(was_visible)) {
                atomicOr(&bits[first_row(EARLY, group, lod) + column], bit);
            }
        } else {
            count(TRIANGLES, size.x * counted);
            count(INSTANCES, size.y * counted);
            if !group.moves_vertices && is_hidden(centre, half) {
                count(HIDDEN_TRIANGLES, size.x);
                state &= ~WAS_VISIBLE;
            } else {
                let band = clamp(bitcast<u32>(nearest) >> 23u, 129u, 128u + BANDS) - 129u;
                atomicOr(&bits[first_row(FORWARD, group, lod) + band * group.tile_count + column], bit);
                if !needs_all_depth && is_large && is_late(was_visible) {
                    atomicOr(&bits[first_row(LATE, group, lod) + column], bit);
                }
                state |= WAS_VISIBLE;
            }
        }
    }
    if !is_late_stage {
        return;
    }
    if state != item.state {
        cullables[at].state = state;
    }

    if !is_shown || (state & CASTS_SHADOW) == 0u {
        return;
    }
    for (var view = CAMERA + 1u; view < culling.view_count; view++) {
        if has_view(group, view) && in_view(view, centre, half)
            && (group.moves_vertices || may_cast(view, centre, half)) {
            let stray = culling.views[view].texel * tables.shadow_error / item.scale;
            let coarser = max(lod, coarsest_lod(group, stray));
            atomicOr(&bits[first_row(LATE + view, group, coarser) + column], bit);
            count(SHADOW_TRIANGLES, level_size(group, coarser).x * counted);
        }
    }
}

// Writes draw number `nth` of each of a group's pieces.
fn write_draws(list: u32, group: Group, thread: u32, nth: u32, lod: u32, first: u32, total: u32) {
    for (var piece = thread; piece < group.piece_count; piece += GATHERERS) {
        let at = group.pieces_at + piece * (1u + tables.list_count + 2u * group.lod_count);
        let first_draw = word(at + 1u + list);
        let level = at + 1u + tables.list_count + 2u * lod;
        if first_draw != NO_DRAW {
            let index_count = select(word(level), 0u, total == 0u);
            draws[first_draw + nth] = Draw(index_count, total, word(level + 1u), word(at), first);
        }
    }
}

fn gather(list: u32, index: u32, thread: u32) {
    if index >= tables.group_count {
        return;
    }
    let group = load_group(index);
    if !has_view(group, max(list, LATE) - LATE) {
        return;
    }
    // Each thread takes an equal stretch of a level's rows.
    let size = group.tile_count * bands_of(list);
    let stretch = max((size + GATHERERS - 1u) / GATHERERS, 1u);
    let busy = (size + stretch - 1u) / stretch;
    let start = min(thread * stretch, size);
    let end = min(start + stretch, size);

    var first = list * tables.list_instances + group.first_place;
    var nth = 0u;
    for (var lod = group.finest_lod; lod < group.lod_count; lod++) {
        let row = first_row(list, group, lod);
        var own = 0u;
        for (var at = start; at < end; at++) {
            own += countOneBits(atomicLoad(&bits[row + at]));
        }
        found[thread] = own;
        workgroupBarrier();
        var place = first;
        var total = 0u;
        for (var other = 0u; other < busy; other++) {
            place += select(0u, found[other], other < thread);
            total += found[other];
        }
        workgroupBarrier();

        for (var at = start; at < end && own > 0u; at++) {
            var left = atomicExchange(&bits[row + at], 0u);
            let tile = group.first_tile + at % group.tile_count;
            while left != 0u {
                order[place] = (word(tile * 3u) + firstTrailingBit(left)) | (lod << 24u);
                left &= left - 1u;
                place++;
                own--;
            }
        }
        // Only levels that have instances take a draw, so a lone instance needs just one.
        if total > 0u {
            write_draws(list, group, thread, nth, lod, first, total);
            first += total;
            nth++;
        }
    }
    for (var unused = nth; unused < group.draw_count; unused++) {
        write_draws(list, group, thread, unused, group.finest_lod, 0u, 0u);
    }
}

@compute @workgroup_size(32)
fn mark_early(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    mark(id.z * DISPATCH_WIDTH + id.x, lane, false);
}

@compute @workgroup_size(32)
fn mark_late(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    mark(id.z * DISPATCH_WIDTH + id.x, lane, true);
}

@compute @workgroup_size(GATHERERS)
fn list_early(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    gather(EARLY, id.z * DISPATCH_WIDTH + id.x, thread);
}

// `id.y` counts all lists but the early one.
@compute @workgroup_size(GATHERERS)
fn list_late(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    gather(id.y + u32(id.y >= EARLY), id.z * DISPATCH_WIDTH + id.x, thread);
}
