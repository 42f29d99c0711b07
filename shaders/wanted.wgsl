// Lists the pieces that a template which passed the screen may read. Only those are transformed
// for each detector alone.

@group(0) @binding(2) var<storage> chirps: array<Chirp>;
// One for each stretch of each entry, then the length of `runs`.
@group(0) @binding(3) var<storage, read_write> marks: array<atomic<u32>>;
// Entry, segment, first piece, and a bit for each wanted piece from there on.
@group(0) @binding(4) var<storage, read_write> runs: array<vec4u>;

const WIDTH = 256u;

var<workgroup> is_wanted: array<u32, WIDTH>;

fn is_read(row: Row, entry: u32, piece: u32) -> bool {
    let served = served_by(row, piece);
    let bins = vec2u(served.x, served.x + served.y - 1) / row.window.decimation;
    let reach = chunk.row_length - chunk.bins;
    let last = min(bins.y, chunk.bins - 1) / STRETCH;
    var marked = 0u;
    for (var stretch = (max(bins.x, reach) - reach) / STRETCH; stretch <= last; stretch++) {
        marked |= atomicLoad(&marks[entry * chunk.marks_per_entry + stretch]);
    }
    return marked != 0;
}

// A thread to each piece (x) of each segment (y) and entry (z). A run's length divides the width.
@compute @workgroup_size(WIDTH)
fn list_wanted(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let row = row_of(id.z, id.y);
    let run = run_of(row, id.x / chunk.run);
    let piece = run.x + id.x % chunk.run;
    is_wanted[thread] = u32(piece < run.y && is_read(row, id.z, piece));
    workgroupBarrier();
    if piece == run.x {
        var wanted = 0u;
        for (var index = 0u; index < chunk.run; index++) {
            wanted |= is_wanted[thread + index] << index;
        }
        if wanted != 0 {
            runs[atomicAdd(&marks[chunk.entries * chunk.marks_per_entry], 1)] = vec4u(id.z, id.y, run.x, wanted);
        }
    }
}
