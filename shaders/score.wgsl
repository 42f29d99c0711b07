// Computes every statistic that is ranked or printed, and keeps the templates that reach a toplist's floor.

struct Scorer {
    detector_shares: vec4f,
    // ln of the prior weight of a line in each detector.
    line_weights: vec4f,
    // What each toplist ranks by, as `value_of` numbers them.
    statistics: vec4u,
    segment_share: f32,
    count_threshold: f32,
    gaussian_weight: f32,
    transient_weight: f32,
    exact_sum: u32,
    lists: u32,
    bands: u32,
}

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

struct Harvest {
    count: atomic<u32>,
    // The host's own, to recognise its batch.
    serial: u32,
    records: array<Record>,
}

@group(0) @binding(1) var<storage> scorer: Scorer;
@group(0) @binding(2) var<storage> shifts: array<u32>;
@group(0) @binding(3) var<storage> floors: array<Floor>;
@group(0) @binding(4) var<storage> rows: array<f32>;
@group(0) @binding(5) var<storage> worklist_length: u32;
@group(0) @binding(6) var<storage> worklist: array<u32>;
@group(0) @binding(7) var<storage> masks: array<u32>;
@group(0) @binding(8) var<storage, read_write> harvest: Harvest;

const LN_2 = 0.69314718056;
const LOG10_E = 0.43429448190;

// A template within the chunk.
struct Place {
    entry: u32,
    fine: u32,
    bin: u32,
}

fn slot_of(place: Place, segment: u32) -> u32 {
    let shift = shifts[(place.fine / 4 * chunk.segments + segment) * 4 + place.fine % 4];
    return row_start(place.entry, segment) + place.bin + shift;
}

fn detector_values(slot: u32) -> vec4f {
    var values = vec4f();
    if DETECTORS > 0 {
        values.x = rows[slot + chunk.channel_stride];
    }
    if DETECTORS > 1 {
        values.y = rows[slot + 2 * chunk.channel_stride];
    }
    if DETECTORS > 2 {
        values.z = rows[slot + 3 * chunk.channel_stride];
    }
    if DETECTORS > 3 {
        values.w = rows[slot + 4 * chunk.channel_stride];
    }
    return values;
}

fn largest(values: vec4f) -> f32 {
    return max(max(values.x, values.y), max(values.z, values.w));
}

// log10 of B_S/GL, B_S/GLtL and B_tS/GLtL.
fn bayes_factors(sum: f32, peak: f32, detector_sums: vec4f, detector_peaks: vec4f) -> vec3f {
    let lines = 0.5 * detector_sums + scorer.line_weights;
    let transient_lines = 0.5 * detector_peaks + scorer.transient_weight + scorer.line_weights;
    var noise = max(scorer.gaussian_weight, largest(lines));
    if scorer.exact_sum != 0 {
        let shares = exp(max(lines - noise, vec4f(-80.0)));
        noise += log(exp(max(scorer.gaussian_weight - noise, -80.0)) + dot(shares, vec4f(1.0)));
    }
    let any_noise = max(scorer.gaussian_weight, largest(max(lines, transient_lines)) - LN_2);
    let signal = 0.5 * sum;
    return vec3f(signal - noise, signal - any_noise, 0.5 * peak + scorer.transient_weight - any_noise) * LOG10_E;
}

// One segment's 2F of all detectors, and of each.
struct Reading {
    two_f: f32,
    own: vec4f,
}

fn reading(place: Place, segment: u32) -> Reading {
    let slot = slot_of(place, segment);
    return Reading(rows[slot], detector_values(slot));
}

// While a record is being tallied, its means hold sums.
fn add(record: ptr<function, Record>, segment: u32, value: Reading) {
    record.two_f += value.two_f;
    record.detector_two_f += value.own;
    record.number_count += u32(value.two_f > scorer.count_threshold);
    record.loudest_segment = select(record.loudest_segment, segment, value.two_f > record.peak);
    record.peak_segment = select(record.peak_segment, segment, value.two_f >= record.peak);
    record.peak = max(record.peak, value.two_f);
    record.detector_peak_segments =
        select(record.detector_peak_segments, vec4u(segment), value.own >= record.detector_peaks);
    record.detector_peaks = max(record.detector_peaks, value.own);
}

fn tally(place: Place) -> Record {
    var record = Record();
    var segment = 0u;
    // Few threads run, so each keeps several loads under way.
    for (; segment + 4 <= chunk.segments; segment += 4) {
        let values = array(
            reading(place, segment),
            reading(place, segment + 1),
            reading(place, segment + 2),
            reading(place, segment + 3),
        );
        add(&record, segment, values[0]);
        add(&record, segment + 1, values[1]);
        add(&record, segment + 2, values[2]);
        add(&record, segment + 3, values[3]);
    }
    for (; segment < chunk.segments; segment++) {
        add(&record, segment, reading(place, segment));
    }
    record.bayes_factors = bayes_factors(record.two_f, record.peak, record.detector_two_f, record.detector_peaks);
    record.two_f *= scorer.segment_share;
    record.detector_two_f *= scorer.detector_shares;
    record.entry = chunk.first_entry + place.entry;
    record.fine = chunk.first_fine + place.fine;
    record.bin = chunk.first_bin + place.bin;
    return record;
}

fn value_of(record: Record, statistic: u32) -> f32 {
    switch statistic {
        case 0u: { return record.two_f; }
        case 1u: { return f32(record.number_count); }
        case 2u: { return record.bayes_factors.x; }
        case 3u: { return record.bayes_factors.y; }
        default: { return record.bayes_factors.z; }
    }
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
        let value = value_of(record, statistic);
        let tie_breaker = select(record.two_f, f32(record.number_count), statistic == 0);
        let key = floors[band].keys[list];
        if value > key.x || (value == key.x && tie_breaker >= key.y) {
            return true;
        }
    }
    return false;
}

// Workgroups take turns through the worklist, whose length only the device knows.
@compute @workgroup_size(ITEM_BINS, 4)
fn score(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_id) thread: vec3u,
) {
    for (var index = group.x; index < worklist_length; index += groups.x) {
        let item = worklist[index];
        let block = item / fine_groups();
        let bin = block % blocks_per_entry() * ITEM_BINS + thread.x;
        for (var fine = thread.y; fine < ITEM_FINES; fine += 4) {
            let place = Place(block / blocks_per_entry(), item % fine_groups() * ITEM_FINES + fine, bin);
            if (masks[item] & (1u << fine)) == 0 || place.bin >= chunk.bins {
                continue;
            }
            let record = tally(place);
            if reaches_a_floor(record) {
                let slot = atomicAdd(&harvest.count, 1);
                if slot < chunk.room {
                    harvest.records[slot] = record;
                } else {
                    // Keeps the count from wrapping round to a harmless value.
                    atomicMin(&harvest.count, chunk.room + 1);
                }
            }
        }
    }
}

// Recalculation: one record for each entry, from rows of one bin.
@compute @workgroup_size(64)
fn rescore(@builtin(global_invocation_id) id: vec3u) {
    if id.x < chunk.entries {
        let place = Place(id.x, 0, 0);
        var record = tally(place);
        record.loudest_detector_two_f = reading(place, record.loudest_segment).own;
        harvest.records[chunk.first_entry + id.x] = record;
        atomicAdd(&harvest.count, 1);
    }
}
