// Interpolates a detector's time series at even steps of barycentric time, removes the central
// spin-down, and weights the result by both antenna patterns.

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
@group(0) @binding(4) var<storage, read_write> resampled: array<vec2f>;

// Half-width of the interpolation kernel.
override TERMS: u32;

const WIDTH = 256u;
const SAMPLES_PER_THREAD = 4u;

// The Hamming window with the alternating sign of the sinc function.
var<workgroup> window: array<f32, TERMS + 1>;

fn owner(track: Track, sample: u32) -> Knot {
    var low = track.first_knot;
    var count = track.knots;
    while count > 1 {
        let half = count / 2;
        if knots[low + half].first <= sample {
            low += half;
        }
        count -= half;
    }
    return knots[low];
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

@compute @workgroup_size(WIDTH)
fn resample(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if thread <= TERMS {
        let hamming = 0.54 + 0.46 * turn(0.5 * f32(thread) / f32(TERMS)).x;
        window[thread] = select(hamming, -hamming, thread % 2 == 1);
    }
    workgroupBarrier();
    let track = tracks[transform.first_stream + group.y];
    let first = (transform.first_workgroup + group.x) * SAMPLES_PER_THREAD * WIDTH + thread;
    var knot = owner(track, first);
    for (var part = 0u; part < SAMPLES_PER_THREAD; part++) {
        let sample = first + part * WIDTH;
        if part > 0 && sample - knot.first >= knot.count {
            knot = owner(track, sample);
        }
        var value = vec2f();
        if sample - knot.first < knot.count {
            value = sample_of(track, knot, sample - knot.first);
        }
        let slot = 2 * group.y * transform.length + sample;
        resampled[slot] = value * knot.a;
        resampled[slot + transform.length] = value * knot.b;
    }
}
