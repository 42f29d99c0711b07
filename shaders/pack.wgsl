// Rounds rows of 2F up to sixteen bits and folds each into eight lanes, so that one aligned load
// serves eight templates at any shift. Also clears what the screen will fill.

@group(0) @binding(1) var<storage> bars: array<Bar>;
@group(0) @binding(2) var<storage> rows: array<f32>;
@group(0) @binding(3) var<storage, read_write> packed: array<vec4u>;
@group(0) @binding(4) var<storage, read_write> marks: array<u32>;
@group(0) @binding(5) var<storage, read_write> worklist_length: u32;

// Not negative when the toplist is ranked by number count: 2F above it packs as 1.
override COUNT_THRESHOLD: f32;

const WIDTH = 256u;

fn level(row: u32, position: u32, lane: u32) -> u32 {
    let bin = min(position + lane * chunk.lane_length, chunk.row_length - 1);
    let two_f = rows[row + bin];
    if COUNT_THRESHOLD >= 0.0 {
        return u32(two_f > COUNT_THRESHOLD);
    }
    let rounded = u32(min(ceil(two_f * chunk.scale), f32(CAP)));
    return select(rounded, CAP, two_f >= bars[chunk.first_bar + bin / STRETCH].peak);
}

fn word(row: u32, position: u32, lane: u32) -> u32 {
    return level(row, position, lane) | (level(row, position, lane + 1) << 16);
}

// x is the position in a lane, y the segment, z the entry.
@compute @workgroup_size(WIDTH)
fn pack(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= chunk.packed_stride {
        return;
    }
    let row = row_start(id.z, id.y);
    packed[(id.z * chunk.segments + id.y) * chunk.packed_stride + id.x] =
        vec4u(word(row, id.x, 0), word(row, id.x, 2), word(row, id.x, 4), word(row, id.x, 6));
    if id.y == 0 && id.x < chunk.marks_per_entry {
        marks[id.z * chunk.marks_per_entry + id.x] = 0;
        if id.x == 0 {
            marks[chunk.entries * chunk.marks_per_entry + id.z] = 0;
            if id.z == 0 {
                worklist_length = 0;
            }
        }
    }
}
