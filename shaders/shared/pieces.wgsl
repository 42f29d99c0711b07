// The tables that resampling and the sub-band kernels share.

// One dispatch over a group of segments whose long transforms have the same length.
struct Transform {
    first_segment: u32,
    first_stream: u32,
    length: u32,
    // Length of the transforms that earlier passes have finished.
    finished: u32,
    // That of the first pass.
    radix: u32,
    // A long dispatch is cut into slices. This one begins so many workgroups along each transform.
    first_workgroup: u32,
}

// One detector's data in one segment.
struct Track {
    detector: u32,
    first_sample: u32,
    first_knot: u32,
    knots: u32,
    // Phase per bin that moves time zero to the segment's centre.
    centring: Slope,
}

// The part of a segment's spectrum that is held as overlapping pieces.
struct Window {
    first_bin: i32,
    pieces: u32,
    first_slot: u32,
    guard: u32,
    decimation: u32,
    first_stream: u32,
    streams: u32,
    // The chirp fades to zero at this distance from the centre, in units of the transform's span.
    fade_end: f32,
    fade_slope: f32,
    amplitude: f32,
}

const PIECE = 2048u;
// A piece holds two series of 2,048 pairs of i16. Each half of a series is 256 quads of samples that are 256 apart.
const QUADS_PER_SERIES = 512u;
