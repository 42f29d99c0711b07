// How 128 threads of sixteen points each pass them on, and the 2,048-point transform built on it.

const THREADS = 128u;
const PIECE = 2048u;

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

struct Twiddles {
    second: Points,
    third: Points,
}

fn piece_twiddles(thread: u32) -> Twiddles {
    let columns = (f32(thread) + vec4f(0.0, 128.0, 0.0, 128.0)) / -2048.0;
    return Twiddles(
        turns(0.0, f32(thread % 16) / -256.0),
        turns_by_quad(columns * vec4f(0.0, 0.0, 1.0, 1.0), 2.0 * columns),
    );
}

// Stockham's transform in radices 16, 16 and 8. Point n of a thread is sample or bin thread + 128 n.
fn transform_piece(x: Points, twiddles: Twiddles, thread: u32) -> Points {
    put(radix16(x), 16 * thread, 1, thread % 16);
    let unflipped = thread ^ (thread / 16);
    let y = radix16(points_times(take(unflipped, unflipped ^ 8), twiddles.second));
    put(y, thread / 16 * 256 + thread % 16, 16, 0);
    return radix8(points_times(take(thread, thread), twiddles.third));
}
