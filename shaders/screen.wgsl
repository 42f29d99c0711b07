// Adds the packed rows at the shifts of each fine point. These sums are upper bounds, so a template
// under its bar cannot enter a toplist. The others go on the worklist, in blocks.

// Shifts of four fine points, by segment.
@group(0) @binding(1) var<storage> shifts: array<vec4u>;
@group(0) @binding(2) var<storage> packed: array<vec4u>;
// One for each stretch of each entry.
@group(0) @binding(3) var<storage, read_write> marks: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> masks: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> worklist_length: atomic<u32>;
@group(0) @binding(6) var<storage, read_write> worklist: array<u32>;

// A workgroup's shape: positions in a lane, by threads at each position.
override POSITIONS: u32;
override STACK: u32;
// Fine points for each thread: 2 or 4.
override FINES: u32;

// Eight lanes of sums for each of a thread's fine points.
struct Sums {
    a: vec4u,
    b: vec4u,
    c: vec4u,
    d: vec4u,
}

fn shifts_of(first_fine: u32, segment: u32) -> vec4u {
    let quad = shifts[first_fine / 4 * chunk.segments + segment];
    return select(quad, quad.zwzw, FINES == 2 && first_fine % 4 == 2);
}

fn with_row(sums: Sums, slots: vec4u) -> Sums {
    if FINES == 2 {
        return Sums(sums.a + packed[slots.x], sums.b + packed[slots.y], vec4u(), vec4u());
    }
    return Sums(sums.a + packed[slots.x], sums.b + packed[slots.y], sums.c + packed[slots.z], sums.d + packed[slots.w]);
}

fn bits_of(sums: Sums) -> vec4u {
    return sums.a | sums.b | sums.c | sums.d;
}

// Sets PASSED in each lane in which one of the thread's fine points reached its bar. A lane that
// wraps has shown that bit before, and its carry only raises its neighbour.
fn passed_lanes(entry: u32, position: u32, first_fine: u32) -> vec4u {
    let start = packed[packed_start(entry, chunk.segments) + position];
    var sums = Sums(start, start, start, start);
    var row = packed_start(entry, 0) + position;
    var seen = vec4u();
    var segment = 0u;
    for (; segment + 1 < chunk.segments; segment += 2) {
        let first = row + shifts_of(first_fine, segment);
        let second = row + chunk.packed_stride + shifts_of(first_fine, segment + 1);
        sums = with_row(with_row(sums, first), second);
        seen |= bits_of(sums);
        row += 2 * chunk.packed_stride;
    }
    if segment < chunk.segments {
        seen |= bits_of(with_row(sums, row + shifts_of(first_fine, segment)));
    }
    return seen & vec4u(PASSED | (PASSED << 16));
}

fn report(entry: u32, bin: u32, first_fine: u32) {
    let item = item_of(entry, bin / ITEM_BINS, first_fine / ITEM_FINES);
    let fines = ((1u << min(chunk.fines - first_fine, FINES)) - 1) << (first_fine % ITEM_FINES);
    if speaks_for(vec2u(item, fines)) && atomicOr(&masks[item], fines) == 0 {
        worklist[atomicAdd(&worklist_length, 1)] = item;
        atomicStore(&marks[entry * chunk.marks_per_entry + bin / STRETCH], 1);
    }
}

// Workgroups run through the fine points (x) first, so that neighbours read the same rows.
@compute @workgroup_size(POSITIONS, STACK)
fn screen(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    let first_fine = (group.x * STACK + thread.y) * FINES;
    if first_fine >= chunk.fines {
        return;
    }
    let position = group.y * POSITIONS + thread.x;
    let words = passed_lanes(group.z, position, first_fine);
    // Bit w is the low lane of word w, and bit 16 + w its high lane.
    var lanes = (words.x >> 15) | (words.y >> 14) | (words.z >> 13) | (words.w >> 12);
    for (; lanes != 0; lanes &= lanes - 1) {
        let bit = firstTrailingBit(lanes);
        let bin = position + (2 * (bit % 16) + bit / 16) * chunk.lane_length;
        if bin < chunk.bins {
            report(group.z, bin, first_fine);
        }
    }
}
