//! Count-Min: keys share the cells of each row, and the least of a key's cells is its value.
//!
//! It never reads too low. With a total of N in d rows of w cells it reads more than e·N/w too
//! high with probability at most e^−d. The same rows hold a maximum, or a state of a user function.

use flowgauge_pipeline::{Action, BinaryOp, Builder, Comparison, Snapshot, Term, ValueId, mask};
use serde::{Deserialize, Serialize};

use super::{Built, Place, Row, half_of, operand, watching};
use crate::Shape;
use crate::encoding::Encoding;

/// Which of a key's cells is nearest its own value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Readout {
    pub pick: Pick,
    /// Reads the low `bits` of cells as unsigned numbers in the order of the values that they hold.
    pub order: Encoding,
    pub bits: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Pick {
    Minimum,
    Maximum,
    /// The upper of the middle two, if the rows are even.
    Median,
}

/// Folds `amount` into each row with `op`. The output is whether the key has reached `threshold`.
pub(crate) fn build(
    builder: &mut Builder,
    place: Place<'_>,
    shape: &Shape,
    (op, amount): (BinaryOp, ValueId),
    threshold: Option<u64>,
) -> Built {
    let bits = shape.bits as u8;
    let amount = operand(builder, amount, bits);
    if shape.conservative {
        return conservative(builder, place, shape, amount, threshold);
    }
    let action = watching(Action::fold(op, amount), threshold, bits);
    let (rows, reached) = place.rows(builder, shape, bits, &action);
    Built { rows, output: builder.all(&reached) }
}

/// Conservative update in one pass: the rows so far bound the key's value, so a later row need
/// not rise above them. That keeps the many light keys out of the heavy keys' cells.
fn conservative(
    builder: &mut Builder,
    place: Place<'_>,
    shape: &Shape,
    amount: Term,
    threshold: Option<u64>,
) -> Built {
    let bits = shape.bits as u8;
    let added = Term::OLD.binary(BinaryOp::SaturatingAdd, amount.clone());
    let update = |bound: Option<ValueId>| {
        let Some(bound) = bound.map(Term::Input) else { return Action::store(added.clone()) };
        let raised = match amount {
            Term::Const(1) => added.clone(),
            _ => added.clone().binary(BinaryOp::Min, bound.clone()),
        };
        Action::store(Term::OLD.compare(Comparison::Lt, bound).select(raised, Term::OLD))
    };
    let (mut rows, mut bound, mut output) = (Vec::new(), None, builder.boolean(false));
    for (number, index) in place.indexes(builder, shape).into_iter().enumerate() {
        let is_last = number + 1 == shape.rows as usize;
        let action = match is_last {
            true => watching(update(bound), threshold, bits),
            false => update(bound).returning(Term::NEW),
        };
        let (row, result) = place.row(builder, number, index, bits, action);
        rows.push(row);
        if is_last {
            output = result;
        } else {
            bound =
                Some(bound.map_or(result, |bound| builder.binary(BinaryOp::Min, bound, result)));
        }
    }
    if let Some((bound, threshold)) = bound.zip(threshold) {
        let threshold = builder.constant(threshold.min(mask(bits)), bits);
        let earlier_rows = builder.compare(Comparison::Ge, bound, threshold);
        output = builder.and(output, earlier_rows);
    }
    Built { rows, output }
}

impl Readout {
    pub const LEAST: Self = Self { pick: Pick::Minimum, order: Encoding::PLAIN, bits: 64 };

    fn position(self, rows: usize) -> usize {
        match self.pick {
            Pick::Minimum => 0,
            Pick::Maximum => rows - 1,
            Pick::Median => rows / 2,
        }
    }

    /// Picks among the rows' cells on the switch. The builder drops the comparisons not needed.
    pub fn choose(self, builder: &mut Builder, mut cells: Vec<ValueId>) -> ValueId {
        if let [only] = cells[..] {
            return only;
        }
        for cell in &mut cells {
            let stored = builder.resize(*cell, self.bits);
            *cell = self.order.load(builder, stored);
        }
        for sorted in 1..cells.len() {
            for at in (0..sorted).rev() {
                let (a, b) = (cells[at], cells[at + 1]);
                cells[at] = builder.binary(BinaryOp::Min, a, b);
                cells[at + 1] = builder.binary(BinaryOp::Max, a, b);
            }
        }
        self.order.store(builder, cells[self.position(cells.len())])
    }

    /// Whether the chosen cell is past a threshold, given whether each row's is.
    pub fn passes(self, builder: &mut Builder, flags: &[ValueId]) -> ValueId {
        match (self.pick, self.order) {
            (Pick::Median, _) => half_of(builder, flags),
            (Pick::Minimum, Encoding::Above(_)) | (Pick::Maximum, Encoding::Below(_)) => {
                builder.all(flags)
            }
            _ => builder.any(flags),
        }
    }

    pub fn read(self, rows: &[Row], snapshot: &Snapshot, key: &[(u64, u8)]) -> u64 {
        let mut cells: Vec<_> = rows.iter().map(|row| row.read(snapshot, key)).collect();
        let bits = self.bits.min(64);
        let (op, constant) = self.order.loading(bits);
        cells.sort_unstable_by_key(|&cell| op.apply(cell, constant, bits));
        cells[self.position(cells.len())]
    }
}
