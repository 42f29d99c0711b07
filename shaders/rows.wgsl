// Rows of 2F from a time series: rotates a segment's samples to an offset, and transforms them.

@group(0) @binding(1) var<storage> derivatives: array<Derivatives>;
@group(0) @binding(2) var<storage> segments: array<Segment>;
// For each thread of each segment, the range of its entries. An entry is a sample and its slot.
@group(0) @binding(3) var<storage> lists: array<vec2u>;
// Each SFT's noise-weighted response tensor.
@group(0) @binding(4) var<storage> responses: array<array<vec2f, 3>>;
@group(0) @binding(5) var<storage> samples: array<vec4f>;
@group(0) @binding(6) var<storage> cells: array<Cell>;
@group(0) @binding(7) var<storage> cell_of_row: array<u32>;
// By cell, segment, channel and bin.
@group(0) @binding(8) var<storage, read_write> rows: array<f32>;

// A power of four. Each thread has four slots of the transform, THREADS apart.
override THREADS: u32;
override SLOTS = 4 * THREADS;

var<workgroup> exchange: array<vec4f, SLOTS>;

fn workgroup_sum(own: vec4f, thread: u32) -> vec4f {
    workgroupBarrier();
    exchange[thread] = own;
    for (var part = THREADS / 4; part > 0; part /= 4) {
        workgroupBarrier();
        if thread < part {
            exchange[thread] += exchange[thread + part] + exchange[thread + 2 * part] + exchange[thread + 3 * part];
        }
    }
    workgroupBarrier();
    return exchange[0];
}

fn turned(pair: vec4f, by: vec2f) -> vec4f {
    return vec4f(times(pair.xy, by), times(pair.zw, by));
}

fn butterfly(a: vec4f, b: vec4f, c: vec4f, d: vec4f) -> mat4x4f {
    let odd = (b - d).yxwz * vec4f(1.0, -1.0, 1.0, -1.0);
    return mat4x4f(a + c + (b + d), a - c + odd, a + c - (b + d), a - c - odd);
}

// Of Fa and Fb together, by Stockham's radix-4 passes.
fn transform(slots: mat4x4f, thread: u32) -> mat4x4f {
    var own = butterfly(slots[0], slots[1], slots[2], slots[3]);
    for (var done = 1u; done < THREADS; done *= 4) {
        let first = 4 * (thread & ~(done - 1)) + (thread & (done - 1));
        workgroupBarrier();
        exchange[first] = own[0];
        exchange[first + done] = own[1];
        exchange[first + 2 * done] = own[2];
        exchange[first + 3 * done] = own[3];
        workgroupBarrier();
        let once = turn(-f32(thread & (4 * done - 1)) / f32(16 * done));
        let twice = times(once, once);
        own = butterfly(
            exchange[thread],
            turned(exchange[thread + THREADS], once),
            turned(exchange[thread + 2 * THREADS], twice),
            turned(exchange[thread + 3 * THREADS], times(once, twice)),
        );
    }
    return own;
}

// Writes a bin of the transform wherever it recurs in the row that begins at `row`.
fn store_bin(row: u32, bin: u32, f: vec4f, norm: vec4f) {
    let z = normalised(f, norm);
    for (var at = bin & (slice.period - 1); at < slice.length; at += slice.period) {
        rows[row + at] = dot(z, z) + norm.w;
    }
}

fn store(row: u32, bin: u32, spectrum: mat4x4f, matrix: vec4f) {
    let norm = normalisation(matrix / f32(slice.samples_per_sft));
    let quarter = slice.period / 4;
    store_bin(row, bin, spectrum[0], norm);
    store_bin(row, bin + quarter, spectrum[1], norm);
    store_bin(row, bin + 2 * quarter, spectrum[2], norm);
    store_bin(row, bin + 3 * quarter, spectrum[3], norm);
}

fn antenna_at(cell: Cell, sample: u32) -> vec2f {
    let r = responses[sample / slice.samples_per_sft];
    return vec2f(cell.plus[0], cell.cross[0]) * r[0].x + vec2f(cell.plus[1], cell.cross[1]) * r[0].y
        + vec2f(cell.plus[2], cell.cross[2]) * r[1].x + vec2f(cell.plus[3], cell.cross[3]) * r[1].y
        + vec2f(cell.plus[4], cell.cross[4]) * r[2].x + vec2f(cell.plus[5], cell.cross[5]) * r[2].y;
}

// x is the row. A period of n times SLOTS takes n workgroups, and y gives the bins that are y modulo n.
@compute @workgroup_size(THREADS)
fn baseband_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let cell = cells[cell_of_row[slice.first + group.x]];
    let index = slice.first + group.x - cell.first_row;
    let segment = segments[cell.first_segment + index];
    var rotation = cell.rotation;
    var exact_bin = 0u;
    if slice.blocks > 0 {
        let nearest = round(-dot(segment.slopes[0], cell.offset[0]) - dot(segment.slopes[1], cell.offset[1]));
        exact_bin = bitcast<u32>(i32(nearest));
        rotation.whole[0].x += exact_bin * cell.step.whole;
        rotation.rest[0].x += nearest * cell.step.rest;
        rotation.spin_step.x += nearest * cell.hertz;
    }
    let bin = exact_bin + group.y + thread * (slice.period / SLOTS);
    let row = cell.first_bin + index * cell.channels * slice.length;
    let entries = lists[segment.lists + thread];
    var joint = mat4x4f();
    var joint_matrix = vec4f();
    for (var detector = 0u; detector < max(cell.channels, 2) - 1; detector++) {
        var slots = mat4x4f();
        var own_matrix = vec4f();
        for (var at = entries.x; at < entries.y; at++) {
            let entry = lists[at];
            let here = derivatives[entry.x];
            if cell.channels == 1 || u32(here.sky.w) == detector {
                let further = f32((group.y * entry.y) & (slice.period - 1)) / f32(slice.period);
                let value = times(samples[cell.first_sample + entry.x].xy, turn(-further - cycles_at(rotation, here)));
                let antenna = antenna_at(cell, entry.x);
                let f = vec4f(value * antenna.x, value * antenna.y);
                let is_slot = vec4f(vec4u(entry.y / THREADS % 4) == vec4u(0, 1, 2, 3));
                slots += mat4x4f(f * is_slot.x, f * is_slot.y, f * is_slot.z, f * is_slot.w);
                own_matrix += products(antenna);
            }
        }
        let matrix = workgroup_sum(own_matrix, thread);
        let spectrum = transform(slots, thread);
        if cell.channels > 1 {
            store(row + (1 + detector) * slice.length, bin, spectrum, matrix);
        }
        joint += spectrum;
        joint_matrix += matrix;
    }
    store(row, bin, joint, joint_matrix);
}
