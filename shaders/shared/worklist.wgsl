// The templates that have passed the screen.

// An item is a block of bins at a group of fine points of one entry. Its mask has a bit for each
// fine point that may have passed the screen; the worklist names the items whose mask is not empty.
const ITEM_BINS = 64u;
const ITEM_FINES = 16u;

// Where scoring is deferred, the worklist names whole blocks of the batch instead: an entry, then a block in so many bits.
const BLOCK_BITS = 20u;

// The entry in the batch, and the bins from the batch's first to the block's.
fn deferred_place(block: u32) -> vec2u {
    return vec2u(block >> BLOCK_BITS, block % (1u << BLOCK_BITS) * ITEM_BINS);
}

// The blocks that are entries of this chunk, of the `length` on the worklist.
fn deferred_entries(length: u32) -> u32 {
    return min(max(length, chunk.first_deferred) - chunk.first_deferred, chunk.entries);
}

fn blocks_per_entry() -> u32 {
    return (chunk.bins + ITEM_BINS - 1) / ITEM_BINS;
}

fn fine_groups() -> u32 {
    return (chunk.fines + ITEM_FINES - 1) / ITEM_FINES;
}

fn block_of(entry: u32, bin: u32) -> u32 {
    return entry * blocks_per_entry() + bin / ITEM_BINS;
}

fn item_of(entry: u32, bin: u32, fine: u32) -> u32 {
    return block_of(entry, bin) * fine_groups() + fine / ITEM_FINES;
}
