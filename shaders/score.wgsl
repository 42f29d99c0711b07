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

const WIDTH = ITEM_BINS * ITEM_FINES / 4;
// Values in a line of the cache.
const LINE = 32u;
// Covers the rounding of a Bayes factor, relative to the terms in it.
const SLACK = 1e-5;

// One channel's sums and maxima over the segments, for four neighbouring fine points.
struct Tally {
    sums: vec4f,
    peaks: vec4f,
    peak_segments: vec4u,
}

struct Tallies {
    joint: Tally,
    counts: vec4u,
    // The detectors' own.
    a: Tally,
    b: Tally,
    c: Tally,
    d: Tally,
}

fn values_at(slots: vec4u, channel: u32) -> vec4f {
    if channel > DETECTORS {
        return vec4f();
    }
    let own = slots + channel * chunk.channel_stride;
    return vec4f(rows[own.x], rows[own.y], rows[own.z], rows[own.w]);
}

fn with_values(tally: Tally, values: vec4f, segment: u32) -> Tally {
    let peak_segments = select(tally.peak_segments, vec4u(segment), values >= tally.peaks);
    return Tally(tally.sums + values, max(tally.peaks, values), peak_segments);
}

fn with_segment(tallies: Tallies, slots: vec4u, segment: u32) -> Tallies {
    let two_f = values_at(slots, 0);
    return Tallies(
        with_values(tallies.joint, two_f, segment),
        tallies.counts + vec4u(two_f > vec4f(scorer.count_threshold)),
        with_values(tallies.a, values_at(slots, 1), segment),
        with_values(tallies.b, values_at(slots, 2), segment),
        with_values(tallies.c, values_at(slots, 3), segment),
        with_values(tallies.d, values_at(slots, 4), segment),
    );
}

fn tally(entry: u32, quad: u32, bin: u32) -> Tallies {
    var tallies = Tallies();
    let first_shift = quad * chunk.segments;
    var segment = 0u;
    // Often few threads run, so each keeps two segments' loads under way.
    for (; segment + 1 < chunk.segments; segment += 2) {
        let first = row_start(entry, segment) + bin + shifts[first_shift + segment];
        let second = row_start(entry, segment + 1) + bin + shifts[first_shift + segment + 1];
        tallies = with_segment(with_segment(tallies, first, segment), second, segment + 1);
    }
    if segment < chunk.segments {
        tallies = with_segment(tallies, row_start(entry, segment) + bin + shifts[first_shift + segment], segment);
    }
    return tallies;
}

// The statistics of one of the four fine points.
fn record_of(t: Tallies, lane: u32) -> Record {
    var record = Record();
    let sums = vec4f(t.a.sums[lane], t.b.sums[lane], t.c.sums[lane], t.d.sums[lane]);
    record.detector_two_f = sums * scorer.detector_shares;
    record.detector_peaks = vec4f(t.a.peaks[lane], t.b.peaks[lane], t.c.peaks[lane], t.d.peaks[lane]);
    record.detector_peak_segments =
        vec4u(t.a.peak_segments[lane], t.b.peak_segments[lane], t.c.peak_segments[lane], t.d.peak_segments[lane]);
    record.two_f = t.joint.sums[lane] * scorer.segment_share;
    record.peak = t.joint.peaks[lane];
    record.peak_segment = t.joint.peak_segments[lane];
    record.number_count = t.counts[lane];
    record.bayes_factors = bayes_factors(t.joint.sums[lane], record.peak, sums, record.detector_peaks);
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

fn reaches_a_floor(record: Record) -> bool {
    let band = band_of(record.bin);
    for (var list = 0u; list < scorer.lists; list++) {
        let statistic = scorer.statistics[list];
        let value = value_of(statistic, record.two_f, record.number_count, record.bayes_factors);
        let tie_breaker = select(record.two_f, f32(record.number_count), statistic == 0);
        let key = floors[band].keys[list];
        if value > key.x || (value == key.x && tie_breaker >= key.y) {
            return true;
        }
    }
    return false;
}

// Upper bounds of the statistics, from the joint rows and each detector's 2F in the loudest segment alone.
// They reject most templates near a line at a third of the cost. Gives those of `lanes` that are left.
fn may_reach_a_floor(entry: u32, quad: u32, bin: u32, lanes: u32) -> u32 {
    var sums = vec4f();
    var peaks = vec4f();
    var loudest = vec4u();
    for (var segment = 0u; segment < chunk.segments; segment++) {
        let slots = row_start(entry, segment) + bin + shifts[quad * chunk.segments + segment];
        let two_f = values_at(slots, 0);
        sums += two_f;
        loudest = select(loudest, slots, two_f >= peaks);
        peaks = max(peaks, two_f);
    }
    let own = transpose(mat4x4f(values_at(loudest, 1), values_at(loudest, 2), values_at(loudest, 3), values_at(loudest, 4)));
    let weights = abs(scorer.gaussian_weight) + abs(scorer.transient_weight) + 1.0;
    var left = 0u;
    for (var lane = 0u; lane < 4; lane++) {
        var bound = Record();
        bound.two_f = sums[lane] * scorer.segment_share * (1.0 + SLACK);
        bound.number_count = chunk.segments;
        bound.bayes_factors = bayes_factors(sums[lane], peaks[lane], own[lane], own[lane]);
        bound.bayes_factors += SLACK * (abs(bound.bayes_factors) + sums[lane] + weights);
        bound.bin = chunk.first_bin + bin;
        left |= u32(reaches_a_floor(bound)) << lane;
    }
    return lanes & left;
}

// With few items, the time goes to waiting for memory, one segment after another. This asks for all at once.
fn prefetch(entry: u32, first_bin: u32, quad: u32, thread: u32) {
    var sum = 0.0;
    for (var index = thread; index < 4 * chunk.segments * (DETECTORS + 1); index += WIDTH) {
        let segment = index / 4 % chunk.segments;
        let own = shifts[quad * chunk.segments + segment];
        let bin = min(first_bin + min(own.x, own.w) + index % 4 * LINE, chunk.row_length - 1);
        sum += rows[index / 4 / chunk.segments * chunk.channel_stride + row_start(entry, segment) + bin];
    }
    // Never true, but it keeps the loads.
    if sum == -1.0 {
        atomicAdd(&batch_output.count, 0);
    }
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

// Workgroups take turns through the worklist, whose length only the device knows.
@compute @workgroup_size(ITEM_BINS, ITEM_FINES / 4)
fn score(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_id) thread: vec3u,
    @builtin(local_invocation_index) thread_index: u32,
) {
    let items = worklist[0];
    let is_crowded = items > 2 * groups.x && DETECTORS > 0;
    for (var index = group.x; index < items; index += groups.x) {
        let item = worklist[1 + index];
        let block = item / fine_groups();
        let entry = block / blocks_per_entry();
        let bin = block % blocks_per_entry() * ITEM_BINS + thread.x;
        let first_fine = item % fine_groups() * ITEM_FINES + 4 * thread.y;
        if items <= groups.x {
            prefetch(entry, bin - thread.x, first_fine / 4 - thread.y + firstTrailingBit(masks[item]) / 4, thread_index);
        }
        var lanes = select(0, (masks[item] >> (4 * thread.y)) % 16, bin < chunk.bins);
        if lanes != 0 && is_crowded {
            lanes = may_reach_a_floor(entry, first_fine / 4, bin, lanes);
        }
        if lanes == 0 {
            continue;
        }
        let tallies = tally(entry, first_fine / 4, bin);
        for (; lanes != 0; lanes &= lanes - 1) {
            var record = record_of(tallies, firstTrailingBit(lanes));
            record.entry = chunk.first_entry + entry;
            record.fine = chunk.first_fine + first_fine + firstTrailingBit(lanes);
            record.bin = chunk.first_bin + bin;
            if reaches_a_floor(record) {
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
    var record = record_of(tally(id.x, 0, 0), 0);
    record.entry = chunk.first_entry + id.x;
    while record.loudest_segment < record.peak_segment && rows[row_start(id.x, record.loudest_segment)] < record.peak {
        record.loudest_segment++;
    }
    let slots = vec4u(row_start(id.x, record.loudest_segment));
    record.loudest_detector_two_f =
        vec4f(values_at(slots, 1).x, values_at(slots, 2).x, values_at(slots, 3).x, values_at(slots, 4).x);
    batch_output.records[record.entry] = record;
    atomicAdd(&batch_output.count, 1);
}
