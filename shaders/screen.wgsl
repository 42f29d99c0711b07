// Adds the packed rows at the shifts of each fine point. These sums are upper bounds, so a template
// under its bar cannot enter a toplist. The others go on the worklist: after sums of bytes, only
// if they still reach their bar in a finer sum.

@group(0) @binding(1) var<storage> shifts: array<u32>;
@group(0) @binding(2) var<storage> packed: array<vec4u>;
@group(0) @binding(3) var<storage> bars: array<Bar>;
@group(0) @binding(4) var<storage> rows: array<u32>;
@group(0) @binding(5) var<storage> loud_blocks: array<u32>;
// One for each stretch of each entry.
@group(0) @binding(6) var<storage, read_write> marks: array<atomic<u32>>;
@group(0) @binding(7) var<storage, read_write> masks: array<atomic<u32>>;
// Its first word is its length.
@group(0) @binding(8) var<storage, read_write> worklist: array<atomic<u32>>;

// A workgroup has this many threads at each of its positions in a lane. Each takes four fine points.
override STACK: u32;
const POSITIONS = 32u;

// Bits of a shift: 8, 16 or 32. Each byte of the shifts takes as long to load as one of the rows.
override SHIFT_BITS: u32;

// The even lanes of a packed word, and the lowest bit of each sum in a word.
override EVEN_LANES: u32 = select(0xffffu, 0xff00ffu, BITS == 8);
override ONES: u32 = select(1u, 0x10001u, BITS == 8);

// The templates that a workgroup sums again more finely, at most one for each thread. Any further ones pass as they are.
const MOST_NOMINEES = 64u;
// Threads that share the segments of such a sum, and its steps in a level.
const TEAM = 16u;
const STEPS = 1024.0;

var<workgroup> nominee_count: atomic<u32>;
// Each one's bin and fine point.
var<workgroup> nominees: array<vec2u, MOST_NOMINEES>;
var<workgroup> totals: array<atomic<u32>, MOST_NOMINEES>;

// One fine point's sums in all lanes. `whole` adds whole words, and wraps.
struct Sums {
    whole: vec4u,
    odd: vec4u,
}

// Those of four fine points in one segment. The table runs through the segments first.
fn shifts_at(index: u32) -> vec4u {
    let places = vec4u(0, 1, 2, 3) * SHIFT_BITS;
    let slots = index * (SHIFT_BITS / 8) + places / 32;
    let words = vec4u(shifts[slots.x], shifts[slots.y], shifts[slots.z], shifts[slots.w]);
    return (words >> (places % 32)) & vec4u(0xffffffffu >> (32 - SHIFT_BITS));
}

fn shift_of(fine: u32, segment: u32) -> u32 {
    let place = (fine / 4 * chunk.segments + segment) * 4 + fine % 4;
    return extractBits(shifts[place / (32 / SHIFT_BITS)], place * SHIFT_BITS % 32, SHIFT_BITS);
}

fn with_values(sums: Sums, words: vec4u) -> Sums {
    return Sums(sums.whole + words, sums.odd + ((words >> vec4u(BITS)) & vec4u(EVEN_LANES)));
}

fn with_four_rows(sums: Sums, first: u32, second: u32, third: u32, fourth: u32) -> Sums {
    return with_values(with_values(sums, packed[first] + packed[second]), packed[third] + packed[fourth]);
}

fn even_of(sums: Sums) -> vec4u {
    return sums.whole - (sums.odd << vec4u(BITS));
}

// Bit n is set if lane n has reached its bar.
fn passed_lanes(sums: Sums) -> u32 {
    let top = vec4u(2 * BITS - 1);
    let pairs = ((even_of(sums) >> top) & vec4u(ONES)) | (((sums.odd >> top) & vec4u(ONES)) << vec4u(1));
    let lanes = pairs.x | (pairs.y << 2) | (pairs.z << 4) | (pairs.w << 6);
    return (lanes | (lanes >> 8)) & 0xffff;
}

// `passed_lanes` for each of four fine points.
fn rounded_sums(entry: u32, position: u32, quad: u32) -> vec4u {
    let start = packed_start(chunk.screen, entry, chunk.segments) + position;
    let odd = packed[start + chunk.lane_length];
    var a = Sums(packed[start] + (odd << vec4u(BITS)), odd);
    var b = a;
    var c = a;
    var d = a;
    var row = packed_start(chunk.screen, entry, 0) + position + row_lead();
    var at = quad * chunk.segments;
    let end = at + chunk.segments;
    for (; at + 3 < end; at += 4) {
        let first = row + shifts_at(at);
        let second = row + chunk.packed_stride + shifts_at(at + 1);
        let third = row + 2 * chunk.packed_stride + shifts_at(at + 2);
        let fourth = row + 3 * chunk.packed_stride + shifts_at(at + 3);
        a = with_four_rows(a, first.x, second.x, third.x, fourth.x);
        b = with_four_rows(b, first.y, second.y, third.y, fourth.y);
        c = with_four_rows(c, first.z, second.z, third.z, fourth.z);
        d = with_four_rows(d, first.w, second.w, third.w, fourth.w);
        row += 4 * chunk.packed_stride;
    }
    for (; at < end; at++) {
        let slots = row + shifts_at(at);
        a = with_values(a, packed[slots.x]);
        b = with_values(b, packed[slots.y]);
        c = with_values(c, packed[slots.z]);
        d = with_values(d, packed[slots.w]);
        row += chunk.packed_stride;
    }
    let any_sum = even_of(a) | a.odd | even_of(b) | b.odd | even_of(c) | c.odd | even_of(d) | d.odd;
    if all((any_sum & vec4u(PASSED * ONES)) == vec4u()) {
        return vec4u();
    }
    return vec4u(passed_lanes(a), passed_lanes(b), passed_lanes(c), passed_lanes(d));
}

// The part of a template's sum that one `member` of a team adds up.
fn finer_part(entry: u32, bin: u32, fine: u32, member: u32) -> f32 {
    var sums = vec4f();
    for (var first = 4 * member; first < chunk.segments; first += 4 * TEAM) {
        let four = first + vec4u(0, 1, 2, 3);
        let segments = min(four, vec4u(chunk.segments - 1));
        let own = vec4u(
            shift_of(fine, segments.x), shift_of(fine, segments.y), shift_of(fine, segments.z), shift_of(fine, segments.w),
        );
        let slots = row_start(entry, 0) + segments * chunk.row_stride + own + bin;
        sums += select(vec4f(), summands_of(chunk.screen.summand, values_at(slots), detectors_at(slots)), four == segments);
    }
    return dot(sums, vec4f(1.0));
}

// `fines` are bits of the item's mask.
fn report(entry: u32, bin: u32, item: u32, fines: u32) {
    if chunk.most_deferred != 0 {
        if atomicOr(&masks[block_of(entry, bin)], 1) == 0 {
            let slot = min(atomicAdd(&worklist[0], 1), chunk.most_deferred - 1);
            let block = (chunk.first_stretch * STRETCH + bin) / ITEM_BINS;
            atomicStore(&worklist[1 + slot], ((chunk.first_entry + entry) << BLOCK_BITS) | block);
        }
    } else if atomicOr(&masks[item], fines) == 0 {
        atomicStore(&worklist[1 + atomicAdd(&worklist[0], 1)], item);
        atomicStore(&marks[entry * chunk.marks_per_entry + bin / STRETCH], 1);
    }
}

fn is_loud(entry: u32, bin: u32) -> bool {
    return loud_blocks[block_of(entry, bin)] == chunk.stamp;
}

fn report_template(entry: u32, bin: u32, fine: u32) {
    report(entry, bin, item_of(entry, bin, fine), 1u << (fine % ITEM_FINES));
}

// Sixteen bits round too little for a second sum to pay.
fn note_nominee(entry: u32, bin: u32, fine: u32) {
    var slot = MOST_NOMINEES;
    if BITS == 8 {
        slot = atomicAdd(&nominee_count, 1);
    }
    if slot < MOST_NOMINEES {
        nominees[slot] = vec2u(bin, fine);
        atomicStore(&totals[slot], 0);
    } else {
        report_template(entry, bin, fine);
    }
}

fn screen_rounded(entry: u32, first_position: u32, thread: u32, first_fine: u32) {
    let fines = min(chunk.fines - first_fine, 4);
    // Loud blocks pass whole. A thread looks after those of one lane.
    let first_bin = first_position + thread * chunk.lane_length;
    if thread < LANES && first_bin % ITEM_BINS == 0 && first_bin < chunk.bins && is_loud(entry, first_bin) {
        report(entry, first_bin, item_of(entry, first_bin, first_fine), ((1u << fines) - 1) << (first_fine % ITEM_FINES));
    }

    let position = first_position + thread;
    let lanes = rounded_sums(entry, position, first_fine / 4);
    var left = lanes.xz | (lanes.yw << vec2u(16));
    while any(left != vec2u()) {
        let bit = select(firstTrailingBit(left.x), 32 + firstTrailingBit(left.y), left.x == 0);
        left &= left - vec2u(1 - bit / 32, bit / 32);
        let bin = position + bit % 16 * chunk.lane_length;
        let fine = first_fine + bit / 16;
        if bin < chunk.bins && fine < chunk.fines && !is_loud(entry, bin) {
            note_nominee(entry, bin, fine);
        }
    }
}

// One thread would wait for each segment's value in turn, and keep its whole workgroup waiting.
fn screen_nominees(entry: u32, thread: u32) {
    let count = min(atomicLoad(&nominee_count), MOST_NOMINEES);
    let steps = STEPS * chunk.screen.scale;
    for (var slot = thread / TEAM; slot < count; slot += POSITIONS * STACK / TEAM) {
        let part = finer_part(entry, nominees[slot].x, nominees[slot].y, thread % TEAM);
        atomicAdd(&totals[slot], u32(ceil(part * steps)));
    }
    workgroupBarrier();
    if thread < count && f32(atomicLoad(&totals[thread])) >= bar_of(chunk.screen, nominees[thread].x).sum * steps {
        report_template(entry, nominees[thread].x, nominees[thread].y);
    }
}

// Workgroups run through the fine points (x) first, so that neighbours read the same rows.
@compute @workgroup_size(POSITIONS, STACK)
fn screen(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_id) thread: vec3u,
    @builtin(local_invocation_index) thread_index: u32,
) {
    if thread_index == 0 {
        atomicStore(&nominee_count, 0);
    }
    workgroupBarrier();
    let first_fine = 4 * (group.x * STACK + thread.y);
    if first_fine < chunk.fines {
        screen_rounded(group.z, group.y * POSITIONS, thread.x, first_fine);
    }
    // Direct3D's FXC refuses to read nominees that are never written.
    if BITS == 8 {
        workgroupBarrier();
        screen_nominees(group.z, thread_index);
    }
}
