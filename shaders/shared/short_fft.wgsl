// The 2,048-point transform of a piece, by 128 threads of sixteen points each, in radices 16, 16 and 8.
// The samples are the coefficients of a polynomial, and each pass takes its remainders at finer roots of unity.

// The 128 coefficients of one remainder. Constant indices into nested arrays need no bounds check,
// and the struct keeps NVIDIA's compiler from padding them, which would cost a third of the occupancy.
struct Remainder {
    terms: array<array<vec2f, 16>, 8>,
}

// By bin modulo 16.
var<workgroup> exchange: array<Remainder, 16>;

// The roots at which a thread evaluates: one in the second pass, and two in the third.
struct Roots {
    second: vec2f,
    third: vec2f,
    next: vec2f,
}

fn roots_of(thread: u32) -> Roots {
    let roots = quad_turn(vec3f(vec3u(thread / 8 * 8, 2 * thread, 2 * thread + 1)).xyzz / -2048.0);
    return Roots(lane(roots, 0), lane(roots, 1), lane(roots, 2));
}

fn squared(x: vec2f) -> vec2f {
    return vec2f(x.x * x.x - x.y * x.y, 2.0 * x.x * x.y);
}

fn pairs(x: vec2f, y: vec2f) -> Quad {
    return quad_of(x, y, x, y);
}

// `root` and the next three 16th roots of its 16th power.
fn sixteenths(root: vec2f) -> Quad {
    let next = times(root, vec2f(COS_16TH, -SIN_16TH));
    return quad_of(root, next, back_eighth(root), back_eighth(next));
}

// x + w y and x - w y, in six multiply-adds.
fn butterfly(x: Quad, y: Quad, w: Quad) -> array<Quad, 2> {
    let sum = Quad(fma(y.re, w.re, fma(-y.im, w.im, x.re)), fma(y.re, w.im, fma(y.im, w.re, x.im)));
    return array(sum, Quad(fma(vec4f(2.0), x.re, -sum.re), fma(vec4f(2.0), x.im, -sum.im)));
}

// Four cubics, each at its root times the powers of -i.
fn radix4_at(x: Points, root: Quad, square: Quad) -> Points {
    let even = butterfly(x.a, x.c, square);
    let odd = butterfly(x.b, x.d, square);
    let first = butterfly(even[0], odd[0], root);
    let second = butterfly(even[1], odd[1], Quad(root.im, -root.re));
    return Points(first[0], second[0], first[1], second[1]);
}

fn radix16_at(x: Points, root: vec2f) -> Points {
    let square = squared(root);
    let fourth = squared(square);
    let y = transposed(radix4_at(x, pairs(fourth, fourth), pairs(squared(fourth), squared(fourth))));
    let next = back_eighth(square);
    return radix4_at(y, sixteenths(root), quad_of(square, next, back_quarter(square), back_quarter(next)));
}

fn across_halves(x: Quad, y: Quad, roots: Quad) -> array<Quad, 2> {
    let low = Quad(vec4f(x.re.xy, y.re.xy), vec4f(x.im.xy, y.im.xy));
    return butterfly(low, Quad(vec4f(x.re.zw, y.re.zw), vec4f(x.im.zw, y.im.zw)), roots);
}

// Two interleaved transforms, at `root` and at `next`.
fn radix8_at(x: Points, root: vec2f, next: vec2f) -> Points {
    let squares = array(squared(root), squared(next));
    let y = radix4_at(x, pairs(squares[0], squares[1]), pairs(squared(squares[0]), squared(squares[1])));
    let roots = quad_of(root, next, back_eighth(root), back_eighth(next));
    let first = across_halves(y.a, y.b, roots);
    let second = across_halves(y.c, y.d, Quad(roots.im, -roots.re));
    return Points(first[0], second[0], first[1], second[1]);
}

// Permutes each sixteen positions of a bin's row, so that neighbouring threads use different banks.
fn flip_of(bin: u32) -> u32 {
    return bin / 2 + bin % 2 * 8;
}

fn put_bins(x: Quad, first: u32, thread: u32) {
    exchange[first].terms[thread / 16][(thread % 16) ^ flip_of(first)] = lane(x, 0);
    exchange[first + 1].terms[thread / 16][(thread % 16) ^ flip_of(first + 1)] = lane(x, 1);
    exchange[first + 2].terms[thread / 16][(thread % 16) ^ flip_of(first + 2)] = lane(x, 2);
    exchange[first + 3].terms[thread / 16][(thread % 16) ^ flip_of(first + 3)] = lane(x, 3);
}

// Four positions of one bin, eight apart.
fn take_column(bin: u32, first: u32, slot: u32) -> Quad {
    let row = &exchange[bin].terms;
    return quad_of((*row)[first][slot], (*row)[first][slot ^ 8], (*row)[first + 1][slot], (*row)[first + 1][slot ^ 8]);
}

fn put_column(x: Quad, bin: u32, first: u32, slot: u32) {
    exchange[bin].terms[first][slot] = lane(x, 0);
    exchange[bin].terms[first][slot ^ 8] = lane(x, 1);
    exchange[bin].terms[first + 1][slot] = lane(x, 2);
    exchange[bin].terms[first + 1][slot ^ 8] = lane(x, 3);
}

// Two neighbouring positions of the remainders at a thread's two bins.
fn take_pairs(thread: u32, first: u32) -> Quad {
    let even = &exchange[thread % 8 * 2].terms[thread / 16 % 8];
    let odd = &exchange[thread % 8 * 2 + 1].terms[thread / 16 % 8];
    // Written as in `put_bins`, these would stay in sixteen of AMD's registers from there on.
    let slots = (vec4u(thread ^ first) ^ vec4u(0, 8, 1, 9)) % 16;
    return quad_of((*even)[slots.x], (*odd)[slots.y], (*even)[slots.z], (*odd)[slots.w]);
}

// The first pass, of the products of `x` and `factors`. Point n of a thread is sample thread + 128 n.
fn first_pass(x: Points, factors: Points) -> Points {
    let even = butterfly(quad_times(x.a, factors.a), x.c, factors.c);
    let odd = butterfly(quad_times(x.b, factors.b), x.d, factors.d);
    return radix16_after(radix4_after(Points(even[0], odd[0], even[1], odd[1])));
}

// `y` is the first pass's result.
fn second_pass(y: Points, roots: Roots, thread: u32) {
    workgroupBarrier();
    put_bins(y.a, 0, thread);
    put_bins(y.b, 4, thread);
    put_bins(y.c, 8, thread);
    put_bins(y.d, 12, thread);
    workgroupBarrier();
    let bin = thread / 8;
    let slot = (thread % 8) ^ flip_of(bin);
    let z = radix16_at(Points(
        take_column(bin, 0, slot), take_column(bin, 2, slot), take_column(bin, 4, slot), take_column(bin, 6, slot),
    ), roots.second);
    put_column(z.a, bin, 0, slot);
    put_column(z.b, bin, 2, slot);
    put_column(z.c, bin, 4, slot);
    put_column(z.d, bin, 6, slot);
}

// Point n of a thread is then bin 2 thread + n % 2 + 256 (n / 2).
fn third_pass(roots: Roots, thread: u32) -> Points {
    workgroupBarrier();
    let x = Points(take_pairs(thread, 0), take_pairs(thread, 2), take_pairs(thread, 4), take_pairs(thread, 6));
    return radix8_at(x, roots.third, roots.next);
}
