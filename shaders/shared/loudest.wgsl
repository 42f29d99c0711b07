// The best of a workgroup's templates.

const WIDTH = 64u;

var<workgroup> contenders: array<vec4f, WIDTH>;

// By x, then y, then the lowest thread.
fn loudest_of(own: vec4f, thread: u32) -> vec4f {
    contenders[thread] = own;
    for (var apart = 1u; apart < WIDTH; apart *= 2) {
        workgroupBarrier();
        if thread % (2 * apart) == 0 {
            let here = contenders[thread];
            let there = contenders[thread + apart];
            if there.x > here.x || (there.x == here.x && there.y > here.y) {
                contenders[thread] = there;
            }
        }
    }
    return contenders[thread];
}
