// Rows of 2F from the pieces: multiply by the chirp that leads from the central spin-down to a
// coarse point's own, transform in workgroup memory, and add the powers of the two series.

// One coarse point in one segment.
struct Chirp {
    // Cycles as a polynomial of time, in units of the transform's span, from the first power up.
    cycles: vec4f,
    // Where the row's bin 0 lies, counted from the window's first useful bin.
    offset: i32,
}

@group(0) @binding(1) var<storage> windows: array<Window>;
@group(0) @binding(2) var<storage> mixings: array<Mixing>;
@group(0) @binding(3) var<storage> chirps: array<Chirp>;
@group(0) @binding(4) var<storage> pieces: array<vec4u>;
@group(0) @binding(5) var<storage> piece_scales: array<f32>;
@group(0) @binding(6) var<storage> marks: array<u32>;
@group(0) @binding(7) var<storage, read_write> rows: array<f32>;

// Whether any segment keeps only every q-th bin.
override DECIMATED: bool;
// Pieces that share one workgroup, and so one evaluation of the chirp and twiddles.
override RUN: u32;

// Where one row's bins lie in a segment's window, and where they go.
struct Row {
    window: Window,
    start: i32,
    // Spectrum bins from the row's first to its last, inclusive.
    extent: u32,
    channel: u32,
    baseline: f32,
    destination: u32,
}

fn row_of(entry: u32, segment: u32, channel: u32, chirp: Chirp) -> Row {
    let window = windows[segment];
    return Row(
        window,
        chirp.offset + i32(chunk.first_bin * window.decimation),
        (chunk.row_length - 1) * window.decimation + 1,
        channel,
        mixings[segment * (DETECTORS + 1) + channel].w,
        channel * chunk.channel_stride + row_start(entry, segment),
    );
}

fn useful_bins(row: Row) -> u32 {
    return PIECE - 2 * row.window.guard;
}

// The pieces, from x up to y, that the `run`-th workgroup of a row transforms.
fn run_of(row: Row, run: u32) -> vec2u {
    let first = u32(row.start) / useful_bins(row) + run * RUN;
    return vec2u(first, min(first + RUN, (u32(row.start) + row.extent - 1) / useful_bins(row) + 1));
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

// Both halves of a word, each times 2^16.
fn load_quad(slot: u32) -> Quad {
    let words = pieces[slot];
    return Quad(vec4f(bitcast<vec4i>(words << vec4u(16))), vec4f(bitcast<vec4i>(words & vec4u(0xffff0000))));
}

fn power(x: Quad) -> vec4f {
    return x.re * x.re + x.im * x.im;
}

// `position` counts spectrum bins from the row's start; the piece serves `served.y` of them from `served.x`.
fn store_bin(row: Row, served: vec2u, position: u32, two_f: f32) {
    if position - served.x < served.y {
        if !DECIMATED {
            rows[row.destination + position] = two_f;
        } else if position % row.window.decimation == 0 {
            rows[row.destination + position / row.window.decimation] = two_f;
        }
    }
}

fn store_quad(row: Row, served: vec2u, first: u32, two_f: vec4f) {
    store_bin(row, served, first, two_f.x);
    store_bin(row, served, first + THREADS, two_f.y);
    store_bin(row, served, first + 2 * THREADS, two_f.z);
    store_bin(row, served, first + 3 * THREADS, two_f.w);
}

// The first position in the row that a piece serves, and how many.
fn served_by(row: Row, piece: u32) -> vec2u {
    let first = i32(piece * useful_bins(row)) - row.start;
    let low = u32(max(first, 0));
    return vec2u(low, min(u32(first + i32(useful_bins(row))), row.extent) - low);
}

fn write_piece(row: Row, piece: u32, chirp: Points, twiddles: Twiddles, thread: u32) {
    let first_series = ((row.window.first_slot + piece) * (DETECTORS + 1) + row.channel) * 2;
    let baseline = vec4f(row.baseline);
    var two_f = mat4x4f(baseline, baseline, baseline, baseline);
    for (var series = first_series; series < first_series + 2; series++) {
        let slot = series * QUADS_PER_SERIES + thread;
        let samples = Points(
            load_quad(slot),
            load_quad(slot + THREADS),
            load_quad(slot + 2 * THREADS),
            load_quad(slot + 3 * THREADS),
        );
        let x = transform_piece(points_times(samples, chirp), twiddles, thread);
        let scale = piece_scales[series] / 65536.0;
        two_f += mat4x4f(power(x.a), power(x.b), power(x.c), power(x.d)) * (scale * scale);
    }
    let served = served_by(row, piece);
    let first = piece * useful_bins(row) + thread - row.window.guard - u32(row.start);
    store_quad(row, served, first, two_f[0]);
    store_quad(row, served, first + 512, two_f[1]);
    store_quad(row, served, first + 1024, two_f[2]);
    store_quad(row, served, first + 1536, two_f[3]);
}

// The rows of all detectors together: x is the entry, y the run of pieces, z the segment.
@compute @workgroup_size(THREADS)
fn joint_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let chirp = chirps[(chunk.first_entry + group.x) * chunk.segments + group.z];
    let row = row_of(group.x, group.z, 0, chirp);
    let run = run_of(row, group.y);
    if run.x >= run.y {
        return;
    }
    let points = chirp_points(chirp, row.window, thread);
    let twiddles = piece_twiddles(thread);
    for (var piece = run.x; piece < run.y; piece++) {
        write_piece(row, piece, points, twiddles, thread);
    }
}

// Whether a template that passed the screen may read what a piece serves. Without a screen, all may.
fn is_wanted(row: Row, entry: u32, piece: u32) -> bool {
    if chunk.marks_per_entry == 0 {
        return true;
    }
    let served = served_by(row, piece);
    let bins = vec2u(served.x, served.x + served.y - 1) / row.window.decimation;
    let reach = chunk.row_length - chunk.bins;
    let last = min(bins.y, chunk.bins - 1) / STRETCH;
    var marked = 0u;
    for (var stretch = (max(bins.x, reach) - reach) / STRETCH; stretch <= last; stretch++) {
        marked |= marks[entry * chunk.marks_per_entry + stretch];
    }
    return marked != 0;
}

// The rows of each detector alone, where they are wanted. Indices as in `joint_rows`.
@compute @workgroup_size(THREADS)
fn detector_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if chunk.marks_per_entry != 0 && marks[chunk.entries * chunk.marks_per_entry + group.x] == 0 {
        return;
    }
    let chirp = chirps[(chunk.first_entry + group.x) * chunk.segments + group.z];
    let joint = row_of(group.x, group.z, 0, chirp);
    let run = run_of(joint, group.y);
    var wanted = 0u;
    for (var piece = run.x; piece < run.y; piece++) {
        wanted |= u32(is_wanted(joint, group.x, piece)) << (piece - run.x);
    }
    if wanted == 0 {
        return;
    }
    let points = chirp_points(chirp, joint.window, thread);
    let twiddles = piece_twiddles(thread);
    for (; wanted != 0; wanted &= wanted - 1) {
        for (var channel = 1u; channel <= DETECTORS; channel++) {
            let row = row_of(group.x, group.z, channel, chirp);
            write_piece(row, run.x + firstTrailingBit(wanted), points, twiddles, thread);
        }
    }
}
