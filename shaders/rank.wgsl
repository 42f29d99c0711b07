// The best of a search's own fine templates in each block, from the rows of a time series.

// Some fine points of one coarse point, at WIDTH frequencies or fewer.
struct FineBlock {
    cell: u32,
    first_drift: u32,
    first_fine: u32,
    fines: u32,
    first_bin: u32,
    bins: u32,
    refinement: vec2u,
    extra_bins: u32,
    statistic: u32,
}

@group(0) @binding(1) var<storage> scorer: Scorer;
@group(0) @binding(2) var<storage> cells: array<Cell>;
// The bins by which a fine step in each spin-down shifts a segment's row.
@group(0) @binding(3) var<storage> drifts: array<vec2f>;
@group(0) @binding(4) var<storage> blocks: array<FineBlock>;
@group(0) @binding(5) var<storage> rows: array<f32>;
// The statistic, the mean 2F, and the fine point and the bin within the block.
@group(0) @binding(6) var<storage, read_write> results: array<vec4f>;

fn detector_at(at: u32, channel: u32, channels: u32) -> f32 {
    if channel >= channels {
        return 0.0;
    }
    return rows[at + channel * slice.length];
}

@compute @workgroup_size(WIDTH)
fn rank(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let block = blocks[slice.first + group.x];
    let count = cells[block.cell].segments;
    let channels = cells[block.cell].channels;
    let first = cells[block.cell].first_bin + block.first_bin + thread;
    var best = vec4f(-1e30, 0.0, 0.0, 0.0);
    for (var fine = 0u; fine < select(0u, block.fines, thread < block.bins); fine++) {
        let number = block.first_fine + fine;
        let steps = vec2f(vec2u(number / block.refinement.y, number % block.refinement.y)) - vec2f(block.refinement / 2);
        var sum = 0.0;
        var peak = 0.0;
        var crossings = 0u;
        var sums = vec4f();
        var peaks = vec4f();
        for (var index = 0u; index < count; index++) {
            let shift = u32(max(f32(block.extra_bins) + 0.5 + dot(steps, drifts[block.first_drift + index]), 0.0));
            let at = first + index * channels * slice.length + min(shift, 2 * block.extra_bins);
            let two_f = rows[at];
            let own = vec4f(
                detector_at(at, 1, channels), detector_at(at, 2, channels),
                detector_at(at, 3, channels), detector_at(at, 4, channels),
            );
            sum += two_f;
            peak = max(peak, two_f);
            crossings += u32(two_f > scorer.count_threshold);
            sums += own;
            peaks = max(peaks, own);
        }
        let mean = sum * scorer.segment_share;
        let value = value_of(block.statistic, mean, crossings, bayes_factors(sum, peak, sums, peaks));
        if value > best.x || (value == best.x && mean > best.y) {
            best = vec4f(value, mean, f32(fine), f32(thread));
        }
    }
    let loudest = loudest_of(best, thread);
    if thread == 0 {
        results[slice.first_result + slice.first + group.x] = loudest;
    }
}
