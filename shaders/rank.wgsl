// The best of a search's own fine templates in each block, from the rows of a time series.

@group(0) @binding(1) var<storage> scorer: Scorer;
@group(0) @binding(2) var<storage> cells: array<Cell>;
// The bins by which a fine step in each spin-down shifts a segment's row.
@group(0) @binding(3) var<storage> drifts: array<vec2f>;
@group(0) @binding(4) var<storage> rows: array<f32>;
// The statistic, the mean 2F, the fine point and the bin.
@group(0) @binding(5) var<storage, read_write> results: array<vec4f>;

// Those that have rows of their own, if any do.
override DETECTORS: u32;

fn detector_at(at: u32, detector: u32) -> f32 {
    if detector >= DETECTORS {
        return 0.0;
    }
    return rows[at + (1 + detector) * slice.length];
}

// The statistic and the mean 2F of one template.
fn statistics(cell: u32, fine: u32, bin: u32, has_detectors: bool) -> vec2f {
    let steps = vec2f(vec2u(fine / slice.refinement.y, fine % slice.refinement.y)) - vec2f(slice.refinement / 2);
    let count = cells[cell].segments;
    let first = cells[cell].first_bin + bin;
    let first_drift = cells[cell].first_drift;
    let stride = cells[cell].channels * slice.length;
    let middle = f32(slice.extra_bins) + 0.5;
    var sum = 0.0;
    var peak = 0.0;
    var crossings = 0u;
    var sums = vec4f();
    var peaks = vec4f();
    for (var index = 0u; index < count; index++) {
        let shift = u32(clamp(middle + dot(steps, drifts[first_drift + index]), 0.0, 2.0 * middle - 1.0));
        let at = first + index * stride + shift;
        let two_f = rows[at];
        sum += two_f;
        peak = max(peak, two_f);
        crossings += u32(two_f > scorer.count_threshold);
        if has_detectors {
            let own = vec4f(detector_at(at, 0), detector_at(at, 1), detector_at(at, 2), detector_at(at, 3));
            sums += own;
            peaks = max(peaks, own);
        }
    }
    let mean = sum * scorer.segment_share;
    return vec2f(value_of(cells[cell].statistic, mean, crossings, bayes_factors(sum, peak, sums, peaks)), mean);
}

// x is the cell. y is its block: WIDTH frequencies of some fine points.
@compute @workgroup_size(WIDTH)
fn rank(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let cell = slice.first + group.x;
    let bins = slice.length - 2 * slice.extra_bins;
    let across = (bins + WIDTH - 1) / WIDTH;
    let bin = group.y % across * WIDTH + thread;
    let first = group.y / across * slice.block_fines;
    let end = select(0u, min(first + slice.block_fines, slice.refinement.x * slice.refinement.y), bin < bins);
    var best = vec4f(-1e30, 0.0, 0.0, 0.0);
    for (var fine = first; fine < end; fine++) {
        var own: vec2f;
        // Each call is compiled for its own case.
        if cells[cell].channels > 1 {
            own = statistics(cell, fine, bin, true);
        } else {
            own = statistics(cell, fine, bin, false);
        }
        if own.x > best.x || (own.x == best.x && own.y > best.y) {
            best = vec4f(own, f32(fine), f32(bin));
        }
    }
    let loudest = loudest_of(best, thread);
    if thread == 0 {
        results[slice.first_result + cell * slice.blocks + group.y] = loudest;
    }
}
