// What the kernels on heterodyned time series share. app/engine/baseband explains the method.

// A range of a kernel's tasks, and the shape of all series and rows.
struct Slice {
    first: u32,
    // Where the results of task 0 go.
    first_result: u32,
    samples_per_sft: u32,
    period: u32,
    length: u32,
    // A search's fine grid, and the blocks into which each cell's is divided. Without one there are none.
    extra_bins: u32,
    refinement: vec2u,
    blocks: u32,
    block_fines: u32,
}

// The phase derivatives at one sample, in units that make the largest 2^30.
struct Derivatives {
    spin: vec4i,
    sky: vec4i,
}

// The phase that an offset from a series' template adds.
struct Rotation {
    // Cycles per unit of each derivative, as in `Slope`.
    whole: array<vec4u, 2>,
    rest: array<vec4f, 2>,
    // The added frequency and the template's relative change of frequency, as polynomials in time.
    spin_step: vec4f,
    slowing: vec4f,
    // Cycles and seconds of delay per unit of position. The last component is 1 over the largest time.
    sky_step: vec4f,
    direction: vec4f,
}

struct Segment {
    // The bins by which a unit of each coordinate shifts its row.
    slopes: array<vec4f, 2>,
    first: u32,
    end: u32,
    // Where its threads' lists of samples are described.
    lists: u32,
}

// The rows of all segments at one offset.
struct Cell {
    rotation: Rotation,
    offset: array<vec4f, 2>,
    plus: array<f32, 6>,
    cross: array<f32, 6>,
    // One bin, per unit of time and in Hz.
    step: Slope,
    hertz: f32,
    first_sample: u32,
    first_segment: u32,
    segments: u32,
    channels: u32,
    // Its first workgroup of `rows`, and the place of its first value of 2F.
    first_row: u32,
    first_bin: u32,
    // For `rank`.
    first_drift: u32,
    statistic: u32,
}

@group(0) @binding(0) var<uniform> slice: Slice;

const FULL_SCALE = 1073741824.0;

fn polynomial(c: vec4f, x: f32) -> f32 {
    return c.x + x * (c.y + x * (c.z + x * c.w));
}

// The table holds the detector's time. The last terms make it barycentric, for the series' own template.
fn cycles_at(rotation: Rotation, at: Derivatives) -> f32 {
    let whole = bitcast<vec4u>(at.spin) * rotation.whole[0] + bitcast<vec4u>(at.sky) * rotation.whole[1];
    let position = vec3f(at.sky.xyz);
    let time = f32(at.spin.x) / FULL_SCALE;
    return cycles_of(whole.x + whole.y + whole.z + whole.w)
        + dot(vec4f(at.spin), rotation.rest[0]) + dot(position, rotation.rest[1].xyz)
        + dot(position, rotation.direction.xyz) * polynomial(rotation.spin_step, time)
        + dot(position, rotation.sky_step.xyz) * polynomial(rotation.slowing, time);
}

// A, B and C of one sample.
fn products(antenna: vec2f) -> vec4f {
    return vec4f(antenna * antenna, antenna.x * antenna.y, 0.0);
}

// As `Normalisation::new`: 2F = |x Fa|^2 + |y Fa + z Fb|^2 + w. Without data it is 0.
fn normalisation(matrix: vec4f) -> vec4f {
    let sum = matrix.x + matrix.y;
    let spread = length(vec2f(matrix.x - matrix.y, 2.0 * matrix.z));
    if sum <= spread || sum + spread > 1e4 * (sum - spread) {
        return vec4f(0.0, 0.0, 0.0, select(0.0, 4.0, sum > 0.0));
    }
    let z = sqrt(2.0 * matrix.x / (matrix.x * matrix.y - matrix.z * matrix.z));
    return vec4f(sqrt(2.0 / matrix.x), -z * matrix.z / matrix.x, z, 0.0);
}

// `f` is Fa and Fb. 2F is the square of this, plus `norm.w`.
fn normalised(f: vec4f, norm: vec4f) -> vec4f {
    return vec4f(norm.x * f.xy, norm.y * f.xy + norm.z * f.zw);
}
