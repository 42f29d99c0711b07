// How 128 threads of sixteen points each pass them on, and the 2,048-point transform built on it.

const THREADS = 128u;

var<workgroup> exchange: array<vec2f, PIECE>;

// `flip` permutes the slots within each sixteen, so that neighbouring threads use different banks.
fn put_quad(x: Quad, first: u32, stride: u32, flip: u32) {
    exchange[first ^ flip] = lane(x, 0);
    exchange[(first + stride) ^ flip] = lane(x, 1);
    exchange[(first + 2 * stride) ^ flip] = lane(x, 2);
    exchange[(first + 3 * stride) ^ flip] = lane(x, 3);
}

fn put(x: Points, first: u32, stride: u32, flip: u32) {
    workgroupBarrier();
    put_quad(x.a, first, stride, flip);
    put_quad(x.b, first + 4 * stride, stride, flip);
    put_quad(x.c, first + 8 * stride, stride, flip);
    put_quad(x.d, first + 12 * stride, stride, flip);
    workgroupBarrier();
}

fn take_quad(even: u32, odd: u32) -> Quad {
    return quad_of(exchange[even], exchange[odd + THREADS], exchange[even + 2 * THREADS], exchange[odd + 3 * THREADS]);
}

// Point n comes from slot 128 n + `even` or `odd`, after the parity of n.
fn take(even: u32, odd: u32) -> Points {
    return Points(
        take_quad(even, odd),
        take_quad(even + 4 * THREADS, odd + 4 * THREADS),
        take_quad(even + 8 * THREADS, odd + 8 * THREADS),
        take_quad(even + 12 * THREADS, odd + 12 * THREADS),
    );
}

// Each twiddle is a factor for its quad times one for its lane. Kept apart, they need half the registers.
struct Twiddles {
    second_quads: Quad,
    second_lanes: Quad,
    // For the even and the odd lanes.
    third_quads: array<Quad, 2>,
    third_lanes: Quad,
}

fn piece_twiddles(thread: u32) -> Twiddles {
    let second = f32(thread % 16) / -256.0;
    let third = (f32(thread) + vec2f(0.0, 128.0)) / -2048.0;
    return Twiddles(
        quad_turn(4.0 * LANE * second),
        quad_turn(LANE * second),
        array(quad_turn(2.0 * LANE * third.x), quad_turn(2.0 * LANE * third.y)),
        quad_turn(third.xyxy),
    );
}

fn times_pair(x: Quad, even: vec2f, odd: vec2f) -> Quad {
    return quad_times(x, quad_of(even, odd, even, odd));
}

fn begin_pass(x: Points, even: Quad, odd: Quad) -> Points {
    return radix4(Points(
        x.a,
        times_pair(x.b, lane(even, 1), lane(odd, 1)),
        times_pair(x.c, lane(even, 2), lane(odd, 2)),
        times_pair(x.d, lane(even, 3), lane(odd, 3)),
    ));
}

fn times_last_three(x: Quad, y: Quad) -> Quad {
    let product = quad_times(x, y);
    return Quad(vec4f(x.re.x, product.re.yzw), vec4f(x.im.x, product.im.yzw));
}

fn times_last_two(x: Quad, y: Quad) -> Quad {
    let product = quad_times(x, y);
    return Quad(vec4f(x.re.xy, product.re.zw), vec4f(x.im.xy, product.im.zw));
}

fn second_pass(x: Points, twiddles: Twiddles) -> Points {
    let y = begin_pass(x, twiddles.second_quads, twiddles.second_quads);
    let w = twiddles.second_lanes;
    return finish_radix16(Points(
        times_last_three(y.a, w), times_last_three(y.b, w), times_last_three(y.c, w), times_last_three(y.d, w),
    ));
}

fn third_pass(x: Points, twiddles: Twiddles) -> Points {
    let y = begin_pass(x, twiddles.third_quads[0], twiddles.third_quads[1]);
    let w = twiddles.third_lanes;
    return finish_radix8(Points(
        times_last_two(y.a, w), times_last_two(y.b, w), times_last_two(y.c, w), times_last_two(y.d, w),
    ));
}

// Stockham's transform in radices 16, 16 and 8. Point n of a thread is sample or bin thread + 128 n.
fn transform_piece(x: Points, twiddles: Twiddles, index: u32) -> Points {
    // The remainder lets compilers drop their bounds checks.
    let thread = index % THREADS;
    put(radix16(x), 16 * thread, 1, thread % 16);
    let unflipped = thread ^ (thread / 16);
    let y = second_pass(take(unflipped, unflipped ^ 8), twiddles);
    put(y, thread / 16 * 256 + thread % 16, 16, 0);
    return third_pass(take(thread, thread), twiddles);
}
