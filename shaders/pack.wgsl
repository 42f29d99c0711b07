// Rounds rows of summands up to a few bits and folds each into lanes, so that one aligned load serves
// a template in every lane at any shift. Also clears what the screen will fill.

@group(0) @binding(1) var<storage> bars: array<Bar>;
@group(0) @binding(2) var<storage> rows: array<f32>;
@group(0) @binding(3) var<storage, read_write> packed: array<vec4u>;
@group(0) @binding(4) var<storage, read_write> marks: array<u32>;
@group(0) @binding(5) var<storage, read_write> masks: array<u32>;
// Stamped for each block of templates that may read a value which is too loud to pack, or reaches its peak bar.
@group(0) @binding(6) var<storage, read_write> loud_blocks: array<u32>;
// Its first word is its length.
@group(0) @binding(7) var<storage, read_write> worklist: array<u32>;

const WIDTH = 256u;
const MOST_WORKGROUPS = 65535u;

// The bins that the `part`-th value of each of the four words holds, and no further than `last`.
fn bins_of(position: u32, part: u32, last: u32) -> vec4u {
    let lanes = vec4u(0, 2, 4, 6) + part % 2 + part / 2 * 8;
    return min(position + lanes * chunk.lane_length, vec4u(last));
}

fn stamp_if_loud(entry: u32, bin: u32, two_f: f32, is_clipped: bool) {
    if is_clipped || two_f >= bar_of(bin).peak {
        let reach = chunk.row_length - chunk.bins;
        let last = block_of(entry, min(bin, chunk.bins - 1));
        for (var block = block_of(entry, max(bin, reach) - reach); block <= last; block++) {
            loud_blocks[block] = chunk.stamp;
        }
    }
}

fn levels(two_f: vec4f, entry: u32, row: u32, bins: vec4u) -> vec4u {
    let exact = ceil(summands_of(two_f, row + bins) * chunk.scale);
    let is_clipped = exact > vec4f(f32(HIGHEST_LEVEL));
    if any(is_clipped | (two_f >= vec4f(chunk.lowest_peak))) {
        stamp_if_loud(entry, bins.x, two_f.x, is_clipped.x);
        stamp_if_loud(entry, bins.y, two_f.y, is_clipped.y);
        stamp_if_loud(entry, bins.z, two_f.z, is_clipped.z);
        stamp_if_loud(entry, bins.w, two_f.w, is_clipped.w);
    }
    return vec4u(min(exact, vec4f(f32(HIGHEST_LEVEL))));
}

fn packed_levels(entry: u32, segment: u32, position: u32) -> vec4u {
    let row = row_start(entry, segment);
    let last = chunk.row_length - 1;
    // All loads come first, so that they are under way together.
    var two_f = array<vec4f, 4>();
    for (var part = 0u; part < LANES / 4; part++) {
        two_f[part] = values_at(row + bins_of(position, part, last));
    }
    var words = levels(two_f[0], entry, row, bins_of(position, 0, last));
    words |= levels(two_f[1], entry, row, bins_of(position, 1, last)) << vec4u(BITS);
    if BITS == 8 {
        words |= levels(two_f[2], entry, row, bins_of(position, 2, last)) << vec4u(16);
        words |= levels(two_f[3], entry, row, bins_of(position, 3, last)) << vec4u(24);
    }
    return words;
}

fn starts(position: u32, parity: u32) -> vec4u {
    var words = vec4u();
    for (var part = parity; part < LANES / 4; part += 2) {
        let bins = bins_of(position, part, chunk.bins - 1);
        let sums = vec4f(bar_of(bins.x).sum, bar_of(bins.y).sum, bar_of(bins.z).sum, bar_of(bins.w).sum);
        words |= (PASSED - vec4u(min(sums * chunk.scale, vec4f(f32(PASSED / 2))))) << vec4u(part / 2 * 16);
    }
    return words;
}

fn clear(entry: u32, position: u32) {
    // Deferred blocks have one mask each.
    let items = blocks_per_entry() * select(1, fine_groups(), chunk.most_deferred == 0);
    for (var item = position; item < items; item += chunk.packed_stride) {
        masks[entry * items + item] = 0;
    }
    if position < chunk.marks_per_entry {
        marks[entry * chunk.marks_per_entry + position] = 0;
    }
    if position == 0 && entry == 0 {
        marks[chunk.entries * chunk.marks_per_entry] = 0;
        if chunk.most_deferred == 0 || chunk.first_entry + chunk.first_bar == 0 {
            worklist[0] = 0;
        }
    }
}

// x is the position in a lane, y the packed row, z the entry. With the most segments, the last one's threads
// also write the starting values.
@compute @workgroup_size(WIDTH)
fn pack(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= chunk.packed_stride {
        return;
    }
    if id.y < chunk.segments {
        packed[packed_start(id.z, id.y) + id.x] = packed_levels(id.z, id.y, id.x);
    }
    if id.y == min(chunk.segments, MOST_WORKGROUPS - 1) {
        if id.x < chunk.lane_length {
            let start = packed_start(id.z, chunk.segments) + id.x;
            packed[start] = starts(id.x, 0);
            packed[start + chunk.lane_length] = starts(id.x, 1);
        }
        if chunk.is_first_screen != 0 {
            clear(id.z, id.x);
        }
    }
}
