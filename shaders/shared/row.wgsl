// Where a row of 2F lies among the pieces of its segment. The including file binds `chirps`.

// One coarse point in one segment.
struct Chirp {
    // Cycles as a polynomial of time, in units of the transform's span, from the first power up.
    cycles: vec4f,
    // Where the row's bin 0 lies, counted from the window's first useful bin.
    offset: i32,
}

@group(0) @binding(1) var<storage> windows: array<Window>;

struct Row {
    window: Window,
    chirp: Chirp,
    // The row's first spectrum bin, counted like the chirp's offset.
    start: i32,
    // Spectrum bins from the row's first to its last, inclusive.
    extent: u32,
}

fn row_of(entry: u32, segment: u32) -> Row {
    let window = windows[segment];
    let chirp = chirps[(chunk.first_entry + entry) * chunk.segments + segment];
    let start = chirp.offset + i32(chunk.first_bin * window.decimation);
    return Row(window, chirp, start, (chunk.row_length - 1) * window.decimation + 1);
}

fn useful_bins(row: Row) -> u32 {
    return PIECE - 2 * row.window.guard;
}

// The pieces, from x up to y, that the `run`-th workgroup of a row transforms.
fn run_of(row: Row, run: u32) -> vec2u {
    let first = u32(row.start) / useful_bins(row) + run * chunk.run;
    return vec2u(first, min(first + chunk.run, (u32(row.start) + row.extent - 1) / useful_bins(row) + 1));
}

// The first position in the row that a piece serves, and how many.
fn served_by(row: Row, piece: u32) -> vec2u {
    let first = i32(piece * useful_bins(row)) - row.start;
    let low = u32(max(first, 0));
    return vec2u(low, min(u32(first + i32(useful_bins(row))), row.extent) - low);
}
