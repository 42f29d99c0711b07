// Complex numbers and phases. Angles are in cycles.
// Sines are polynomials: WGSL lets the built-in ones err by 5e-4.

const PI = 3.14159265358979;
const CYCLES_PER_UNIT = 1.0 / 4294967296.0;

// Four complex numbers.
struct Quad {
    re: vec4f,
    im: vec4f,
}

// Cycles per step: `whole` in units of 2^-32 cycles, and what that leaves.
struct Slope {
    whole: u32,
    rest: f32,
}

fn times(a: vec2f, b: vec2f) -> vec2f {
    return vec2f(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

fn quad_times(a: Quad, b: Quad) -> Quad {
    return Quad(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

fn quad_of(a: vec2f, b: vec2f, c: vec2f, d: vec2f) -> Quad {
    return Quad(vec4f(a.x, b.x, c.x, d.x), vec4f(a.y, b.y, c.y, d.y));
}

// sin(pi x) for |x| <= 1/2.
fn sin_pi(x: vec4f) -> vec4f {
    let s = x * x;
    return x * (PI + s * (-5.16771278 + s * (2.55016404 + s * (-0.59926453 + s * (0.08214589 - s * 0.00737043)))));
}

// cos(pi x) for |x| <= 1/2.
fn cos_pi(x: vec4f) -> vec4f {
    let s = x * x;
    let high = 0.23533063 + s * (-0.02580689 + s * 0.00192957);
    return 1.0 + s * (-4.9348022 + s * (4.05871213 + s * (-1.33526277 + s * high)));
}

// exp(2 pi i cycles)
fn quad_turn(cycles: vec4f) -> Quad {
    let reduced = cycles - round(cycles);
    let s = sin_pi(reduced);
    let c = cos_pi(reduced);
    return Quad(c * c - s * s, 2.0 * s * c);
}

fn turn(cycles: f32) -> vec2f {
    let turned = quad_turn(vec4f(cycles));
    return vec2f(turned.re.x, turned.im.x);
}

// A wrapping fixed-point phase as cycles in [-1/2, 1/2).
fn cycles_of(phase: u32) -> f32 {
    return f32(bitcast<i32>(phase)) * CYCLES_PER_UNIT;
}

fn cycles_after(slope: Slope, steps: i32) -> f32 {
    return cycles_of(bitcast<u32>(steps) * slope.whole) + f32(steps) * slope.rest;
}
