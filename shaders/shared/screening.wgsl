// What packing and screening agree on. The including file binds `bars` and `rows`.

// What a stretch of bins must reach for one of its templates to have a chance of a toplist.
struct Bar {
    // The sum over segments.
    sum: f32,
    // Or a single segment's joint 2F.
    peak: f32,
}

// Not negative when the toplist is ranked by number count: 2F above it counts as 1.
override COUNT_THRESHOLD: f32;
// Bits of a packed value, 8 or 16. A vector of 128 bits holds one value of each lane.
override BITS: u32;
override LANES: u32 = 128 / BITS;
// Four values add up without a carry.
override HIGHEST_LEVEL: u32 = (1u << (BITS - 2)) - 1;
// Sums have twice the bits, so a vector holds every other lane's. They start their bar below this.
override PASSED: u32 = 1u << (2 * BITS - 1);

fn bar_of(bin: u32) -> Bar {
    return bars[chunk.first_bar + bin / STRETCH];
}

fn values_at(slots: vec4u) -> vec4f {
    return vec4f(rows[slots.x], rows[slots.y], rows[slots.z], rows[slots.w]);
}

// `two_f` is the joint 2F at `slots`.
fn summands_of(two_f: vec4f, slots: vec4u) -> vec4f {
    if COUNT_THRESHOLD >= 0.0 {
        return vec4f(two_f > vec4f(COUNT_THRESHOLD));
    }
    if chunk.summand.offset == 0.0 {
        return two_f;
    }
    var summands = max(chunk.summand.gain * two_f - chunk.summand.knee, vec4f()) + chunk.summand.offset;
    for (var detector = 0u; detector < DETECTORS; detector++) {
        summands -= chunk.summand.shares[detector] * values_at(slots + (detector + 1) * chunk.channel_stride);
    }
    return max(summands, vec4f());
}

// An entry's packed rows: one for each segment, then the starting values of the even and the odd lanes, which no shift lengthens.
fn packed_start(entry: u32, row: u32) -> u32 {
    return (entry * chunk.segments + row) * chunk.packed_stride + 2 * entry * chunk.lane_length;
}
