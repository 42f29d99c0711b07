// Rows of 2F by demodulation.

@group(0) @binding(1) var<storage> band: Band;
// The first SFT of each segment and detector, four detectors to a segment, and the end of the last.
@group(0) @binding(2) var<storage> first_sfts: array<u32>;
@group(0) @binding(3) var<storage> arrivals: array<Arrival>;
@group(0) @binding(4) var<storage> norms: array<Normalisation>;
@group(0) @binding(5) var<storage> sources: array<Source>;
@group(0) @binding(6) var<storage> sft_bins: array<vec2f>;
// Two for each tap: its weight as a polynomial of the signal's place between two SFT bins, from -1 to 1.
@group(0) @binding(7) var<storage> tap_polynomials: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> rows: array<f32>;

const WIDTH = 128u;
const BINS_WIDTH = 256u;
// Bins for each thread of `demodulate_runs`.
const RUN = 8u;
// Polynomials in workgroup memory, and the SFTs that they can be of.
const POLYNOMIALS = WIDTH;
const STAGED = 32u;
// Up to this spacing of a row's bins, a parabola is within 7e-6 of the kernel's peak over a whole run.
const FINE_SPACING = 0.004;

// The kernel's sum between two SFT bins: the coefficients of powers 0 to 3, and 4 to 7.
struct Polynomial {
    low: Quad,
    high: Quad,
}

// What the threads of `demodulate_runs` share of one SFT.
struct Staged {
    signal: Signal,
    step: Slope,
    antenna: vec2f,
    // From one bin of a row to the next.
    rotation: vec2f,
    doppler: f32,
    // Bins of a row in one SFT bin.
    density: f32,
    // The SFT bin of its first polynomial.
    first_bin: i32,
}

var<workgroup> signals: array<Signal, BINS_WIDTH>;
var<workgroup> polynomials: array<Polynomial, POLYNOMIALS>;
var<workgroup> staged: array<Staged, STAGED>;
var<workgroup> partial_sums: array<vec4f, WIDTH>;

// One SFT's share of Fa (xy) and Fb (zw).
fn amplitudes(sft: u32, bin: i32, position: f32, cycles: f32) -> vec4f {
    let value = demodulated((sft - chunk.first_sft) * band.bins, bin, position, cycles);
    return vec4f(value * arrivals[sft].a, value * arrivals[sft].b);
}

// A bin of a row among the SFT bins, without the Doppler shift.
struct Place {
    steps: i32,
    bin: i32,
    fraction: f32,
    // From the row's bin 0.
    distance: f32,
}

fn place_of(source: Source, row_bin: u32) -> Place {
    let distance = f32(row_bin) * band.spacing;
    let fraction = cycles_after(band.spacing_fraction, i32(row_bin));
    return Place(i32(row_bin), source.bin + i32(round(distance - fraction)), fraction, distance);
}

// SFT bins above the place's `bin`.
fn position_of(place: Place, signal: Signal, doppler: f32) -> f32 {
    return signal.position + place.fraction + place.distance * doppler;
}

// For signals between `bin` and the next. Bins outside the band count as zero.
fn polynomial_of(sft: u32, bin: i32) -> Polynomial {
    var sum = Polynomial();
    for (var tap = 0u; tap < 2 * TERMS; tap++) {
        let own = bitcast<u32>(bin - band.first_bin) + 1 + tap - TERMS;
        let sign = select(0.0, 1.0 - 2.0 * f32(bin & 1), own < band.bins);
        let value = sft_bins[(sft - chunk.first_sft) * band.bins + min(own, band.bins - 1)] * sign;
        let low = tap_polynomials[2 * tap];
        let high = tap_polynomials[2 * tap + 1];
        sum.low = Quad(sum.low.re + low * value.x, sum.low.im + low * value.y);
        sum.high = Quad(sum.high.re + high * value.x, sum.high.im + high * value.y);
    }
    return sum;
}

fn horner(low: vec4f, high: vec4f, x: f32) -> f32 {
    return low.x + x * (low.y + x * (low.z + x * (low.w + x * (high.x + x * (high.y + x * (high.z + x * high.w))))));
}

// Taylor's coefficients at x, for steps of `advance`.
fn parabola(low: vec4f, high: vec4f, x: f32, advance: f32) -> vec3f {
    var terms = vec3f(high.z + x * high.w, high.w, 0.0);
    terms = vec3f(high.y + x * terms.x, terms.x + x * terms.y, terms.y);
    terms = vec3f(high.x, terms.xy) + x * terms;
    terms = vec3f(low.w, terms.xy) + x * terms;
    terms = vec3f(low.z, terms.xy) + x * terms;
    terms = vec3f(low.y, terms.xy) + x * terms;
    terms = vec3f(low.x, terms.xy) + x * terms;
    return terms * vec3f(1.0, advance, advance * advance);
}

// The kernel's sums at a run of places from x on.
fn run_of(own: Polynomial, x: f32, advance: f32) -> array<vec2f, RUN> {
    var values = array<vec2f, RUN>();
    if band.spacing <= FINE_SPACING {
        let middle = 0.5 * f32(RUN - 1);
        let re = parabola(own.low.re, own.high.re, x + middle * advance, advance);
        let im = parabola(own.low.im, own.high.im, x + middle * advance, advance);
        for (var lane = 0u; lane < RUN; lane++) {
            let steps = f32(lane) - middle;
            values[lane] = vec2f(re.x, im.x) + steps * (vec2f(re.y, im.y) + steps * vec2f(re.z, im.z));
        }
    } else {
        for (var lane = 0u; lane < RUN; lane++) {
            let at = x + f32(lane) * advance;
            values[lane] = vec2f(horner(own.low.re, own.high.re, at), horner(own.low.im, own.high.im, at));
        }
    }
    return values;
}

// Adds the `index`-th staged SFT, which has `span` polynomials, to Fa and Fb of a run of bins from `place` on.
// A run may cross an SFT bin: this adds the part before it, or with `is_late` the rest. Says whether there is a rest.
fn add_run(sums: ptr<function, array<vec4f, RUN>>, index: u32, span: u32, place: Place, is_late: bool) -> bool {
    let sft = staged[index];
    let position = position_of(place, sft.signal, sft.doppler);
    let own = polynomials[index * span + u32(place.bin + i32(floor(position)) - sft.first_bin) + u32(is_late)];
    let first = 2.0 * (position - floor(position)) - 1.0;
    let kernels = run_of(own, first - 2.0 * f32(is_late), 2.0 * band.spacing * (1.0 + sft.doppler));
    let early = u32(min(0.5 * (1.0 - first) * sft.density, f32(RUN))) + 1;
    var phase = turn(-sft.signal.cycles - cycles_after(sft.step, place.steps));
    var previous = times(phase, sft.rotation * vec2f(1.0, -1.0));
    for (var lane = 0u; lane < RUN; lane++) {
        let value = times(kernels[lane], phase);
        if (lane >= early) == is_late {
            (*sums)[lane] += value.xyxy * sft.antenna.xxyy;
        }
        let next = 2.0 * sft.rotation.x * phase - previous;
        previous = phase;
        phase = next;
    }
    return early < RUN;
}

fn write_two_f(f: vec4f, entry: u32, segment: u32, channel: u32, bin: u32) {
    if channel <= DETECTORS && bin < chunk.row_length {
        let norm = norms[segment * (DETECTORS + 1) + channel];
        let z = vec4f(norm.x * f.xy, norm.y * f.xy + norm.z * f.zw);
        rows[channel * chunk.channel_stride + row_start(entry, segment) + bin] = dot(z, z) + norm.w;
    }
}

// Rows with many bins to an SFT bin: x is a run of 1,024 bins, y the entry, z the segment. A thread's bins
// start at a multiple of eight in the whole row, so that their rounding does not depend on the chunk.
@compute @workgroup_size(WIDTH)
fn demodulate_runs(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let segment = chunk.first_segment + group.z;
    let source = sources[chunk.first_entry + group.y];
    let first_bin = RUN * (chunk.first_bin / RUN + group.x * WIDTH);
    let place = place_of(source, first_bin + RUN * thread);
    // A bin before the chunk's first wraps round, and is left out like those past its last.
    let bin = u32(place.steps) - chunk.first_bin;
    // The SFT bins that a workgroup's signals lie above, with a margin for rounding and the Doppler shift.
    let span = u32(f32(RUN * WIDTH) * band.spacing + 0.1) + 2;
    let together = min(POLYNOMIALS / span, STAGED);
    var joint = array<vec4f, RUN>();
    for (var detector = 0u; detector < 4; detector++) {
        let end = first_sfts[4 * segment + detector + 1];
        var own = array<vec4f, RUN>();
        for (var first = first_sfts[4 * segment + detector]; first < end; first += together) {
            let count = min(together, end - first);
            workgroupBarrier();
            if thread < count * span {
                let sft = first + thread / span;
                let arrival = arrivals[sft];
                let signal = signal_in(source, arrival);
                let lowest = place_of(source, first_bin);
                let below = lowest.bin + i32(floor(position_of(lowest, signal, arrival.doppler) - 0.02));
                if thread % span == 0 {
                    let rotation = turn(-cycles_after(arrival.step, 1));
                    let antenna = vec2f(arrival.a, arrival.b);
                    let density = 1.0 / (band.spacing * (1.0 + arrival.doppler));
                    staged[thread / span] = Staged(signal, arrival.step, antenna, rotation, arrival.doppler, density, below);
                }
                polynomials[thread] = polynomial_of(sft, below + i32(thread % span));
            }
            workgroupBarrier();
            // Few runs cross, each in other SFTs, so their rests are added together afterwards.
            var crossing = 0u;
            for (var index = 0u; index < count; index++) {
                crossing |= u32(add_run(&own, index, span, place, false)) << index;
            }
            for (; crossing != 0; crossing &= crossing - 1) {
                _ = add_run(&own, firstTrailingBit(crossing), span, place, true);
            }
        }
        for (var lane = 0u; lane < RUN; lane++) {
            write_two_f(own[lane], group.y, segment, detector + 1, bin + lane);
            joint[lane] += own[lane];
        }
    }
    for (var lane = 0u; lane < RUN; lane++) {
        write_two_f(joint[lane], group.y, segment, 0, bin + lane);
    }
}

// Rows with few bins to an SFT bin: a thread to each bin (x), entry (y) and segment (z).
@compute @workgroup_size(BINS_WIDTH)
fn demodulate_bins(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let segment = chunk.first_segment + group.z;
    let source = sources[chunk.first_entry + group.y];
    let bin = group.x * BINS_WIDTH + thread;
    let place = place_of(source, chunk.first_bin + bin);
    var joint = vec4f();
    for (var detector = 0u; detector < 4; detector++) {
        let end = first_sfts[4 * segment + detector + 1];
        var own = vec4f();
        for (var first = first_sfts[4 * segment + detector]; first < end; first += BINS_WIDTH) {
            workgroupBarrier();
            signals[thread] = signal_in(source, arrivals[min(first + thread, end - 1)]);
            workgroupBarrier();
            for (var sft = first; sft < min(first + BINS_WIDTH, end); sft++) {
                let signal = signals[sft - first];
                let cycles = signal.cycles + cycles_after(arrivals[sft].step, place.steps);
                own += amplitudes(sft, place.bin, position_of(place, signal, arrivals[sft].doppler), cycles);
            }
        }
        write_two_f(own, group.y, segment, detector + 1, bin);
        joint += own;
    }
    write_two_f(joint, group.y, segment, 0, bin);
}

// Rows of one bin, for recalculation: x is sixteen entries, and y the segment. Eight threads share an entry's SFTs.
@compute @workgroup_size(16, 8)
fn demodulate_points(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let segment = chunk.first_segment + id.y / 8;
    let source = sources[chunk.first_entry + min(id.x, chunk.entries - 1)];
    let writes = id.y % 8 == 0 && id.x < chunk.entries;
    var joint = vec4f();
    for (var detector = 0u; detector < 4; detector++) {
        var own = vec4f();
        let end = first_sfts[4 * segment + detector + 1];
        for (var sft = first_sfts[4 * segment + detector] + id.y % 8; sft < end; sft += 8) {
            let signal = signal_in(source, arrivals[sft]);
            own += amplitudes(sft, source.bin, signal.position, signal.cycles);
        }
        workgroupBarrier();
        partial_sums[thread] = own;
        workgroupBarrier();
        if writes {
            for (var other = thread + 16; other < WIDTH; other += 16) {
                own += partial_sums[other];
            }
            write_two_f(own, id.x, segment, detector + 1, 0);
            joint += own;
        }
    }
    if writes {
        write_two_f(joint, id.x, segment, 0, 0);
    }
}
