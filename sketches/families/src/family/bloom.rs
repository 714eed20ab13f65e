//! The Bloom filter, with one hash a row: it passes the first packet of each key.
//!
//! It never passes a key twice. With n keys in d rows of w bits it takes a new key for an old one
//! with probability (1 − e^(−n/w))^d.

use flowgauge_pipeline::{Action, Builder, Snapshot};

use super::{Built, Place, Row};
use crate::Shape;

/// Its output is whether the key is new.
pub(crate) fn build(builder: &mut Builder, place: Place<'_>, shape: &Shape) -> Built {
    let (rows, were_clear) = place.rows(builder, shape, 1, &Action::set_bit());
    Built { rows, output: builder.any(&were_clear) }
}

pub(crate) fn contains(rows: &[Row], snapshot: &Snapshot, key: &[(u64, u8)]) -> bool {
    rows.iter().all(|row| row.read(snapshot, key) != 0)
}

/// The share of `keys` distinct keys that never pass, as the filter fills from empty.
pub(crate) fn share_missed(keys: f64, rows: u32, width: u32) -> f64 {
    const STEPS: u32 = 32;
    let load = keys / f64::from(width);
    let fill = |step: u32| 1.0 - (-load * (f64::from(step) + 0.5) / f64::from(STEPS)).exp();
    super::mean((0..STEPS).map(|step| fill(step).powi(rows as i32)))
}
