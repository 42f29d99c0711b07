//! The CRC-64 of SFT files. Every byte of the input passes through it, which in a browser
//! would take a table-driven CRC a tenth of a whole search.

use std::hint::black_box;
use std::sync::LazyLock;

use crc::{Algorithm, Crc, Table};

const ALGORITHM: Algorithm<u64> = Algorithm {
    xorout: 0,
    check: !crc::CRC_64_GO_ISO.check,
    residue: 0,
    ..crc::CRC_64_GO_ISO
};
/// Made at run time, since its tables would add 18 kB to the web page's download.
static PLAIN: LazyLock<Crc<u64, Table<16>>> =
    LazyLock::new(|| Crc::<u64, Table<16>>::new(black_box(&ALGORITHM)));

/// The polynomial is x⁶⁴ + x⁴ + x³ + x + 1, and its 64th power has the same five terms. So a byte
/// can be taken out of a message by adding it to those that follow at these distances.
const DISTANCES: [usize; 4] = [480, 488, 504, 512];
const NEAREST: usize = DISTANCES[0];
const FARTHEST: usize = DISTANCES[3];
/// Bytes that are folded in one go, within the processor's first cache.
const STRIDE: usize = 16 * NEAREST;

/// The CRC of `head` followed by `body`.
pub fn crc64(head: &[u8], body: &[u8]) -> u64 {
    let mut digest = PLAIN.digest();
    digest.update(head);
    if body.len() < 2 * FARTHEST {
        digest.update(body);
        return digest.finalize();
    }
    let mut left = Vec::with_capacity(FARTHEST + STRIDE);
    left.extend_from_slice(&body[..FARTHEST]);
    add(&mut left, &digest.finalize().to_le_bytes());
    for more in body[FARTHEST..].chunks(STRIDE) {
        left.extend_from_slice(more);
        for first in (0..more.len()).step_by(NEAREST) {
            let (taken, later) = left[first..].split_at_mut(NEAREST);
            let taken = &taken[..NEAREST.min(more.len() - first)];
            for distance in DISTANCES {
                add(&mut later[distance - NEAREST..], taken);
            }
        }
        left.drain(..more.len());
    }
    let mut digest = PLAIN.digest_with_initial(0);
    digest.update(&left);
    digest.finalize()
}

fn add(sums: &mut [u8], bytes: &[u8]) {
    for (sum, byte) in sums.iter_mut().zip(bytes) {
        *sum ^= byte;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_agrees_with_the_table_at_every_length() {
        let bytes: Vec<u8> = (0u32..20_000).map(|n| ((n * n) >> 7) as u8).collect();
        for length in (40..bytes.len()).step_by(37) {
            let (head, body) = bytes[..length].split_at(40);
            assert_eq!(crc64(head, body), PLAIN.checksum(&bytes[..length]));
        }
    }
}
