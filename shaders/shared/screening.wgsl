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
// Two values add up without a carry.
override HIGHEST_LEVEL: u32 = (1u << (BITS - 1)) - 1;
// Sums have twice the bits, so a vector holds every other lane's. They start their bar below this.
override PASSED: u32 = 1u << (2 * BITS - 1);

fn bar_of(screen: Screen, bin: u32) -> Bar {
    return bars[screen.first_bar + chunk.first_stretch + bin / STRETCH];
}

fn words_at(slots: vec4u) -> vec4u {
    return vec4u(rows[slots.x], rows[slots.y], rows[slots.z], rows[slots.w]);
}

// The largest values that can have had the upper halves of `words`.
fn untruncated(words: vec4u) -> vec4f {
    return bitcast<vec4f>(words | vec4u(0xffff));
}

fn values_at(slots: vec4u) -> vec4f {
    if chunk.is_truncated == 0 {
        return bitcast<vec4f>(words_at(slots));
    }
    let halves = slots + row_lead();
    return untruncated(words_at(halves / 2) << (~halves % 2 * 16));
}

fn joint_summands_of(two_f: vec4f) -> vec4f {
    return select(two_f, vec4f(two_f > vec4f(COUNT_THRESHOLD)), COUNT_THRESHOLD >= 0.0);
}

fn detector_at(slots: vec4u, detector: u32) -> vec4f {
    if detector >= DETECTORS {
        return vec4f();
    }
    return bitcast<vec4f>(words_at(slots + (detector + 1) * chunk.channel_stride));
}

// A column for each detector, if a screen needs them.
fn detectors_at(slots: vec4u) -> mat4x4f {
    if chunk.screen.summand.offset + chunk.next_screen.summand.offset == 0.0 {
        return mat4x4f();
    }
    return mat4x4f(detector_at(slots, 0), detector_at(slots, 1), detector_at(slots, 2), detector_at(slots, 3));
}

fn summands_of(summand: Summand, two_f: vec4f, detectors: mat4x4f) -> vec4f {
    if COUNT_THRESHOLD >= 0.0 || summand.offset == 0.0 {
        return joint_summands_of(two_f);
    }
    return max(max(summand.gain * two_f - summand.knee, vec4f()) + summand.offset - detectors * summand.shares, vec4f());
}

// An entry's packed rows: one for each segment, then the starting values of the even and the odd lanes, which no shift lengthens.
fn packed_start(screen: Screen, entry: u32, row: u32) -> u32 {
    return screen.first_packed + (entry * chunk.segments + row) * chunk.packed_stride + 2 * entry * chunk.lane_length;
}
