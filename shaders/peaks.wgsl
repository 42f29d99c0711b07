// Kernels that do one thing as fast as the device can: move memory, read a cache, multiply and add.
// Each writes what it computes, and takes its operands from the host, so no compiler can skip the work.

struct Trial {
    first_block: u32,
    // Blocks in each buffer.
    blocks: u32,
    rounds: u32,
    // How far each round of `read_cache` moves on.
    advance: u32,
    factor: f32,
    addend: f32,
}

@group(0) @binding(0) var<uniform> trial: Trial;
@group(0) @binding(1) var<storage> source: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> destination: array<vec4f>;

const WIDTH = 256u;
// A workgroup's part of a buffer: 16 KiB.
const BLOCK = 4 * WIDTH;

fn slot_of(group: u32, thread: u32) -> u32 {
    return (trial.first_block + group) % trial.blocks * BLOCK + thread;
}

@compute @workgroup_size(WIDTH)
fn copy(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let slot = slot_of(group.x, thread);
    let values = array(source[slot], source[slot + WIDTH], source[slot + 2 * WIDTH], source[slot + 3 * WIDTH]);
    destination[slot] = values[0];
    destination[slot + WIDTH] = values[1];
    destination[slot + 2 * WIDTH] = values[2];
    destination[slot + 3 * WIDTH] = values[3];
}

// A round reads 128 bytes, all within the first block.
@compute @workgroup_size(WIDTH)
fn read_cache(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var sum = vec4f();
    for (var turn = 0u; turn < trial.rounds; turn++) {
        let at = (thread + turn * trial.advance) % (BLOCK / 2);
        sum += (source[at] + source[at + 64]) + (source[at + 128] + source[at + 192]);
        sum += (source[at + 256] + source[at + 320]) + (source[at + 384] + source[at + 448]);
    }
    destination[slot_of(group.x, thread)] = sum;
}

// Sixteen multiply-adds that do not wait for each other.
fn advanced(x: mat4x4f) -> mat4x4f {
    let factor = vec4f(trial.factor);
    let addend = vec4f(trial.addend);
    return mat4x4f(fma(x[0], factor, addend), fma(x[1], factor, addend), fma(x[2], factor, addend), fma(x[3], factor, addend));
}

// A round is 256 operations.
@compute @workgroup_size(WIDTH)
fn multiply_add(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var x = mat4x4f(source[thread], source[thread + WIDTH], source[thread + 2 * WIDTH], source[thread + 3 * WIDTH]);
    for (var turn = 0u; turn < trial.rounds; turn++) {
        x = advanced(advanced(advanced(advanced(x))));
        x = advanced(advanced(advanced(advanced(x))));
    }
    destination[slot_of(group.x, thread)] = x * vec4f(1.0);
}
