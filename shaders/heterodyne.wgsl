// Makes the time series of templates: each SFT's bins near the template, with its phase taken out.

struct Heterodyne {
    first_sample: u32,
    has_data: u32,
    // Where the wave that is added begins, or NO_WAVE.
    first_wave: u32,
}

// A wave in one SFT: its demodulated value, and its frequency in bins above the band's first.
struct WaveSample {
    re: f32,
    im: f32,
    bin: i32,
    bin_fraction: f32,
}

// The SFTs that lie in the bound buffer of bins.
struct Series {
    first_sft: u32,
    sfts: u32,
    samples_per_sft: u32,
}

@group(0) @binding(0) var<uniform> series: Series;
@group(0) @binding(1) var<storage> band: Band;
@group(0) @binding(2) var<storage> states: States;
// Each SFT's place in order of time.
@group(0) @binding(3) var<storage> places: array<u32>;
@group(0) @binding(4) var<storage> templates: array<ListTemplate>;
@group(0) @binding(5) var<storage> tasks: array<Heterodyne>;
@group(0) @binding(6) var<storage> waves: array<WaveSample>;
@group(0) @binding(7) var<storage> sft_bins: array<vec2f>;
// The value, and the antenna patterns a and b.
@group(0) @binding(8) var<storage, read_write> samples: array<vec4f>;

const WIDTH = 64u;
const NO_WAVE = 0xffffffffu;

// The mean of a wave over a `share` of an SFT around `time`, times that share. It lies `distance` bins lower.
fn part_of_wave(distance: f32, share: f32, time: f32) -> vec2f {
    let away = select(distance, 1e-6, abs(distance) < 1e-6);
    return turn(-away * time) * (turn(0.5 * away * share).y / (PI * away));
}

// x is the sample and y the task.
@compute @workgroup_size(WIDTH)
fn heterodyne(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= series.sfts * series.samples_per_sft {
        return;
    }
    let own = id.y;
    let task = tasks[own];
    let sft = id.x / series.samples_per_sft;
    let part = id.x % series.samples_per_sft;
    let place = places[series.first_sft + sft];
    let arrival = arrival_at(series.first_sft + sft, own);
    let source = templates[own].source;
    let signal = signal_in(source, arrival);
    let share = 1.0 / f32(series.samples_per_sft);
    let time = (f32(part) + 0.5) * share - 0.5;
    let below = source.bin - band.first_bin + i32(floor(signal.position));
    let offset = fract(signal.position);
    var sum = vec2f();
    if task.has_data != 0 {
        for (var bin = max(below + 1 - i32(TERMS), 0); bin < min(below + 1 + i32(TERMS), i32(band.bins)); bin++) {
            // The sign refers a bin's phase to the SFT's centre.
            let value = sft_bins[sft * band.bins + u32(bin)] * f32(1 - 2 * ((band.first_bin + bin) & 1));
            sum += times(value, part_of_wave(f32(below - bin) + offset, share, time));
        }
    }
    if task.first_wave != NO_WAVE {
        let wave = waves[task.first_wave + place];
        let distance = f32(below - wave.bin) + (offset - wave.bin_fraction);
        sum += times(vec2f(wave.re, wave.im), part_of_wave(distance, share, time));
    }
    let value = times(sum, turn(-signal.cycles - templates[own].cycles));
    samples[task.first_sample + place * series.samples_per_sft + part] = vec4f(value, arrival.a, arrival.b);
}
