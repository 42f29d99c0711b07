// The coarse points and frequency bins whose rows of 2F are in memory together.

// What a screen adds up: max(gain 2F - knee, 0) - dot(shares, each detector's 2F) + offset.
struct Summand {
    shares: vec4f,
    gain: f32,
    knee: f32,
    // Zero if the summand is the joint 2F itself.
    offset: f32,
}

// One screen of a chunk.
struct Screen {
    summand: Summand,
    // The summand times this is what screening adds up.
    scale: f32,
    // Where its bars and its packed rows start.
    first_bar: u32,
    first_packed: u32,
    // No bar's `peak` is lower.
    lowest_peak: f32,
}

// Rows are laid out by channel (all detectors, then each alone), entry, segment and bin.
struct Chunk {
    screen: Screen,
    // One that is packed in the same pass over the rows, unless its `first_packed` is 0.
    next_screen: Screen,
    first_entry: u32,
    entries: u32,
    first_bin: u32,
    bins: u32,
    // `bins`, and the further bins that shifts reach.
    row_length: u32,
    row_stride: u32,
    channel_stride: u32,
    segments: u32,
    // Screening folds a row into lanes of this many bins.
    lane_length: u32,
    packed_stride: u32,
    // The stretches of the batch before the chunk's.
    first_stretch: u32,
    marks_per_entry: u32,
    first_fine: u32,
    fines: u32,
    // Records that may be appended.
    room: u32,
    // The first segment and SFT that this dispatch demodulates.
    first_segment: u32,
    first_sft: u32,
    // Pieces that share one workgroup, and so one evaluation of the chirp.
    run: u32,
    // Not zero when every piece is wanted.
    runs_per_row: u32,
    // Later screens add to what the first let pass.
    is_first_screen: u32,
    // Differs from that of every earlier screen, so that what is stamped with it need not be cleared.
    stamp: u32,
    // The first channel whose rows this dispatch computes.
    first_channel: u32,
    // Not zero when scoring is deferred to the batch's end: the most blocks that the worklist may then name.
    most_deferred: u32,
    // In that scoring, the first of those blocks that is an entry of this chunk.
    first_deferred: u32,
    // No template lies at this bin or above.
    end_bin: u32,
    // One when the rows are only screened, and hold just the upper half of each value's bits.
    // Two bins then share a word, the first of them being even when counted from the grid's bin 0.
    is_truncated: u32,
}

// Detectors whose own rows are computed; 0 when no statistic needs them.
override DETECTORS: u32;

// Template bins that share a bar and a mark.
const STRETCH = 256u;

// 2F = |z.x Fa|^2 + |z.y Fa + z.z Fb|^2 + z.w, where z.w is 4 if the antenna matrix is degenerate.
alias Normalisation = vec4f;

@group(0) @binding(0) var<uniform> chunk: Chunk;

// Places in a row, and in a packed row, before that of the chunk's first bin.
fn row_lead() -> u32 {
    return chunk.first_bin & chunk.is_truncated;
}

fn row_start(entry: u32, segment: u32) -> u32 {
    return (entry * chunk.segments + segment) * chunk.row_stride;
}
