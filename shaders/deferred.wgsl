// Makes each block of templates that passed the screen an entry of its own, with short rows for all channels.

// Its first word is its length.
@group(0) @binding(2) var<storage> worklist: array<u32>;
// The batch's entries, then these from the chunk's first entry on.
@group(0) @binding(3) var<storage, read_write> chirps: array<Chirp>;
// These entries have no marks, so it starts with the length of `runs`.
@group(0) @binding(4) var<storage, read_write> marks: array<u32>;
@group(0) @binding(5) var<storage, read_write> runs: array<vec4u>;

// A thread to each entry and segment.
@compute @workgroup_size(256)
fn list_deferred(@builtin(global_invocation_id) id: vec3u) {
    let count = deferred_entries(worklist[0]) * chunk.segments;
    if id.x == 0 {
        marks[0] = count;
    }
    if id.x >= count {
        return;
    }
    let entry = id.x / chunk.segments;
    let segment = id.x % chunk.segments;
    let place = deferred_place(worklist[1 + chunk.first_deferred + entry]);
    var chirp = chirps[place.x * chunk.segments + segment];
    chirp.offset += i32(place.y * windows[segment].decimation);
    chirps[chunk.first_entry * chunk.segments + id.x] = chirp;
    let run = run_of(row_of(entry, segment), 0);
    // The last block may reach past the batch's bins.
    let end = min(run.y, windows[segment].pieces);
    runs[id.x] = vec4u(entry, segment, run.x, (1u << (end - run.x)) - 1);
}
