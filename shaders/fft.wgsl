// The passes of the long Fourier transforms, in Stockham's self-sorting order.
// A workgroup moves 2,048 points; its y index is the transform.

@group(0) @binding(0) var<uniform> transform: Transform;
@group(0) @binding(1) var<storage> source: array<vec2f>;
@group(0) @binding(2) var<storage, read_write> destination: array<vec2f>;

const LANES = vec4u(0, 1, 2, 3);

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

fn load_quad(first: u32, stride: u32) -> Quad {
    return quad_of(source[first], source[first + stride], source[first + 2 * stride], source[first + 3 * stride]);
}

fn load(first: u32, stride: u32) -> Points {
    return Points(
        load_quad(first, stride),
        load_quad(first + 4 * stride, stride),
        load_quad(first + 8 * stride, stride),
        load_quad(first + 12 * stride, stride),
    );
}

fn store_quad(x: Quad, slots: vec4u) {
    destination[slots.x] = lane(x, 0);
    destination[slots.y] = lane(x, 1);
    destination[slots.z] = lane(x, 2);
    destination[slots.w] = lane(x, 3);
}

fn store(x: Points, slots: vec4u, stride: u32) {
    store_quad(x.a, slots);
    store_quad(x.b, slots + stride);
    store_quad(x.c, slots + 2 * stride);
    store_quad(x.d, slots + 3 * stride);
}

// Where output `bin` of the butterfly in `column` goes.
fn slots_of(column: vec4u, bin: vec4u, radix: u32) -> vec4u {
    let within = column & vec4u(transform.finished - 1);
    return (column - within) * radix + within + bin * transform.finished;
}

// A pass of radix 256 is two of radix 16: eight columns to a workgroup, sixteen threads to a column.
fn begin_wide(group: vec3u, thread: u32) -> Points {
    let column = 8 * group.x + thread % 8;
    var x = load(group.y * transform.length + column + thread / 8 * (transform.length / 256), transform.length / 16);
    if transform.finished != 1 {
        let step = -f32(column & (transform.finished - 1)) / f32(256 * transform.finished);
        x = points_times(x, turns(f32(thread / 8) * step, 16.0 * step));
    }
    return radix16(x);
}

@compute @workgroup_size(THREADS)
fn wide_pass(@builtin(workgroup_id) in_slice: vec3u, @builtin(local_invocation_index) thread: u32) {
    let group = in_slice + vec3u(transform.first_workgroup, 0, 0);
    let row = thread / 8;
    put(begin_wide(group, thread), row * THREADS + thread % 8 * 16, 1, (thread % 8) * 2 + row % 2);
    // The thread's column and bin from here on. Neighbouring threads must write neighbouring slots:
    // those are bins at first, columns later.
    let place = select(vec2u(thread % 8, thread / 8), vec2u(thread / 16, thread % 16), transform.finished == 1);
    let slot = (place.x * 16 + place.y) ^ (place.x * 2);
    let y = radix16(points_times(take(slot, slot ^ 1), turns(0.0, f32(place.y) / -256.0)));
    let slots = group.y * transform.length + slots_of(vec4u(8 * group.x + place.x), place.y + 16 * LANES, 256);
    store(y, slots, 64 * transform.finished);
}

// In a narrow pass a thread holds 16 / radix interleaved butterflies.
fn column_of(thread: u32, points: vec4u) -> vec4u {
    return thread + (points & vec4u(16 / transform.radix - 1)) * (transform.length / 16);
}

fn row_of(points: vec4u) -> vec4u {
    return points * transform.radix / 16;
}

fn twiddles_of(thread: u32, points: vec4u) -> Quad {
    let within = column_of(thread, points) & vec4u(transform.finished - 1);
    return quad_turn(-vec4f(within * row_of(points)) / f32(transform.radix * transform.finished));
}

fn store_narrow(x: Quad, base: u32, thread: u32, points: vec4u) {
    store_quad(x, base + slots_of(column_of(thread, points), row_of(points), transform.radix));
}

// A pass of radix 2, 4, 8 or 16, in registers.
@compute @workgroup_size(THREADS)
fn narrow_pass(@builtin(global_invocation_id) in_slice: vec3u) {
    let id = in_slice + vec3u(transform.first_workgroup * THREADS, 0, 0);
    let base = id.y * transform.length;
    var x = points_times(load(base + id.x, transform.length / 16), Points(
        twiddles_of(id.x, LANES),
        twiddles_of(id.x, LANES + 4),
        twiddles_of(id.x, LANES + 8),
        twiddles_of(id.x, LANES + 12),
    ));
    switch transform.radix {
        case 2u: { x = radix2(x); }
        case 4u: { x = radix4(x); }
        case 8u: { x = radix8(x); }
        default: { x = radix16(x); }
    }
    store_narrow(x.a, base, id.x, LANES);
    store_narrow(x.b, base, id.x, LANES + 4);
    store_narrow(x.c, base, id.x, LANES + 8);
    store_narrow(x.d, base, id.x, LANES + 12);
}
