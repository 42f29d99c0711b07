// Forward Fourier transforms of the sixteen points that one thread holds.

// Points 0..4, 4..8, 8..12 and 12..16.
struct Points {
    a: Quad,
    b: Quad,
    c: Quad,
    d: Quad,
}

// Threads in a workgroup, which holds 2,048 points.
const THREADS = 128u;
const LANE = vec4f(0.0, 1.0, 2.0, 3.0);
const COS_16TH = 0.92387953251;
const SIN_16TH = 0.38268343237;
const ROOT_HALF = 0.70710678119;

fn plus(a: Quad, b: Quad) -> Quad {
    return Quad(a.re + b.re, a.im + b.im);
}

fn minus(a: Quad, b: Quad) -> Quad {
    return Quad(a.re - b.re, a.im - b.im);
}

fn points_times(x: Points, y: Points) -> Points {
    return Points(quad_times(x.a, y.a), quad_times(x.b, y.b), quad_times(x.c, y.c), quad_times(x.d, y.d));
}

// Point n is exp(2 pi i (first + (n / 4) step)), with four values in `first` and in `step`.
fn turns_by_quad(first: vec4f, step: vec4f) -> Points {
    return Points(
        quad_turn(first),
        quad_turn(first + step),
        quad_turn(first + 2.0 * step),
        quad_turn(first + 3.0 * step),
    );
}

// Point n is exp(2 pi i (first + n step)).
fn turns(first: f32, step: f32) -> Points {
    return turns_by_quad(first + LANE * step, vec4f(4.0 * step));
}

fn transposed(x: Points) -> Points {
    let re = transpose(mat4x4f(x.a.re, x.b.re, x.c.re, x.d.re));
    let im = transpose(mat4x4f(x.a.im, x.b.im, x.c.im, x.d.im));
    return Points(Quad(re[0], im[0]), Quad(re[1], im[1]), Quad(re[2], im[2]), Quad(re[3], im[3]));
}

// Eight interleaved transforms of two points.
fn radix2(x: Points) -> Points {
    return Points(plus(x.a, x.c), plus(x.b, x.d), minus(x.a, x.c), minus(x.b, x.d));
}

// Four interleaved transforms of four points.
fn radix4(x: Points) -> Points {
    return radix4_after(radix2(x));
}

// The rest of that, after its first step.
fn radix4_after(y: Points) -> Points {
    let turned = Quad(y.d.im, -y.d.re);
    return Points(plus(y.a, y.b), plus(y.c, turned), minus(y.a, y.b), minus(y.c, turned));
}

fn lane(x: Quad, index: u32) -> vec2f {
    return vec2f(x.re[index], x.im[index]);
}

fn back_eighth(x: vec2f) -> vec2f {
    return vec2f(x.x + x.y, x.y - x.x) * ROOT_HALF;
}

fn back_quarter(x: vec2f) -> vec2f {
    return vec2f(x.y, -x.x);
}

fn radix16(x: Points) -> Points {
    return radix16_after(radix4(x));
}

fn radix16_after(y: Points) -> Points {
    let one = vec2f(COS_16TH, -SIN_16TH);
    let three = vec2f(SIN_16TH, -COS_16TH);
    return radix4(transposed(Points(
        y.a,
        quad_of(lane(y.b, 0), times(lane(y.b, 1), one), back_eighth(lane(y.b, 2)), times(lane(y.b, 3), three)),
        quad_of(
            lane(y.c, 0),
            back_eighth(lane(y.c, 1)),
            back_quarter(lane(y.c, 2)),
            back_quarter(back_eighth(lane(y.c, 3))),
        ),
        quad_of(
            lane(y.d, 0),
            times(lane(y.d, 1), three),
            back_quarter(back_eighth(lane(y.d, 2))),
            times(lane(y.d, 3), -one),
        ),
    )));
}
