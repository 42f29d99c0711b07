// Interpolates a detector's time series at even steps of barycentric time, removes the central
// spin-down, and weights the result by both antenna patterns. Also does the long transforms' first
// pass, whose radix is at most 8, to spare them one trip through memory.

// The samples that one SFT owns. Fractions and phases wrap in units of 2^-32.
struct Knot {
    first: u32,
    count: u32,
    // The input sample nearest to the first output, and the offset from it plus one half.
    nearest: u32,
    offset: u32,
    step_fraction: u32,
    step: f32,
    phase: u32,
    rate: u32,
    curve: f32,
    twist: f32,
    a: f32,
    b: f32,
}

@group(0) @binding(0) var<uniform> transform: Transform;
@group(0) @binding(1) var<storage> tracks: array<Track>;
@group(0) @binding(2) var<storage> knots: array<Knot>;
@group(0) @binding(3) var<storage> series: array<vec2f>;
// Two neighbouring points in each.
@group(0) @binding(4) var<storage, read_write> resampled: array<vec4f>;

// Half-width of the interpolation kernel.
override TERMS: u32;

const WIDTH = 128u;
const SAMPLES_PER_THREAD = 8u;

// The Hamming window with the alternating sign of the sinc function.
var<workgroup> window: array<f32, TERMS + 1>;
// The knots of the first thread's samples.
var<workgroup> owners: array<u32, SAMPLES_PER_THREAD>;

fn owner(track: Track, sample: u32) -> u32 {
    var low = track.first_knot;
    var count = track.knots;
    while count > 1 {
        let half = count / 2;
        if knots[low + half].first <= sample {
            low += half;
        }
        count -= half;
    }
    return low;
}

fn interpolate(nearest: u32, offset: f32) -> vec2f {
    if abs(offset) < 2e-4 {
        return series[nearest];
    }
    var sum = series[nearest] / offset;
    for (var tap = 1u; tap <= TERMS; tap++) {
        let distance = f32(tap);
        // Opposite taps share one division.
        let weight = window[tap] / (offset * offset - distance * distance);
        sum += weight * (series[nearest + tap] * (offset + distance) + series[nearest - tap] * (offset - distance));
    }
    return sum * (sin_pi(vec4f(offset)).x / PI);
}

fn sample_of(track: Track, knot: Knot, index: u32) -> vec2f {
    let k = f32(index);
    let offset = f32(knot.offset + index * knot.step_fraction) * CYCLES_PER_UNIT;
    let whole_steps = round(f32(knot.offset) * CYCLES_PER_UNIT + k * knot.step - offset);
    let value = interpolate(track.first_sample + knot.nearest + u32(whole_steps), offset - 0.5);
    let cycles = cycles_of(knot.phase + index * knot.rate) + k * k * (knot.curve + k * knot.twist);
    return times(value, turn(cycles));
}

// Where a thread's `index`-th sample is. Those of a butterfly lie evenly along the series; without a pass, pairs are neighbours.
fn place_of(column: u32, index: u32) -> u32 {
    let stride = transform.length / SAMPLES_PER_THREAD;
    return select(column + index * stride, 2 * (column + index % 4 * stride) + index / 4, transform.radix == 1);
}

// A sample of both series.
fn weighted(track: Track, column: u32, index: u32) -> vec4f {
    let sample = place_of(column, index);
    var own = owners[index];
    while own + 1 < track.first_knot + track.knots && knots[own + 1].first <= sample {
        own++;
    }
    let knot = knots[own];
    var value = vec2f();
    if sample - knot.first < knot.count {
        value = sample_of(track, knot, sample - knot.first);
    }
    return vec4f(value * knot.a, value * knot.b);
}

fn four_weighted(track: Track, column: u32, index: u32) -> mat4x4f {
    return mat4x4f(
        weighted(track, column, index), weighted(track, column, index + 1),
        weighted(track, column, index + 2), weighted(track, column, index + 3),
    );
}

fn both_back_quarter(x: vec4f) -> vec4f {
    return vec4f(x.y, -x.x, x.w, -x.z);
}

fn both_back_eighth(x: vec4f) -> vec4f {
    return (x + both_back_quarter(x)) * sqrt(0.5);
}

// The butterflies' outputs in order, two by two: the first of each pair is a column of `even`, the second of `odd`.
struct Outputs {
    even: mat4x4f,
    odd: mat4x4f,
}

fn first_pass(early: mat4x4f, late: mat4x4f) -> Outputs {
    var even = early;
    var odd = late;
    if transform.radix >= 2 {
        even = early + late;
        odd = early - late;
    }
    if transform.radix >= 4 {
        let turned = array(both_back_quarter(odd[2]), both_back_quarter(odd[3]));
        even = mat4x4f(even[0] + even[2], even[0] - even[2], even[1] + even[3], even[1] - even[3]);
        odd = mat4x4f(odd[0] + turned[0], odd[0] - turned[0], odd[1] + turned[1], odd[1] - turned[1]);
    }
    if transform.radix == 8 {
        let quarter = both_back_quarter(even[3]);
        let eighths = array(both_back_eighth(odd[2]), both_back_quarter(both_back_eighth(odd[3])));
        even = mat4x4f(even[0] + even[2], even[1] + quarter, even[0] - even[2], even[1] - quarter);
        odd = mat4x4f(odd[0] + eighths[0], odd[1] + eighths[1], odd[0] - eighths[0], odd[1] - eighths[1]);
    }
    return Outputs(even, odd);
}

fn store(slot: u32, even: vec4f, odd: vec4f) {
    resampled[slot] = vec4f(even.xy, odd.xy);
    resampled[slot + transform.length / 2] = vec4f(even.zw, odd.zw);
}

// A workgroup's y index is the stream.
@compute @workgroup_size(WIDTH)
fn resample(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if thread <= TERMS {
        let hamming = 0.54 + 0.46 * turn(0.5 * f32(thread) / f32(TERMS)).x;
        window[thread] = select(hamming, -hamming, thread % 2 == 1);
    }
    let track = tracks[transform.first_stream + group.y];
    let first_column = (transform.first_workgroup + group.x) * WIDTH;
    if thread < SAMPLES_PER_THREAD {
        owners[thread] = owner(track, place_of(first_column, thread));
    }
    workgroupBarrier();
    let column = first_column + thread;
    let outputs = first_pass(four_weighted(track, column, 0), four_weighted(track, column, 4));
    let pairs = vec4u(0, 1, 2, 3);
    let together = max(transform.radix / 2, 1);
    let columns = column + pairs / together * (transform.length / SAMPLES_PER_THREAD);
    let slots = group.y * transform.length + columns * together + pairs % together;
    store(slots.x, outputs.even[0], outputs.odd[0]);
    store(slots.y, outputs.even[1], outputs.odd[1]);
    store(slots.z, outputs.even[2], outputs.odd[2]);
    store(slots.w, outputs.even[3], outputs.odd[3]);
}
