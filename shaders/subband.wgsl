// Rows of 2F from the pieces: multiply by the chirp that leads from the central spin-down to a
// coarse point's own, transform in workgroup memory, and add the powers of the two series.

@group(0) @binding(2) var<storage> chirps: array<Chirp>;
@group(0) @binding(3) var<storage> norms: array<Normalisation>;
@group(0) @binding(4) var<storage> pieces: array<vec4u>;
@group(0) @binding(5) var<storage> piece_scales: array<f32>;
@group(0) @binding(6) var<storage> marks: array<u32>;
@group(0) @binding(7) var<storage> runs: array<vec4u>;
@group(0) @binding(8) var<storage, read_write> rows: array<u32>;

// Whether any segment keeps only every q-th bin.
override DECIMATED: bool;

// A thread's sixteen samples of one series, as stored.
struct Stored {
    words: array<vec4u, 4>,
    scale: f32,
}

// The part of a row that one piece serves: `count` spectrum bins from `first`.
struct Target {
    slot: u32,
    first: u32,
    count: u32,
    decimation: u32,
}

fn chirp_quad(chirp: Chirp, window: Window, first_sample: f32) -> Quad {
    let time = (first_sample + f32(THREADS) * LANE) / f32(PIECE);
    let c = chirp.cycles;
    let turned = quad_turn(time * (c.x + time * (c.y + time * (c.z + time * c.w))));
    let rise = sin_pi(0.5 * saturate((window.fade_end - abs(time)) * window.fade_slope));
    return Quad(turned.re * rise * rise, turned.im * rise * rise);
}

// The second half of a series holds the times before the centre.
fn chirp_points(chirp: Chirp, window: Window, thread: u32) -> Points {
    return Points(
        chirp_quad(chirp, window, f32(thread)),
        chirp_quad(chirp, window, f32(thread) + 512.0),
        chirp_quad(chirp, window, f32(thread) - 1024.0),
        chirp_quad(chirp, window, f32(thread) - 512.0),
    );
}

fn load(series: u32, thread: u32) -> Stored {
    let slot = series * QUADS_PER_SERIES + thread;
    return Stored(
        array(pieces[slot], pieces[slot + THREADS], pieces[slot + 2 * THREADS], pieces[slot + 3 * THREADS]),
        piece_scales[series],
    );
}

fn unpacked(words: vec4u) -> Quad {
    return Quad(vec4f(extractBits(bitcast<vec4i>(words), 0, 16)), vec4f(bitcast<vec4i>(words) >> vec4u(16)));
}

fn samples_of(words: array<vec4u, 4>) -> Points {
    let early = array(vec4u(words[0].xy, words[1].xy), vec4u(words[0].zw, words[1].zw));
    let late = array(vec4u(words[2].xy, words[3].xy), vec4u(words[2].zw, words[3].zw));
    return Points(unpacked(early[0].xzyw), unpacked(early[1].xzyw), unpacked(late[0].xzyw), unpacked(late[1].xzyw));
}

fn power(x: Quad) -> vec4f {
    return x.re * x.re + x.im * x.im;
}

fn store_bin(part: Target, position: u32, two_f: u32) {
    if position - part.first < part.count {
        if !DECIMATED {
            rows[part.slot + position] = two_f;
        } else if position % part.decimation == 0 {
            rows[part.slot + position / part.decimation] = two_f;
        }
    }
}

fn store_quad(part: Target, first: u32, two_f: vec4f) {
    let bits = bitcast<vec4u>(two_f);
    if !DECIMATED && all(vec2u(first, first + 257) - part.first < vec2u(part.count)) {
        let slot = part.slot + first;
        rows[slot] = bits.x;
        rows[slot + 1] = bits.y;
        rows[slot + 256] = bits.z;
        rows[slot + 257] = bits.w;
        return;
    }
    store_bin(part, first, bits.x);
    store_bin(part, first + 1, bits.y);
    store_bin(part, first + 256, bits.z);
    store_bin(part, first + 257, bits.w);
}

fn store_truncated(words: Target, first: u32, two_f: vec4f) {
    let bits = bitcast<vec4u>(two_f);
    let both = (bits.xz >> vec2u(16)) | (bits.yw & vec2u(0xffff0000));
    store_bin(words, first, both.x);
    store_bin(words, first + 128, both.y);
}

fn store(row: Row, slot: u32, piece: u32, thread: u32, two_f: mat4x4f) {
    let served = served_by(row, piece);
    let first = i32(piece * useful_bins(row) + 2 * thread - row.window.guard) - row.start;
    if !DECIMATED && chunk.is_truncated != 0 {
        // Guards and the chirps' offsets are even, so a thread's two bins share a word.
        let ends = (vec2u(served.x, served.x + served.y + 1) + row_lead()) / 2;
        let words = Target(slot / 2, ends.x, ends.y - ends.x, 1);
        let word = u32((first + 1) >> 1);
        store_truncated(words, word, two_f[0]);
        store_truncated(words, word + 256, two_f[1]);
        store_truncated(words, word + 512, two_f[2]);
        store_truncated(words, word + 768, two_f[3]);
        return;
    }
    let part = Target(slot, served.x, served.y, row.window.decimation);
    store_quad(part, u32(first), two_f[0]);
    store_quad(part, u32(first) + 512, two_f[1]);
    store_quad(part, u32(first) + 1024, two_f[2]);
    store_quad(part, u32(first) + 1536, two_f[3]);
}

fn first_series(row: Row, piece: u32, channel: u32) -> u32 {
    return ((row.window.first_slot + piece) * (DETECTORS + 1) + channel) * 2;
}

// Transforms the pieces that `run` names, as `runs` does, for one channel.
fn write_run(row: Row, run: vec4u, channel: u32, thread: u32) {
    var next = load(first_series(row, run.z + firstTrailingBit(run.w), channel), thread);
    let chirp = chirp_points(row.chirp, row.window, thread);
    let roots = roots_of(thread);
    let baseline = vec4f(norms[run.y * (DETECTORS + 1) + channel].w);
    let slot = channel * chunk.channel_stride + row_start(run.x, run.y);
    var two_f = mat4x4f(baseline, baseline, baseline, baseline);
    var is_second = false;
    // One series at a time. With both of a piece in the loop's body, AMD's compiler needs 168 registers.
    for (var left = run.w; left != 0; is_second = !is_second) {
        let piece = run.z + firstTrailingBit(left);
        left &= left - u32(is_second);
        let following = select(piece, run.z + firstTrailingBit(left), left != 0);
        let words = next.words;
        let scale = next.scale;
        second_pass(first_pass(samples_of(words), chirp), roots, thread);
        // Fetched here, where few registers are in use.
        next = load(first_series(row, following, channel) + u32(!is_second), thread);
        let x = third_pass(roots, thread);
        two_f += mat4x4f(power(x.a), power(x.b), power(x.c), power(x.d)) * (scale * scale);
        if is_second {
            store(row, slot, piece, thread, two_f);
            two_f = mat4x4f(baseline, baseline, baseline, baseline);
        }
    }
}

// With an early return, Direct3D's FXC would not see that all threads reach the same barriers.
fn wanted_run(index: u32) -> vec4u {
    var wanted: vec4u;
    if chunk.runs_per_row == 0 {
        wanted = runs[index];
    } else {
        let entry = index % chunk.entries;
        let segment = index / chunk.entries / chunk.runs_per_row;
        let run = run_of(row_of(entry, segment), index / chunk.entries % chunk.runs_per_row);
        wanted = vec4u(entry, segment, run.x, (1u << (max(run.x, run.y) - run.x)) - 1);
    }
    return wanted;
}

// The wanted pieces of one channel (y). Workgroups take turns through a list whose length only the device may know.
// This one kernel makes all rows, because another might round differently.
@compute @workgroup_size(THREADS)
fn subband_rows(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let all = chunk.entries * chunk.runs_per_row * chunk.segments;
    let count = select(all, marks[chunk.entries * chunk.marks_per_entry], all == 0);
    for (var index = group.x; index < count; index += groups.x) {
        let run = wanted_run(index);
        if run.w != 0 {
            write_run(row_of(run.x, run.y), run, chunk.first_channel + group.y, thread);
        }
    }
}
