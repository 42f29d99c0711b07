// Cuts the long spectra into overlapping pieces and turns each back into two short time series,
// mixed so that 2F is the sum of their spectra's powers.

@group(0) @binding(0) var<uniform> transform: Transform;
@group(0) @binding(1) var<storage> tracks: array<Track>;
@group(0) @binding(2) var<storage> windows: array<Window>;
@group(0) @binding(3) var<storage> norms: array<vec4f>;
@group(0) @binding(4) var<storage> spectra: array<vec2f>;
@group(0) @binding(5) var<storage, read_write> pieces: array<vec4u>;
@group(0) @binding(6) var<storage, read_write> piece_scales: array<f32>;

override DETECTORS: u32;

const LARGEST_SAMPLE = 32767.0;

fn add_quad(sum: Quad, base: u32, bins: vec4i, factors: Quad) -> Quad {
    let slots = base + (bitcast<vec4u>(bins) & vec4u(transform.length - 1));
    let values = quad_times(factors, quad_of(spectra[slots.x], spectra[slots.y], spectra[slots.z], spectra[slots.w]));
    // Swapping the parts before and after a forward transform inverts it.
    return plus(sum, Quad(values.im, values.re));
}

fn cycles_at(slope: Slope, bins: vec4i) -> vec4f {
    return vec4f(
        cycles_after(slope, bins.x), cycles_after(slope, bins.y), cycles_after(slope, bins.z), cycles_after(slope, bins.w),
    );
}

// `weights` are those of a stream's two spectra, Fa and Fb.
fn gather(window: Window, channel: u32, first: i32, weights: vec2f) -> Points {
    let bins = first + i32(THREADS) * vec4i(0, 1, 2, 3);
    var sum = Points();
    for (var spectrum = 2 * window.first_stream; spectrum < 2 * (window.first_stream + window.streams); spectrum++) {
        let track = tracks[spectrum / 2];
        let weight = select(weights.x, weights.y, spectrum % 2 == 1);
        if weight != 0.0 && (channel == 0 || channel == track.detector + 1) {
            let base = (spectrum - 2 * transform.first_stream) * transform.length;
            let turned = turn(cycles_after(track.centring, 512));
            let step = pairs(turned, turned);
            let centring = quad_turn(cycles_at(track.centring, bins));
            let a = Quad(weight * centring.re, weight * centring.im);
            let b = quad_times(a, step);
            let c = quad_times(b, step);
            sum = Points(
                add_quad(sum.a, base, bins, a),
                add_quad(sum.b, base, bins + 512, b),
                add_quad(sum.c, base, bins + 1024, c),
                add_quad(sum.d, base, bins + 1536, quad_times(c, step)),
            );
        }
    }
    return sum;
}

fn magnitudes(x: Quad) -> vec4f {
    return max(abs(x.re), abs(x.im));
}

fn largest_in_workgroup(x: Points, thread: u32) -> f32 {
    let own = max(max(magnitudes(x.a), magnitudes(x.b)), max(magnitudes(x.c), magnitudes(x.d)));
    workgroupBarrier();
    exchange[0].terms[thread / 16][thread % 16] = max(own.xy, own.zw);
    workgroupBarrier();
    var largest = vec2f();
    for (var other = 0u; other < 8; other++) {
        largest = max(largest, exchange[0].terms[other][thread % 16]);
    }
    exchange[1].terms[thread / 16][thread % 16] = largest;
    workgroupBarrier();
    for (var other = 0u; other < 16; other++) {
        largest = max(largest, exchange[1].terms[0][other]);
    }
    return max(largest.x, largest.y);
}

// The real part, which the swap left in `im`, goes to the low half.
fn quantised(x: Quad, gain: f32) -> vec4u {
    let low = bitcast<vec4u>(vec4i(round(x.im * gain))) & vec4u(0xffff);
    let high = bitcast<vec4u>(vec4i(round(x.re * gain)));
    return low | (high << vec4u(16));
}

fn store(first: vec4u, second: vec4u, slot: u32) {
    pieces[slot] = vec4u(first.xz, second.xz);
    pieces[slot + 1] = vec4u(first.yw, second.yw);
}

// A workgroup makes one series: x is its number and channel, y the piece, z the segment.
@compute @workgroup_size(THREADS)
fn cut(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let segment = transform.first_segment + group.z;
    let window = windows[segment];
    let piece = transform.first_workgroup + group.y;
    if piece >= window.pieces {
        return;
    }
    let channel = group.x / 2;
    let norm = norms[segment * (DETECTORS + 1) + channel];
    let weights = window.amplitude * select(vec2f(norm.x, 0.0), norm.yz, group.x % 2 == 1);
    let first = window.first_bin + i32(piece * (PIECE - 2 * window.guard) + thread);
    let samples = gather(window, channel, first, weights);
    let roots = roots_of(thread);
    second_pass(radix16(samples), roots, thread);
    let x = third_pass(roots, thread);

    let largest = max(largest_in_workgroup(x, thread), 1e-20);
    let gain = LARGEST_SAMPLE / largest;
    let series = (window.first_slot + piece) * 2 * (DETECTORS + 1) + group.x;
    let slot = series * QUADS_PER_SERIES + 2 * thread;
    store(quantised(x.a, gain), quantised(x.b, gain), slot);
    store(quantised(x.c, gain), quantised(x.d, gain), slot + 2 * THREADS);
    if thread == 0 {
        piece_scales[series] = largest / LARGEST_SAMPLE;
    }
}
