//! Count Sketch: each row adds or subtracts by a hash of the key, so other keys cancel on average.
//!
//! The median of the rows is the estimate. One row of w cells is unbiased, with a variance of F₂/w,
//! where F₂ is the sum of the squares of the other keys' values. It also sums negative values.

use flowgauge_pipeline::{
    Action, BinaryOp, Builder, Comparison, Snapshot, Term, ValueId, mask, signed,
};

use super::{Built, Place, Row, half_of};
use crate::Shape;

/// `amount` has the cells' width, in two's complement. The output holds whenever the estimate has
/// reached `threshold`.
pub(crate) fn build(
    builder: &mut Builder,
    place: Place<'_>,
    shape: &Shape,
    amount: ValueId,
    threshold: Option<u64>,
) -> Built {
    let bits = shape.bits as u8;
    let zero = builder.constant(0, bits);
    let negated = builder.binary(BinaryOp::Sub, zero, amount);
    // The sign is the lowest bit, which every row takes from a CRC of its own.
    let hashes = place.hashes(builder, &vec![shape.index_bits() + 1; shape.rows as usize]);
    let (mut rows, mut reached) = (Vec::new(), Vec::new());
    for (number, hashed) in hashes.into_iter().enumerate() {
        let (mut step, mut index) = (amount, None);
        if let Some((hash, value)) = hashed {
            let is_negated = builder.slice(value, 0, 1);
            step = builder.select(is_negated, negated, amount);
            index = (shape.width > 1).then(|| (hash, builder.slice(value, 1, shape.index_bits())));
        }
        let add = Action::fold(BinaryOp::SignedSaturatingAdd, Term::Input(step));
        let (row, flag) = place.row(builder, number, index, bits, watching(add, threshold, bits));
        rows.push(Row { hash: hashed.map(|(hash, _)| hash), ..row });
        reached.push(flag);
    }
    Built { rows, output: half_of(builder, &reached) }
}

/// Tests the cell's magnitude, since an action has no comparison left for the key's sign.
fn watching(action: Action, threshold: Option<u64>, bits: u8) -> Action {
    let Some(threshold) = threshold.map(|threshold| threshold.min(mask(bits - 1))) else {
        return action;
    };
    let above = Term::NEW.compare(Comparison::SignedGe, Term::Const(threshold));
    let negative = Term::Const(threshold.wrapping_neg() & mask(bits));
    action.flagging(above.or(Term::NEW.compare(Comparison::SignedLe, negative)))
}

pub(crate) fn read(rows: &[Row], snapshot: &Snapshot, key: &[(u64, u8)]) -> i128 {
    let estimate = |row: &Row| {
        let (hash, cells) = (row.hash_of(key), row.cells(snapshot));
        let cell = i128::from(signed(cells.get(hash as usize >> 1), cells.width()));
        if hash & 1 == 1 { -cell } else { cell }
    };
    let mut estimates: Vec<_> = rows.iter().map(estimate).collect();
    estimates.sort_unstable();
    estimates[(rows.len() - 1) / 2].midpoint(estimates[rows.len() / 2])
}
