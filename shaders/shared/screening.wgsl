// What packing, screening and scoring agree on.

// Packed sums start this far below PASSED: their bar, scaled. Packed values are at most CAP, which no
// bar exceeds. So a sum cannot step over PASSED..2 PASSED in two additions, and bit 15 is seen.
const CAP = 16383u;
const PASSED = 0x8000u;

// An item is a block of bins at a group of fine points of one entry. Its mask has a bit for each
// fine point that may have passed the screen; the worklist names the items whose mask is not empty.
const ITEM_BINS = 64u;
const ITEM_FINES = 16u;

fn blocks_per_entry() -> u32 {
    return (chunk.bins + ITEM_BINS - 1) / ITEM_BINS;
}

fn fine_groups() -> u32 {
    return (chunk.fines + ITEM_FINES - 1) / ITEM_FINES;
}

fn item_of(entry: u32, block: u32, fine_group: u32) -> u32 {
    return (entry * blocks_per_entry() + block) * fine_groups() + fine_group;
}

// An entry's packed rows: one for each segment, then one of starting values.
fn packed_start(entry: u32, row: u32) -> u32 {
    return (entry * (chunk.segments + 1) + row) * chunk.packed_stride;
}
