//! HyperLogLog: each cell keeps the longest run of leading zeros among its values' hashes.
//!
//! With w cells its relative standard error is 1.04/√w, however many values come.

use flowgauge_pipeline::{Action, BinaryOp, Builder, Cells, Snapshot, Term};

use super::{Place, Row, mean};
use crate::Shape;

/// One hash output of a switch. It counts up to about 10,000 values a cell.
const RANKED_BITS: u8 = 16;

/// The place's key is the value that is counted.
pub(crate) fn build(builder: &mut Builder, place: Place<'_>, shape: &Shape) -> Vec<Row> {
    let bits = [shape.index_bits(), RANKED_BITS].repeat(shape.rows as usize);
    let key = place.scrambled(builder);
    let hashes = Place { key: &key, ..place }.hashes(builder, &bits);
    let row = |(number, pair): (usize, &[super::Hashed])| {
        let rank = pair[1].map_or(Term::Const(1), |(_, hash)| Term::Input(builder.rank(hash)));
        place.row(builder, number, pair[0], 8, Action::fold(BinaryOp::Max, rank)).0
    };
    hashes.chunks(2).enumerate().map(row).collect()
}

pub(crate) fn read(rows: &[Row], snapshot: &Snapshot) -> f64 {
    mean(rows.iter().map(|row| estimate(row.cells(snapshot))))
}

/// Ertl's estimator, which needs no table of biases and no switch to linear counting.
fn estimate(cells: &Cells) -> f64 {
    let width = cells.len() as f64;
    let used: f64 = cells.iter().filter(|&rank| rank > 0).map(|rank| (-(rank as f64)).exp2()).sum();
    if used == 0.0 {
        return 0.0;
    }
    let empty_share = 1.0 - cells.occupied() as f64 / width;
    let doubling = |k: i32| empty_share.powf(f64::from(k).exp2()) * f64::from(k - 1).exp2();
    let empty = width * (empty_share + (1..64).map(doubling).sum::<f64>());
    width * width / (2.0 * std::f64::consts::LN_2 * (empty + used))
}

pub(crate) fn standard_error(width: u32) -> f64 {
    1.04 / f64::from(width).sqrt()
}
