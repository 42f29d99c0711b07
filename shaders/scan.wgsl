// The loudest sum of 2F in each block of a lattice. Its templates read their cell's rows at shifts.

// The directions besides frequency.
struct Lattice {
    // A step along each, as two vectors.
    axes: array<vec4f, 10>,
    // A step towards the source. The last component is the radius of the sphere that the sky coordinates keep to.
    outwards: array<vec4f, 2>,
    // The points of a block along each.
    sides: array<u32, 5>,
}

struct Block {
    // Its first point, in steps along each axis.
    corner: array<f32, 5>,
    // Of BINS frequencies each.
    runs: u32,
    cell: u32,
    lattice: u32,
}

@group(0) @binding(1) var<storage> segments: array<Segment>;
@group(0) @binding(2) var<storage> cells: array<Cell>;
@group(0) @binding(3) var<storage> lattices: array<Lattice>;
@group(0) @binding(4) var<storage> blocks: array<Block>;
@group(0) @binding(5) var<storage> rows: array<f32>;
// The sum, nothing, the point and the bin.
@group(0) @binding(6) var<storage, read_write> results: array<vec4f>;

const BINS = 32u;

fn four_at(at: u32) -> vec4f {
    return vec4f(rows[at], rows[at + 1], rows[at + 2], rows[at + 3]);
}

fn sixteen_at(at: u32) -> mat4x4f {
    return mat4x4f(four_at(at), four_at(at + 4), four_at(at + 8), four_at(at + 12));
}

// `best` is a sum and its bin.
fn best_of_four(best: vec2f, sums: vec4f, first: f32) -> vec2f {
    var own = select(best, vec2f(sums.x, first), sums.x > best.x);
    own = select(own, vec2f(sums.y, first + 1.0), sums.y > own.x);
    own = select(own, vec2f(sums.z, first + 2.0), sums.z > own.x);
    return select(own, vec2f(sums.w, first + 3.0), sums.w > own.x);
}

fn best_of_sixteen(best: vec2f, sums: mat4x4f, first: f32) -> vec2f {
    let half = best_of_four(best_of_four(best, sums[0], first), sums[1], first + 4.0);
    return best_of_four(best_of_four(half, sums[2], first + 8.0), sums[3], first + 12.0);
}

@compute @workgroup_size(WIDTH)
fn scan(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let own = slice.first + group.x;
    let cell = blocks[own].cell;
    let lattice = blocks[own].lattice;
    var spin = vec4f();
    var sky = vec4f();
    var left = thread;
    for (var axis = 0u; axis < 5; axis++) {
        let side = lattices[lattice].sides[axis];
        let steps = blocks[own].corner[axis] + f32(left % side);
        spin += steps * lattices[lattice].axes[2 * axis];
        sky += steps * lattices[lattice].axes[2 * axis + 1];
        left /= side;
    }
    let radius = lattices[lattice].outwards[1].w;
    let square = dot(sky, sky);
    let inwards = square / (radius + sqrt(max(radius * radius - square, 0.0)));
    spin -= inwards * lattices[lattice].outwards[0] + cells[cell].offset[0];
    sky -= inwards * lattices[lattice].outwards[1] + cells[cell].offset[1];

    let first_segment = cells[cell].first_segment;
    let count = cells[cell].segments;
    let first_bin = cells[cell].first_bin;
    // A block may have fewer points than the workgroup has threads.
    let runs = select(0u, blocks[own].runs, left == 0);
    var best = vec2f(-1.0, 0.0);
    for (var run = 0u; run < runs; run++) {
        let first = i32(run * BINS) - i32(runs * BINS / 2);
        var low = mat4x4f();
        var high = mat4x4f();
        for (var index = 0u; index < count; index++) {
            let slopes = segments[first_segment + index].slopes;
            let shift = i32(round(dot(slopes[0], spin) + dot(slopes[1].xyz, sky.xyz)));
            let at = first_bin + index * slice.length + (bitcast<u32>(first + shift) & (slice.period - 1));
            low += sixteen_at(at);
            high += sixteen_at(at + 16);
        }
        best = best_of_sixteen(best_of_sixteen(best, low, f32(first)), high, f32(first + 16));
    }
    let loudest = loudest_of(vec4f(best.x, 0.0, f32(thread), best.y), thread);
    if thread == 0 {
        results[slice.first_result + own] = loudest;
    }
}
