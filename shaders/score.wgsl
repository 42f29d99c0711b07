// Computes every statistic that is ranked or printed, and keeps the templates that reach a toplist's floor.

// The worst entry of each full toplist of a sub-band: its statistic and tie-breaker.
struct Floor {
    keys: array<vec2f, 3>,
    first_bin: u32,
}

struct Record {
    detector_two_f: vec4f,
    detector_peaks: vec4f,
    detector_peak_segments: vec4u,
    loudest_detector_two_f: vec4f,
    bayes_factors: vec3f,
    two_f: f32,
    peak: f32,
    peak_segment: u32,
    loudest_segment: u32,
    number_count: u32,
    entry: u32,
    fine: u32,
    bin: u32,
}

struct BatchOutput {
    count: atomic<u32>,
    // Items on the worklists.
    passed: atomic<u32>,
    records: array<Record>,
}

@group(0) @binding(1) var<storage> scorer: Scorer;
@group(0) @binding(2) var<storage> shifts: array<vec4u>;
@group(0) @binding(3) var<storage> floors: array<Floor>;
@group(0) @binding(4) var<storage> rows: array<f32>;
// Its first word is its length.
@group(0) @binding(5) var<storage> worklist: array<u32>;
@group(0) @binding(6) var<storage> masks: array<u32>;
@group(0) @binding(7) var<storage, read_write> batch_output: BatchOutput;

// Threads at each bin of an item.
const STACK = 2u;
// Segments whose loads are under way together. Most come from memory, and few threads read each.
const TOGETHER = 8u;
// Covers the rounding of a Bayes factor, relative to the terms in it.
const SLACK = 1e-5;
const UNREACHABLE = 1e30;

// A line's values are mostly above this joint 2F, and those of noise hardly ever.
const LOUD = 28.0;

// What is known of four neighbouring fine points.
struct Tally {
    // Of the joint 2F.
    sums: vec4f,
    peaks: vec4f,
    // Lower bounds, with a column for each detector.
    detector_sums: mat4x4f,
    detector_peaks: mat4x4f,
}

fn bits_of(flags: vec4<bool>) -> u32 {
    return dot(vec4u(flags), vec4u(1, 2, 4, 8));
}

fn value_at(slot: u32, channel: u32) -> f32 {
    if channel > DETECTORS {
        return 0.0;
    }
    return rows[slot + channel * chunk.channel_stride];
}

fn values_at(slots: vec4u, channel: u32) -> vec4f {
    return vec4f(value_at(slots.x, channel), value_at(slots.y, channel), value_at(slots.z, channel), value_at(slots.w, channel));
}

fn detectors_at(slot: u32) -> vec4f {
    return vec4f(value_at(slot, 1), value_at(slot, 2), value_at(slot, 3), value_at(slot, 4));
}

// Of four fine points.
fn slots_in(segment: u32, entry: u32, quad: u32, bin: u32) -> vec4u {
    return row_start(entry, segment) + bin + shifts[quad * chunk.segments + segment];
}

// Matrices are assigned whole: Direct3D's FXC does not finish with loops that write their columns.
fn with_loud_segment(tally: Tally, slots: vec4u) -> Tally {
    let own = mat4x4f(values_at(slots, 1), values_at(slots, 2), values_at(slots, 3), values_at(slots, 4));
    let old = tally.detector_peaks;
    let peaks = mat4x4f(max(old[0], own[0]), max(old[1], own[1]), max(old[2], own[2]), max(old[3], own[3]));
    return Tally(tally.sums, tally.peaks, tally.detector_sums + own, peaks);
}

// Takes the detectors' values from the loud segments alone.
fn joint_tally(entry: u32, quad: u32, bin: u32) -> Tally {
    var tally = Tally();
    for (var first = 0u; first < chunk.segments; first += 32) {
        let count = min(chunk.segments - first, 32);
        var loud = 0u;
        var done = 0u;
        for (; done + TOGETHER <= count; done += TOGETHER) {
            var own = 0u;
            for (var next = 0u; next < TOGETHER; next++) {
                let values = values_at(slots_in(first + done + next, entry, quad, bin), 0);
                tally.sums += values;
                tally.peaks = max(tally.peaks, values);
                own |= select(0, 1u << next, largest(values) > LOUD);
            }
            loud |= own << done;
        }
        for (; done < count; done++) {
            let values = values_at(slots_in(first + done, entry, quad, bin), 0);
            tally.sums += values;
            tally.peaks = max(tally.peaks, values);
            loud |= u32(largest(values) > LOUD) << done;
        }
        for (; loud != 0; loud &= loud - 1) {
            tally = with_loud_segment(tally, slots_in(first + firstTrailingBit(loud), entry, quad, bin));
        }
    }
    return tally;
}

fn sums_of(entry: u32, quad: u32, bin: u32, channel: u32) -> vec4f {
    var sums = vec4f();
    var done = 0u;
    for (; done + TOGETHER <= chunk.segments; done += TOGETHER) {
        for (var next = 0u; next < TOGETHER; next++) {
            sums += values_at(slots_in(done + next, entry, quad, bin + channel * chunk.channel_stride), 0);
        }
    }
    for (; done < chunk.segments; done++) {
        sums += values_at(slots_in(done, entry, quad, bin), channel);
    }
    return sums;
}

// The sums are not yet divided by the number of segments.
fn with_segment(before: Record, slot: u32, segment: u32) -> Record {
    var record = before;
    let two_f = value_at(slot, 0);
    let own = detectors_at(slot);
    record.two_f += two_f;
    record.number_count += u32(two_f > scorer.count_threshold);
    record.peak_segment = select(record.peak_segment, segment, two_f >= record.peak);
    record.peak = max(record.peak, two_f);
    record.detector_two_f += own;
    record.detector_peak_segments = select(record.detector_peak_segments, vec4u(segment), own >= record.detector_peaks);
    record.detector_peaks = max(record.detector_peaks, own);
    return record;
}

// All of a template's record but its place.
fn record_of(entry: u32, fine: u32, bin: u32) -> Record {
    var record = Record();
    var segment = 0u;
    for (; segment + 3 < chunk.segments; segment += 4) {
        for (var next = 0u; next < 4; next++) {
            record = with_segment(record, slots_in(segment + next, entry, fine / 4, bin)[fine % 4], segment + next);
        }
    }
    for (; segment < chunk.segments; segment++) {
        record = with_segment(record, slots_in(segment, entry, fine / 4, bin)[fine % 4], segment);
    }
    record.bayes_factors = bayes_factors(record.two_f, record.peak, record.detector_two_f, record.detector_peaks);
    record.two_f *= scorer.segment_share;
    record.detector_two_f *= scorer.detector_shares;
    return record;
}

fn band_of(bin: u32) -> u32 {
    var low = 0u;
    var count = scorer.bands;
    while count > 1 {
        let half = count / 2;
        if floors[low + half].first_bin <= bin {
            low += half;
        }
        count -= half;
    }
    return low;
}

fn reaches_a_floor(band: u32, two_f: f32, number_count: u32, bayes: vec3f) -> bool {
    var reaches = false;
    for (var list = 0u; list < 3; list++) {
        let statistic = scorer.statistics[list];
        let value = value_of(statistic, two_f, number_count, bayes);
        let tie_breaker = select(two_f, f32(number_count), statistic == 0);
        let key = floors[band].keys[list];
        reaches |= list < scorer.lists && (value > key.x || (value == key.x && tie_breaker >= key.y));
    }
    return reaches;
}

// What a toplist asks at the least of mean 2F and the three Bayes factors.
fn demands_of(band: u32, list: u32) -> vec4f {
    let key = floors[band].keys[list];
    let statistic = scorer.statistics[list];
    var demands = select(vec4f(UNREACHABLE), vec4f(key.x), vec4u(statistic) == vec4u(0, 2, 3, 4));
    if statistic == 1 {
        demands.x = select(-UNREACHABLE, key.y, key.x >= f32(chunk.segments));
    }
    return select(vec4f(UNREACHABLE), demands, list < scorer.lists);
}

fn raised(logarithm: vec4f, terms: vec4f) -> vec4f {
    return LOG10_E * logarithm + SLACK * (abs(logarithm) + terms);
}

// A bit for each of the four fine points that may meet a demand, by upper bounds of `bayes_factors`.
fn may_meet(demands: vec4f, tally: Tally) -> u32 {
    var noise = vec4f(scorer.gaussian_weight);
    var any_noise = noise;
    for (var detector = 0u; detector < DETECTORS; detector++) {
        let line = 0.5 * tally.detector_sums[detector] + scorer.line_weights[detector];
        let transient = 0.5 * tally.detector_peaks[detector] + scorer.transient_weight + scorer.line_weights[detector];
        noise = max(noise, line);
        any_noise = max(any_noise, max(line, transient) - LN_2);
    }
    let terms = tally.sums + abs(scorer.gaussian_weight) + abs(scorer.transient_weight) + 1.0;
    let meets = (tally.sums * scorer.segment_share * (1.0 + SLACK) >= demands.xxxx)
        | (raised(0.5 * tally.sums - noise, terms) >= demands.yyyy)
        | (raised(0.5 * tally.sums - any_noise, terms) >= demands.zzzz)
        | (raised(0.5 * tally.peaks + scorer.transient_weight - any_noise, terms) >= demands.wwww);
    return bits_of(meets);
}

// Those of `lanes` that are worth a record. The loud segments alone reject most templates near a line,
// and the whole sum of the line's detector nearly all the rest.
fn sifted(entry: u32, quad: u32, bin: u32, band: u32, lanes: u32) -> u32 {
    var tally = joint_tally(entry, quad, bin);
    let demands = min(demands_of(band, 0), min(demands_of(band, 1), demands_of(band, 2)));
    var left = lanes & may_meet(demands, tally);
    // Negative for a detector that is absent, or has been summed.
    var loudness = select(vec4f(-1.0), vec4f(1.0) * tally.detector_sums, vec4u(0, 1, 2, 3) < vec4u(DETECTORS));
    for (var turn = 0u; turn < DETECTORS && left != 0; turn++) {
        let loudest = firstTrailingBit(bits_of(loudness == vec4f(largest(loudness))));
        let sums = sums_of(entry, quad, bin, loudest + 1);
        let is_summed = vec4u(0, 1, 2, 3) == vec4u(loudest);
        let old = tally.detector_sums;
        tally.detector_sums = mat4x4f(
            select(old[0], sums, is_summed.x), select(old[1], sums, is_summed.y),
            select(old[2], sums, is_summed.z), select(old[3], sums, is_summed.w),
        );
        loudness = select(loudness, vec4f(-1.0), is_summed);
        left &= may_meet(demands, tally);
    }
    return left;
}

fn append(record: Record) {
    let slot = atomicAdd(&batch_output.count, 1);
    if slot < chunk.room {
        batch_output.records[slot] = record;
    } else {
        // Keeps the count from wrapping round to a harmless value.
        atomicMin(&batch_output.count, chunk.room + 1);
    }
}

// An item's place in the chunk.
struct Item {
    entry: u32,
    first_bin: u32,
    first_fine: u32,
    mask: u32,
    // Its entry in the batch, and the bin at which its rows start.
    origin: vec2u,
}

fn item_at(index: u32) -> Item {
    if chunk.most_deferred != 0 {
        let entry = index / fine_groups();
        let first_fine = index % fine_groups() * ITEM_FINES;
        let origin = deferred_place(worklist[1 + chunk.first_deferred + entry]) + vec2u(0, chunk.first_bin);
        return Item(entry, 0, first_fine, (1u << min(chunk.fines - first_fine, ITEM_FINES)) - 1, origin);
    }
    let item = worklist[1 + index];
    let block = item / fine_groups();
    let entry = block / blocks_per_entry();
    let origin = vec2u(chunk.first_entry + entry, chunk.first_bin);
    return Item(entry, block % blocks_per_entry() * ITEM_BINS, item % fine_groups() * ITEM_FINES, masks[item], origin);
}

// Scores those of four fine points whose bits are set in `passed`.
fn score_quad(item: Item, quad: u32, bin: u32, band: u32, passed: u32) {
    var lanes = passed;
    if (lanes & (lanes - 1)) != 0 {
        lanes = sifted(item.entry, quad, bin, band, lanes);
    }
    for (; lanes != 0; lanes &= lanes - 1) {
        let fine = 4 * quad + firstTrailingBit(lanes);
        var record = record_of(item.entry, fine, bin);
        if reaches_a_floor(band, record.two_f, record.number_count, record.bayes_factors) {
            record.entry = item.origin.x;
            record.fine = chunk.first_fine + fine;
            record.bin = item.origin.y + bin;
            append(record);
        }
    }
}

// Workgroups take turns through the worklist, whose length only the device knows.
@compute @workgroup_size(ITEM_BINS, STACK)
fn score(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_id) thread: vec3u,
    @builtin(local_invocation_index) thread_index: u32,
) {
    let is_deferred = chunk.most_deferred != 0;
    let items = select(worklist[0], deferred_entries(worklist[0]) * fine_groups(), is_deferred);
    if group.x + thread_index + chunk.first_deferred == 0 {
        atomicAdd(&batch_output.passed, worklist[0]);
    }
    for (var index = group.x; index < items; index += groups.x) {
        let item = item_at(index);
        let bin = item.first_bin + thread.x;
        if item.origin.y + bin < chunk.end_bin {
            let band = band_of(item.origin.y + bin);
            for (var quad = thread.y; quad < ITEM_FINES / 4; quad += STACK) {
                score_quad(item, item.first_fine / 4 + quad, bin, band, (item.mask >> (4 * quad)) % 16);
            }
        }
    }
}

// Recalculation: one record for each entry, from rows of one bin.
@compute @workgroup_size(64)
fn rescore(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= chunk.entries {
        return;
    }
    var record = record_of(id.x, 0, 0);
    record.entry = chunk.first_entry + id.x;
    while record.loudest_segment < record.peak_segment && rows[row_start(id.x, record.loudest_segment)] < record.peak {
        record.loudest_segment++;
    }
    record.loudest_detector_two_f = detectors_at(row_start(id.x, record.loudest_segment));
    batch_output.records[record.entry] = record;
    atomicAdd(&batch_output.count, 1);
}
