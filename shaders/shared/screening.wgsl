// What packing, screening and scoring agree on.

// What a stretch of bins must reach for one of its templates to have a chance of a toplist.
struct Bar {
    // The sum over segments.
    sum: f32,
    // Or a single segment's 2F.
    peak: f32,
}

// Packed values are at most this, so that eight of them and a starting 1 fit sixteen bits.
// A group of eight segments that reaches it passes the screen whatever the others hold.
const CAP = 8191u;

// An item of the worklist is (entry, first fine point, first bin, mask of fine points that passed).
const ITEM_BINS = 64u;
const ITEM_FINES = 16u;
