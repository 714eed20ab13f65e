//! Linear counting: each value sets one bit, and the bits left clear tell how many values came.
//!
//! With n values in w bits and t = n/w, its relative standard error is √(w·(e^t − t − 1)) / n.

use flowgauge_pipeline::{Action, Builder, Cells, Snapshot, Term};

use super::{Place, Row, mean};
use crate::Shape;

/// The place's key is the value that is counted.
pub(crate) fn build(builder: &mut Builder, place: Place<'_>, shape: &Shape) -> Vec<Row> {
    let key = place.scrambled(builder);
    Place { key: &key, ..place }.rows(builder, shape, 1, &Action::store(Term::Const(1))).0
}

pub(crate) fn read(rows: &[Row], snapshot: &Snapshot) -> f64 {
    mean(rows.iter().map(|row| values_in(row.cells(snapshot))))
}

/// How many distinct values it takes to occupy as many of `cells`.
pub(crate) fn values_in(cells: &Cells) -> f64 {
    values_to_fill(cells.occupied() as f64, cells.len() as f64)
}

/// A full row reads as if half a cell were clear.
pub(crate) fn values_to_fill(occupied: f64, width: f64) -> f64 {
    width * (width / (width - occupied).max(0.5)).ln()
}

pub(crate) fn standard_error(values: f64, width: u32) -> f64 {
    let load = values / f64::from(width);
    (f64::from(width) * (load.exp_m1() - load)).sqrt() / values
}
