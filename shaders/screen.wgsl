// Adds the packed rows at the shifts of each fine point. These sums are upper bounds, so a template
// under its bar cannot enter a toplist. The others go on the worklist, in blocks.

// Shifts of four fine points, by segment.
@group(0) @binding(1) var<storage> shifts: array<vec4u>;
@group(0) @binding(2) var<storage> bars: array<Bar>;
@group(0) @binding(3) var<storage> packed: array<vec4u>;
// One for each stretch of each entry, then one for each entry.
@group(0) @binding(4) var<storage, read_write> marks: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> worklist_length: atomic<u32>;
@group(0) @binding(6) var<storage, read_write> worklist: array<vec4u>;

const GROUP = 8u;
const ONES = vec4u(0x00010001);

// For each lane, the fine points that passed.
var<workgroup> passed: array<atomic<u32>, 8>;

// Sums over groups of segments, for the eight lanes of one fine point.
struct Total {
    // Wraps: the high lanes' share is taken out at the end.
    words: vec4u,
    high: vec4u,
    // Has a bit above CAP in each lane in which a group reached it.
    flags: vec4u,
}

fn with_group(total: Total, group: vec4u) -> Total {
    return Total(total.words + group, total.high + (group >> vec4u(16)), total.flags | group);
}

fn bar_of(position: u32, lane: u32) -> u32 {
    let bin = min(position + lane * chunk.lane_length, chunk.bins - 1);
    let groups = (chunk.segments + GROUP - 1) / GROUP;
    return u32(min(bars[chunk.first_bar + bin / STRETCH].sum * chunk.scale, 2e9)) + groups;
}

fn bars_from(position: u32, lane: u32) -> vec4u {
    return vec4u(
        bar_of(position, lane),
        bar_of(position, lane + 2),
        bar_of(position, lane + 4),
        bar_of(position, lane + 6),
    );
}

fn report(total: Total, low_bars: vec4u, high_bars: vec4u, fine: u32) {
    let low = (total.words - (total.high << vec4u(16)) >= low_bars) | ((total.flags & vec4u(0xffff - CAP)) != vec4u());
    let high = (total.high >= high_bars) | ((total.flags >> vec4u(16)) > vec4u(CAP));
    if any(low | high) {
        for (var word = 0u; word < 4; word++) {
            if low[word] {
                atomicOr(&passed[2 * word], 1u << fine);
            }
            if high[word] {
                atomicOr(&passed[2 * word + 1], 1u << fine);
            }
        }
    }
}

fn screen_quad(entry: u32, position: u32, quad: u32, first_fine: u32) {
    var row = entry * chunk.segments * chunk.packed_stride + position;
    var totals = array<Total, 4>();
    for (var first = 0u; first < chunk.segments; first += GROUP) {
        var group = array(ONES, ONES, ONES, ONES);
        for (var segment = first; segment < min(first + GROUP, chunk.segments); segment++) {
            let slots = row + shifts[quad * chunk.segments + segment];
            group[0] += packed[slots.x];
            group[1] += packed[slots.y];
            group[2] += packed[slots.z];
            group[3] += packed[slots.w];
            row += chunk.packed_stride;
        }
        totals = array(
            with_group(totals[0], group[0]),
            with_group(totals[1], group[1]),
            with_group(totals[2], group[2]),
            with_group(totals[3], group[3]),
        );
    }
    let low_bars = bars_from(position, 0);
    let high_bars = bars_from(position, 1);
    report(totals[0], low_bars, high_bars, first_fine);
    report(totals[1], low_bars, high_bars, first_fine + 1);
    report(totals[2], low_bars, high_bars, first_fine + 2);
    report(totals[3], low_bars, high_bars, first_fine + 3);
}

// A workgroup takes sixteen fine points (x) at 64 positions (y) of one entry (z).
@compute @workgroup_size(ITEM_BINS, ITEM_FINES / 4)
fn screen(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    let lists_a_lane = thread.y == 0 && thread.x < 8;
    if lists_a_lane {
        atomicStore(&passed[thread.x], 0);
    }
    workgroupBarrier();
    let first_fine = group.x * ITEM_FINES;
    if first_fine + 4 * thread.y < chunk.fines {
        screen_quad(group.z, group.y * ITEM_BINS + thread.x, first_fine / 4 + thread.y, 4 * thread.y);
    }
    workgroupBarrier();
    if lists_a_lane {
        let fines = atomicLoad(&passed[thread.x]) & ((1u << min(chunk.fines - first_fine, ITEM_FINES)) - 1);
        let first_bin = thread.x * chunk.lane_length + group.y * ITEM_BINS;
        if fines != 0 && first_bin < chunk.bins {
            worklist[atomicAdd(&worklist_length, 1)] = vec4u(group.z, first_fine, first_bin, fines);
            atomicStore(&marks[group.z * chunk.marks_per_entry + first_bin / STRETCH], 1);
            atomicStore(&marks[chunk.entries * chunk.marks_per_entry + group.z], 1);
        }
    }
}
