// Fa, Fb and the antenna-pattern matrix at arbitrary templates, by demodulation.

struct RunSums {
    amplitudes: vec4f,
    matrix: vec3f,
    // The number of SFTs in which the wave lies outside the band.
    outside: f32,
}

// The runs that lie in the bound buffer of bins.
struct Part {
    first_sft: u32,
    first_run: u32,
    runs: u32,
}

@group(0) @binding(0) var<uniform> part: Part;
@group(0) @binding(1) var<storage> band: Band;
@group(0) @binding(2) var<storage> states: States;
@group(0) @binding(3) var<storage> templates: array<ListTemplate>;
// Each run's first SFT and its count.
@group(0) @binding(4) var<storage> runs: array<vec2u>;
@group(0) @binding(5) var<storage> sft_bins: array<vec2f>;
@group(0) @binding(6) var<storage, read_write> sums: array<RunSums>;

const WIDTH = 64u;

var<workgroup> amplitudes: array<vec4f, WIDTH>;
// A, B, C and the count outside the band.
var<workgroup> products: array<vec4f, WIDTH>;

// x is the run and y the template.
@compute @workgroup_size(WIDTH)
fn list(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let run = runs[part.first_run + group.x];
    let source = templates[group.y].source;
    var own_amplitudes = vec4f();
    var own_products = vec4f();
    for (var sft = run.x + thread; sft < run.x + run.y; sft += WIDTH) {
        let arrival = arrival_at(sft, group.y);
        let signal = signal_in(source, arrival);
        let cycles = signal.cycles + templates[group.y].cycles;
        let value = demodulated((sft - part.first_sft) * band.bins, source.bin, signal.position, cycles);
        let below = f32(source.bin - band.first_bin) + floor(signal.position);
        let is_outside = below < 0.0 || below >= f32(band.bins - 1);
        own_amplitudes += vec4f(value * arrival.a, value * arrival.b);
        own_products += vec4f(arrival.a * arrival.a, arrival.b * arrival.b, arrival.a * arrival.b, f32(is_outside));
    }
    amplitudes[thread] = own_amplitudes;
    products[thread] = own_products;
    for (var half = WIDTH / 2; half > 0; half /= 2) {
        workgroupBarrier();
        if thread < half {
            amplitudes[thread] += amplitudes[thread + half];
            products[thread] += products[thread + half];
        }
    }
    if thread == 0 {
        sums[group.y * part.runs + part.first_run + group.x] = RunSums(amplitudes[0], products[0].xyz, products[0].w);
    }
}
