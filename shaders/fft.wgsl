// The passes of the long Fourier transforms after that in `resample`, in Stockham's self-sorting order.
// A workgroup moves 2,048 points; its y index is the transform.

@group(0) @binding(0) var<uniform> transform: Transform;
@group(0) @binding(1) var<storage> source: array<vec2f>;
@group(0) @binding(2) var<storage, read_write> destination: array<vec2f>;

const LANES = vec4u(0, 1, 2, 3);

// Real parts and imaginary parts take turns, so that twice the workgroups fit and wait for memory together.
var<workgroup> exchange: array<f32, PIECE>;

// A thread puts its values side by side from `first`, and takes value n from slot 128 n + (`slot` ^ n % 2).
// `flip` permutes the slots within each sixteen, so that neighbouring threads use different banks.
struct Route {
    first: u32,
    flip: u32,
    slot: u32,
}

fn put(values: vec4f, first: u32, flip: u32) {
    exchange[first ^ flip] = values.x;
    exchange[(first + 1) ^ flip] = values.y;
    exchange[(first + 2) ^ flip] = values.z;
    exchange[(first + 3) ^ flip] = values.w;
}

fn take(even: u32) -> vec4f {
    let odd = even ^ 1;
    return vec4f(exchange[even], exchange[odd + THREADS], exchange[even + 2 * THREADS], exchange[odd + 3 * THREADS]);
}

fn exchanged_parts(parts: mat4x4f, route: Route) -> mat4x4f {
    put(parts[0], route.first, route.flip);
    put(parts[1], route.first + 4, route.flip);
    put(parts[2], route.first + 8, route.flip);
    put(parts[3], route.first + 12, route.flip);
    workgroupBarrier();
    return mat4x4f(take(route.slot), take(route.slot + 512), take(route.slot + 1024), take(route.slot + 1536));
}

fn exchanged(x: Points, route: Route) -> Points {
    let re = exchanged_parts(mat4x4f(x.a.re, x.b.re, x.c.re, x.d.re), route);
    workgroupBarrier();
    let im = exchanged_parts(mat4x4f(x.a.im, x.b.im, x.c.im, x.d.im), route);
    return Points(Quad(re[0], im[0]), Quad(re[1], im[1]), Quad(re[2], im[2]), Quad(re[3], im[3]));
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
fn slots_of(column: vec4u, bin: vec4u) -> vec4u {
    let within = column & vec4u(transform.finished - 1);
    return (column - within) * 256 + within + bin * transform.finished;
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
    // The thread's column and bin after the exchange. Neighbouring threads must write neighbouring slots:
    // those are bins at first, columns later.
    let place = select(vec2u(thread % 8, thread / 8), vec2u(thread / 16, thread % 16), transform.finished == 1);
    let slot = (place.x * 16 + place.y) ^ (place.x * 2);
    let x = exchanged(begin_wide(group, thread), Route(row * THREADS + thread % 8 * 16, thread % 8 * 2 + row % 2, slot));
    let y = radix16(points_times(x, turns(0.0, f32(place.y) / -256.0)));
    let slots = group.y * transform.length + slots_of(vec4u(8 * group.x + place.x), place.y + 16 * LANES);
    store(y, slots, 64 * transform.finished);
}

// The last pass, if one of radix 16 is left. It needs only registers.
@compute @workgroup_size(THREADS)
fn narrow_pass(@builtin(global_invocation_id) id: vec3u) {
    let column = transform.first_workgroup * THREADS + id.x;
    let first = id.y * transform.length + column;
    let x = points_times(load(first, transform.finished), turns(0.0, -f32(column) / f32(transform.length)));
    store(radix16(x), first + LANES * transform.finished, 4 * transform.finished);
}
