// Fa, Fb and the antenna-pattern matrix at arbitrary templates, by demodulation.

struct RunSums {
    amplitudes: vec4f,
    matrix: vec3f,
    // The sum of the noise weights. It is negative if the wave leaves the band.
    weight: f32,
}

// The runs that lie in the bound buffer of bins.
struct Part {
    first_sft: u32,
    first_run: u32,
    runs: u32,
    sfts: u32,
}

@group(0) @binding(0) var<uniform> part: Part;
@group(0) @binding(1) var<storage> band: Band;
@group(0) @binding(2) var<storage> states: States;
@group(0) @binding(3) var<storage> templates: array<ListTemplate>;
// Each run's first SFT and its count.
@group(0) @binding(4) var<storage> runs: array<vec2u>;
// Each SFT's noise weight; then for each edge of a block of bins, each SFT's running sum of noise in two parts.
@group(0) @binding(5) var<storage> noise: array<vec2f>;
@group(0) @binding(6) var<storage> sft_bins: array<vec2f>;
@group(0) @binding(7) var<storage, read_write> sums: array<RunSums>;

const WIDTH = 64u;
// Neighbouring threads take one SFT for so many templates, and share their reads where frequencies are close.
const TEMPLATES = 8u;
const OUTSIDE = -1e30;

var<workgroup> amplitudes: array<vec4f, WIDTH>;
// A, B, C and the weight.
var<workgroup> products: array<vec4f, WIDTH>;

// As `LocalNoise::factors`.
fn weight_factor(sft: u32, edges: vec2u) -> f32 {
    if edges.x == edges.y {
        return 1.0;
    }
    let sum = noise[(edges.y + 1) * part.sfts + sft] - noise[(edges.x + 1) * part.sfts + sft];
    return f32(edges.y - edges.x) / (sum.x + sum.y);
}

// x is the group of templates and y the run.
@compute @workgroup_size(WIDTH)
fn list(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let own = group.x * TEMPLATES + thread % TEMPLATES;
    let is_listed = own < arrayLength(&templates);
    let run = runs[part.first_run + group.y];
    var own_amplitudes = vec4f();
    var own_products = vec4f();
    if is_listed {
        let source = templates[own].source;
        for (var sft = run.x + thread / TEMPLATES; sft < run.x + run.y; sft += WIDTH / TEMPLATES) {
            let arrival = arrival_at(sft, own);
            let signal = signal_in(source, arrival);
            let cycles = signal.cycles + templates[own].cycles;
            let value = demodulated((sft - part.first_sft) * band.bins, source.bin, signal.position, cycles);
            let below = f32(source.bin - band.first_bin) + floor(signal.position);
            let is_outside = below < 0.0 || below >= f32(band.bins - 1);
            let factor = weight_factor(sft, templates[own].edges);
            let antenna = vec2f(arrival.a, arrival.b) * sqrt(factor);
            own_amplitudes += value.xyxy * antenna.xxyy;
            own_products += vec4f(antenna.xyx * antenna.xyy, select(factor * noise[sft].x, OUTSIDE, is_outside));
        }
    }
    amplitudes[thread] = own_amplitudes;
    products[thread] = own_products;
    for (var half = WIDTH / 2; half >= TEMPLATES; half /= 2) {
        workgroupBarrier();
        if thread < half {
            amplitudes[thread] += amplitudes[thread + half];
            products[thread] += products[thread + half];
        }
    }
    if thread < TEMPLATES && is_listed {
        let sum = products[thread];
        sums[own * part.runs + part.first_run + group.y] = RunSums(amplitudes[thread], sum.xyz, sum.w);
    }
}
