// 2F in transient windows, and its sums along each axis of the map.

struct Atom {
    amplitudes: vec4f,
    matrix: vec4f,
}

// Places count atoms, with fractions in units of 2⁻³².
struct Start {
    whole: i32,
    fraction: u32,
    first: u32,
}

struct Length {
    whole: i32,
    fraction: u32,
    kept: f32,
    decay: f32,
}

struct Line {
    two_f: f32,
    at: u32,
    sum: f32,
}

struct Sizes {
    atoms: u32,
    starts: u32,
    lengths: u32,
    run: u32,
    least_determinant: f32,
}

@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(0) @binding(1) var<storage> atoms: array<Atom>;
@group(0) @binding(2) var<storage> starts: array<Start>;
@group(0) @binding(3) var<storage> lengths: array<Length>;
// By template, start and length.
@group(0) @binding(4) var<storage, read_write> cells: array<f32>;
@group(0) @binding(5) var<storage, read_write> lines: array<Line>;

fn two_f_of(sum: Atom) -> f32 {
    let trace = sum.matrix.x + sum.matrix.y;
    // Relative to the trace, nothing underflows.
    let m = sum.matrix.xyz / max(trace, 1e-30);
    let determinant = m.x * m.y - m.z * m.z;
    if determinant <= sizes.least_determinant {
        return 4.0;
    }
    let fa = sum.amplitudes.xy;
    let rest = sum.amplitudes.zw - fa * (m.z / m.x);
    return 2.0 * (dot(fa, fa) / m.x + dot(rest, rest) * m.x / determinant) / trace;
}

// x is the length, y a run of starts and z the template. The window slides from the run's last start to its first.
@compute @workgroup_size(WIDTH)
fn slide(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= sizes.lengths {
        return;
    }
    let own = lengths[id.x];
    var first = sizes.atoms;
    var end = first;
    var sum = Atom();
    // Bounds the rounding errors of the sum, in units of the precision.
    var wear = 0.0;
    for (var after = min((id.y + 1) * sizes.run, sizes.starts); after > id.y * sizes.run; after--) {
        let start = starts[after - 1];
        let carry = i32(start.fraction + own.fraction < own.fraction);
        let last = u32(clamp(start.whole + own.whole + carry, 0, i32(sizes.atoms)));
        for (var attempt = 0; attempt < 2; attempt++) {
            if attempt > 0 || last <= first {
                first = last;
                end = last;
                sum = Atom();
                wear = 0.0;
            }
            for (; end > last; end--) {
                let atom = atoms[id.z * sizes.atoms + end - 1];
                let weight = exp(-own.decay * f32(end - 1 - first));
                sum.amplitudes -= weight * atom.amplitudes;
                sum.matrix -= weight * weight * atom.matrix;
            }
            for (; first > start.first; first--) {
                let atom = atoms[id.z * sizes.atoms + first - 1];
                sum.amplitudes = atom.amplitudes + own.kept * sum.amplitudes;
                sum.matrix = atom.matrix + own.kept * own.kept * sum.matrix;
                wear = own.kept * own.kept * wear + sum.matrix.x + sum.matrix.y;
            }
            // A window that has lost most of its data, as in a gap, is summed afresh.
            if wear <= f32(4 * (end - first + 4)) * (sum.matrix.x + sum.matrix.y) {
                break;
            }
        }
        cells[(id.z * sizes.starts + after - 1) * sizes.lengths + id.x] = two_f_of(sum);
    }
}

var<workgroup> peak: f32;
var<workgroup> sums: array<f32, WIDTH>;

// x counts the starts and then the lengths, and y is the template.
@compute @workgroup_size(WIDTH)
fn marginal(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let is_start = group.x < sizes.starts;
    let count = select(sizes.starts, sizes.lengths, is_start);
    let stride = select(sizes.lengths, 1u, is_start);
    let first = group.y * sizes.starts * sizes.lengths + select(group.x - sizes.starts, group.x * sizes.lengths, is_start);
    var best = vec4f(-1.0, 0.0, 0.0, 0.0);
    for (var at = thread; at < count; at += WIDTH) {
        let two_f = cells[first + at * stride];
        if two_f > best.x {
            best = vec4f(two_f, -f32(at), 0.0, 0.0);
        }
    }
    best = loudest_of(best, thread);
    if thread == 0 {
        peak = best.x;
    }
    workgroupBarrier();
    var sum = 0.0;
    for (var at = thread; at < count; at += WIDTH) {
        sum += exp(max(0.5 * (cells[first + at * stride] - peak), -80.0));
    }
    sums[thread] = sum;
    workgroupBarrier();
    if thread == 0 {
        for (var other = 1u; other < WIDTH; other++) {
            sum += sums[other];
        }
        lines[group.y * (sizes.starts + sizes.lengths) + group.x] = Line(best.x, u32(-best.y), sum);
    }
}
