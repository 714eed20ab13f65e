//! Seeded damage to a valid file, for fuzzing its parser.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const AWKWARD: [&[u8]; 12] = [
    b"-1",
    b"0",
    b"4294967296",
    b"18446744073709551616",
    b"1e999",
    b"\"",
    b"[",
    b"}",
    b"\n",
    b"\xc3\xa9",
    b"\xff\xff\xff\xff",
    b"\0\0\0\0",
];

/// How many mutants a test tries: `FLOWGAUGE_FUZZ`, or else `quick`.
pub fn fuzz_rounds(quick: usize) -> usize {
    std::env::var("FLOWGAUGE_FUZZ")
        .map_or(quick, |rounds| rounds.parse().expect("FLOWGAUGE_FUZZ is a count"))
}

/// Endless copies of `sample`, each with up to four cuts, repeats, flips or awkward insertions.
pub fn mutants(sample: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = Pcg64Mcg::seed_from_u64(sample.len() as u64);
    std::iter::repeat_with(move || {
        let mut bytes = sample.to_vec();
        for _ in 0..rng.random_range(1..=4) {
            let start = rng.random_range(0..=bytes.len());
            let end = bytes.len().min(start + rng.random_range(0..12));
            let replacement = match rng.random_range(0..16) {
                0 => {
                    bytes.truncate(start);
                    continue;
                }
                1..=3 => Vec::new(),
                4..=6 => bytes[start..end].repeat(rng.random_range(2..5)),
                7..=9 => bytes[start..end]
                    .iter()
                    .map(|byte| byte ^ (rng.random::<u8>() & 0x11))
                    .collect(),
                10..=12 => sample
                    .iter()
                    .skip(rng.random_range(0..=sample.len()))
                    .take(20)
                    .copied()
                    .collect(),
                _ => AWKWARD[rng.random_range(0..AWKWARD.len())].to_vec(),
            };
            bytes.splice(start..end, replacement);
        }
        bytes
    })
}
