// Rounds rows of summands up to a few bits and folds each into lanes, so that one aligned load serves
// a template in every lane at any shift. Also clears what the screen will fill.

@group(0) @binding(1) var<storage> bars: array<Bar>;
@group(0) @binding(2) var<storage> rows: array<u32>;
@group(0) @binding(3) var<storage, read_write> packed: array<vec4u>;
@group(0) @binding(4) var<storage, read_write> marks: array<u32>;
@group(0) @binding(5) var<storage, read_write> masks: array<u32>;
// Stamped for each block of templates that may read a value which is too loud to pack, or reaches its peak bar.
@group(0) @binding(6) var<storage, read_write> loud_blocks: array<u32>;
// Its first word is its length.
@group(0) @binding(7) var<storage, read_write> worklist: array<u32>;

const WIDTH = 256u;
const MOST_WORKGROUPS = 65535u;

// In a sum with this, a number's whole part starts at bit 8. The further 1 rounds up; counts are whole already.
const PLACING = 32768.0;
override ROUNDING: f32 = PLACING + select(1.0, 0.0, COUNT_THRESHOLD >= 0.0);

// One position's words so far, and the largest values in them.
struct Packing {
    words: vec4u,
    summands: vec4f,
    two_f: vec4f,
}

// The places in a row that the `part`-th value of each of the four words comes from.
fn places_of(position: u32, part: u32) -> vec4u {
    return position + (vec4u(0, 2, 4, 6) + part % 2 + part / 2 * 8) * chunk.lane_length;
}

fn bins_of(position: u32, part: u32) -> vec4u {
    return min(max(places_of(position, part), vec4u(row_lead())) - row_lead(), vec4u(chunk.row_length - 1));
}

fn with_part(screen: Screen, before: Packing, part: u32, two_f: vec4f, summands: vec4f) -> Packing {
    let placed = bitcast<vec4u>(min(summands * screen.scale + ROUNDING, vec4f(PLACING + f32(HIGHEST_LEVEL))));
    let levels = (placed >> vec4u(8)) & vec4u(HIGHEST_LEVEL);
    return Packing(before.words | (levels << vec4u(part * BITS)), max(before.summands, summands), max(before.two_f, two_f));
}

fn are_clipped(screen: Screen, summands: vec4f) -> vec4<bool> {
    return summands * screen.scale > vec4f(f32(HIGHEST_LEVEL));
}

fn stamp_if_loud(screen: Screen, entry: u32, bin: u32, two_f: f32, is_clipped: bool) {
    if is_clipped || two_f >= bar_of(screen, bin).peak {
        let reach = chunk.row_length - chunk.bins;
        let last = block_of(entry, min(bin, chunk.bins - 1));
        for (var block = block_of(entry, max(bin, reach) - reach); block <= last; block++) {
            loud_blocks[block] = chunk.stamp;
        }
    }
}

fn may_be_loud(screen: Screen, two_f: vec4f, summands: vec4f) -> bool {
    return any(are_clipped(screen, summands) | (two_f >= vec4f(screen.lowest_peak)));
}

// Loud values are rare, so they are read again.
fn store(screen: Screen, packing: Packing, entry: u32, segment: u32, position: u32) {
    packed[packed_start(screen, entry, segment) + position] = packing.words;
    if may_be_loud(screen, packing.two_f, packing.summands) {
        for (var part = 0u; part < LANES / 4; part++) {
            let bins = bins_of(position, part);
            let slots = row_start(entry, segment) + bins;
            let two_f = values_at(slots);
            let summands = summands_of(screen.summand, two_f, detectors_at(slots));
            if may_be_loud(screen, two_f, summands) {
                let is_clipped = are_clipped(screen, summands);
                stamp_if_loud(screen, entry, bins.x, two_f.x, is_clipped.x);
                stamp_if_loud(screen, entry, bins.y, two_f.y, is_clipped.y);
                stamp_if_loud(screen, entry, bins.z, two_f.z, is_clipped.z);
                stamp_if_loud(screen, entry, bins.w, two_f.w, is_clipped.w);
            }
        }
    }
}

// All loads come first, so that they are under way together.
fn load(row: u32, position: u32) -> array<vec4u, 4> {
    var words = array<vec4u, 4>();
    for (var part = 0u; part < LANES / 4; part++) {
        let places = min(places_of(position, part), vec4u(chunk.row_length - 1 + row_lead()));
        words[part] = words_at((row + places) >> vec4u(chunk.is_truncated));
    }
    return words;
}

fn has_next_screen() -> bool {
    return chunk.next_screen.first_packed != 0;
}

fn pack_position(entry: u32, segment: u32, position: u32) {
    let row = row_start(entry, segment);
    var words = load(row, position);
    var own = Packing();
    var next = Packing();
    for (var part = 0u; part < LANES / 4; part++) {
        let two_f = bitcast<vec4f>(words[part]);
        let detectors = detectors_at(row + bins_of(position, part));
        own = with_part(chunk.screen, own, part, two_f, summands_of(chunk.screen.summand, two_f, detectors));
        if has_next_screen() {
            next = with_part(chunk.next_screen, next, part, two_f, summands_of(chunk.next_screen.summand, two_f, detectors));
        }
    }
    store(chunk.screen, own, entry, segment, position);
    if has_next_screen() {
        store(chunk.next_screen, next, entry, segment, position);
    }
}

// The two positions whose truncated values share their words.
fn pack_pair(entry: u32, segment: u32, position: u32) {
    var words = load(row_start(entry, segment), position);
    var even = Packing();
    var odd = Packing();
    for (var part = 0u; part < LANES / 4; part++) {
        let low = untruncated(words[part] << vec4u(16));
        let high = untruncated(words[part]);
        even = with_part(chunk.screen, even, part, low, joint_summands_of(low));
        odd = with_part(chunk.screen, odd, part, high, joint_summands_of(high));
    }
    store(chunk.screen, even, entry, segment, position);
    store(chunk.screen, odd, entry, segment, position + 1);
}

fn starts(screen: Screen, position: u32, parity: u32) -> vec4u {
    var words = vec4u();
    for (var part = parity; part < LANES / 4; part += 2) {
        let bins = min(places_of(position, part), vec4u(chunk.bins - 1));
        let sums = vec4f(bar_of(screen, bins.x).sum, bar_of(screen, bins.y).sum, bar_of(screen, bins.z).sum, bar_of(screen, bins.w).sum);
        words |= (PASSED - vec4u(min(sums * screen.scale, vec4f(f32(PASSED / 2))))) << vec4u(part / 2 * 16);
    }
    return words;
}

fn store_starts(screen: Screen, entry: u32, position: u32) {
    if position < chunk.lane_length {
        let start = packed_start(screen, entry, chunk.segments) + position;
        packed[start] = starts(screen, position, 0);
        packed[start + chunk.lane_length] = starts(screen, position, 1);
    }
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
        if chunk.most_deferred == 0 || chunk.first_entry + chunk.first_stretch == 0 {
            worklist[0] = 0;
        }
    }
}

// x is the position in a lane, or the pair of them, y the packed row, z the entry. With the most segments, the last
// one's threads also write the starting values.
@compute @workgroup_size(WIDTH)
fn pack(@builtin(global_invocation_id) id: vec3u) {
    let first = id.x << chunk.is_truncated;
    if first >= chunk.packed_stride {
        return;
    }
    if id.y < chunk.segments {
        if chunk.is_truncated != 0 {
            pack_pair(id.z, id.y, first);
        } else {
            pack_position(id.z, id.y, first);
        }
    }
    if id.y == min(chunk.segments, MOST_WORKGROUPS - 1) {
        for (var position = first; position <= first + chunk.is_truncated; position++) {
            store_starts(chunk.screen, id.z, position);
            if has_next_screen() {
                store_starts(chunk.next_screen, id.z, position);
            }
            if chunk.is_first_screen != 0 {
                clear(id.z, position);
            }
        }
    }
}
