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

// Segments whose loads are under way together. Most come from memory, and few threads read each.
const TOGETHER = 8u;
// Covers the rounding of a Bayes factor, relative to the terms in it.
const SLACK = 1e-5;

// One channel's sums and maxima over the segments, for four neighbouring fine points.
struct Tally {
    sums: vec4f,
    peaks: vec4f,
    // Where the maxima are in the joint rows.
    peak_slots: vec4u,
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

fn tally(entry: u32, quad: u32, bin: u32, channel: u32) -> Tally {
    var own = Tally();
    for (var first = 0u; first < chunk.segments; first += TOGETHER) {
        for (var next = 0u; next < TOGETHER; next++) {
            let segment = min(first + next, chunk.segments - 1);
            let slots = slots_in(segment, entry, quad, bin);
            let values = values_at(slots, channel);
            own.sums += values * f32(segment == first + next);
            own.peak_slots = select(own.peak_slots, slots, values >= own.peaks);
            own.peaks = max(own.peaks, values);
        }
    }
    return own;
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

// A bit for each of four fine points that may reach a floor, if its detectors' sums and peaks are at least these columns.
fn may_reach_a_floor(band: u32, joint: Tally, sums: mat4x4f, peaks: mat4x4f) -> u32 {
    let weights = abs(scorer.gaussian_weight) + abs(scorer.transient_weight) + 1.0;
    var lanes = 0u;
    for (var lane = 0u; lane < 4; lane++) {
        let sum = joint.sums[lane];
        let bayes = bayes_factors(sum, joint.peaks[lane], sums[lane], peaks[lane]);
        let bounds = bayes + SLACK * (abs(bayes) + sum + weights);
        lanes |= u32(reaches_a_floor(band, sum * scorer.segment_share * (1.0 + SLACK), chunk.segments, bounds)) << lane;
    }
    return lanes;
}

// Those of `lanes` that are worth a record. Each detector's 2F in the loudest segment alone rejects most
// templates near a line, at the cost of one channel.
fn sifted(entry: u32, quad: u32, bin: u32, band: u32, lanes: u32) -> u32 {
    let joint = tally(entry, quad, bin, 0);
    let slots = joint.peak_slots;
    let loudest = mat4x4f(detectors_at(slots.x), detectors_at(slots.y), detectors_at(slots.z), detectors_at(slots.w));
    let left = lanes & may_reach_a_floor(band, joint, loudest, loudest);
    if left == 0 || DETECTORS == 0 {
        return left;
    }
    let a = tally(entry, quad, bin, 1);
    let b = tally(entry, quad, bin, 2);
    let c = tally(entry, quad, bin, 3);
    let d = tally(entry, quad, bin, 4);
    let sums = transpose(mat4x4f(a.sums, b.sums, c.sums, d.sums));
    return left & may_reach_a_floor(band, joint, sums, transpose(mat4x4f(a.peaks, b.peaks, c.peaks, d.peaks)));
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

// Workgroups take turns through the worklist, whose length only the device knows.
@compute @workgroup_size(ITEM_BINS, ITEM_FINES / 4)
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
        let quad = item.first_fine / 4 + thread.y;
        var lanes = (item.mask >> (4 * thread.y)) % 16;
        if lanes == 0 || item.origin.y + bin >= chunk.end_bin {
            continue;
        }
        let band = band_of(item.origin.y + bin);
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
