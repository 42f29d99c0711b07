// Sums over the segments of a time series: 2F with its gradient at an offset, and Fa and Fb at the template itself.

struct Point {
    rotation: Rotation,
    first_sample: u32,
    first_segment: u32,
    segments: u32,
}

// One segment of one series, for one detector.
struct Piece {
    first_sample: u32,
    segment: u32,
    detector: u32,
}

@group(0) @binding(1) var<storage> derivatives: array<Derivatives>;
@group(0) @binding(2) var<storage> segments: array<Segment>;
@group(0) @binding(3) var<storage> samples: array<vec4f>;
@group(0) @binding(4) var<storage> points: array<Point>;
@group(0) @binding(5) var<storage> pieces: array<Piece>;
// Two for each task.
@group(0) @binding(6) var<storage, read_write> results: array<vec4f>;

const WIDTH = 128u;

struct Pair {
    x: vec4f,
    y: vec4f,
}

var<workgroup> pairs: array<Pair, WIDTH>;

fn workgroup_sum(own: Pair, thread: u32) -> Pair {
    workgroupBarrier();
    pairs[thread] = own;
    for (var half = WIDTH / 2; half > 0; half /= 2) {
        workgroupBarrier();
        if thread < half {
            pairs[thread].x += pairs[thread + half].x;
            pairs[thread].y += pairs[thread + half].y;
        }
    }
    workgroupBarrier();
    return pairs[0];
}

// Adds a sample to Fa and Fb, and to A, B and C.
fn with_sample(sums: Pair, value: vec2f, antenna: vec2f) -> Pair {
    return Pair(sums.x + vec4f(value * antenna.x, value * antenna.y), sums.y + products(antenna));
}

fn store(task: u32, result: Pair, thread: u32) {
    if thread == 0 {
        results[slice.first_result + 2 * task] = result.x;
        results[slice.first_result + 2 * task + 1] = result.y;
    }
}

// Gives the derivatives by the four spins, then by the three sky coordinates, and last the sum.
@compute @workgroup_size(WIDTH)
fn gradient(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let point = points[slice.first + group.x];
    let rotation = point.rotation;
    var slopes = Pair();
    var sum = 0.0;
    for (var index = 0u; index < point.segments; index++) {
        let first = segments[point.first_segment + index].first + thread;
        let end = segments[point.first_segment + index].end;
        var own = Pair();
        for (var at = first; at < end; at += WIDTH) {
            let sample = samples[point.first_sample + at];
            own = with_sample(own, times(sample.xy, turn(-cycles_at(rotation, derivatives[at]))), sample.zw);
        }
        let all = workgroup_sum(own, thread);
        let norm = normalisation(all.y / f32(slice.samples_per_sft));
        let z = normalised(all.x, norm);
        sum += dot(z, z) + norm.w;
        // The best-fitting wave, in a and in b.
        let fit = vec4f(norm.x * z.xy + norm.y * z.zw, norm.z * z.zw);
        for (var at = first; at < end; at += WIDTH) {
            let sample = samples[point.first_sample + at];
            let here = derivatives[at];
            let value = times(sample.xy, turn(-cycles_at(rotation, here)));
            let wave = fit.xy * sample.z + fit.zw * sample.w;
            let per_cycle = 4.0 * PI * (wave.x * value.y - wave.y * value.x);
            let position = vec3f(here.sky.xyz);
            let time = f32(here.spin.x) / FULL_SCALE;
            let t = time + dot(position, rotation.direction.xyz) * rotation.direction.w;
            slopes.x += per_cycle * t * vec4f(1.0, t, t * t, t * t * t);
            slopes.y += vec4f(position * (per_cycle * (1.0 + polynomial(rotation.slowing, time)) / FULL_SCALE), 0.0);
        }
    }
    let all = workgroup_sum(slopes, thread);
    store(slice.first + group.x, Pair(all.x, vec4f(all.y.xyz, sum)), thread);
}

// Gives Fa and Fb, then A, B and C.
@compute @workgroup_size(WIDTH)
fn amplitudes(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let piece = pieces[slice.first + group.x];
    var own = Pair();
    for (var at = segments[piece.segment].first + thread; at < segments[piece.segment].end; at += WIDTH) {
        // The spare component is the detector.
        if u32(derivatives[at].sky.w) == piece.detector {
            let sample = samples[piece.first_sample + at];
            own = with_sample(own, sample.xy, sample.zw);
        }
    }
    store(slice.first + group.x, workgroup_sum(own, thread), thread);
}
