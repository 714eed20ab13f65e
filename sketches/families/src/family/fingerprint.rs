//! Fingerprinted cells: a key claims the first free cell among its rows, and keeps it to itself.
//!
//! A key that has a cell has its exact value, whatever the update is. Keys that come after their
//! cells are taken are not measured: of n keys, a row of w cells turns away n − w·(1 − e^(−n/w)).
//!
//! A value that is only ever overwritten can evict instead. It is then lost only if other keys
//! write all of its cells before it is read: with m of them, with probability (1 − e^(−m/w))^d.

use flowgauge_pipeline::{Action, Builder, Comparison, RowHash, Snapshot, Term, Test, ValueId};
use serde::{Deserialize, Serialize};

use super::{Built, Hashed, Place, Row};
use crate::Shape;

pub(crate) const PRINT_BITS: u8 = 16;

/// The registers that tell whose each cell is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Prints {
    /// A print is this hash and then a 1, so that none is 0 like a free cell.
    pub hash: Option<RowHash>,
    pub rows: Vec<Row>,
}

pub(crate) struct Claimed {
    pub prints: Prints,
    /// Whether the packet's key has a cell.
    pub has_cell: ValueId,
}

/// Runs `action` on the key's cell, for the packets of the place for which `when` holds. The
/// output is the action's, or 0 for a key without a cell.
pub(crate) fn build(
    builder: &mut Builder,
    place: Place<'_>,
    shape: &Shape,
    when: ValueId,
    action: &Action,
) -> (Built, Claimed) {
    let (hash, print, indexes) = hashes(builder, place, shape);
    let is_free = Term::OLD.compare(Comparison::Eq, Term::Const(0));
    let claim = Action::store(is_free.clone().select(print.clone(), Term::OLD))
        .flagging(is_free.or(Term::OLD.compare(Comparison::Eq, print)));

    let name = format!("{}_print", place.name);
    let mut claiming = Place { name: &name, ..place };
    let (mut prints, mut rows, mut owned, mut outputs) = (vec![], vec![], vec![], vec![]);
    for (number, index) in indexes.into_iter().enumerate() {
        let (print_row, is_own) = claiming.row(builder, number, index, PRINT_BITS, claim.clone());
        let owning = Place { guard: builder.and(is_own, when), ..place };
        let (row, output) = owning.row(builder, number, index, shape.bits as u8, action.clone());
        let is_taken = builder.not(is_own);
        claiming.guard = builder.and(claiming.guard, is_taken);
        prints.push(print_row);
        rows.push(row);
        owned.push(is_own);
        outputs.push(output);
    }
    let claimed = Claimed { prints: Prints { hash, rows: prints }, has_cell: builder.any(&owned) };
    (Built { rows, output: builder.any(&outputs) }, claimed)
}

/// Runs `action` on all of the key's cells, and takes them from their owners when `writes` holds.
/// The output is the action's in a cell that was still the key's, or else `otherwise`.
pub(crate) fn build_evicting(
    builder: &mut Builder,
    place: Place<'_>,
    shape: &Shape,
    (writes, action): (ValueId, &Action),
    otherwise: ValueId,
) -> (Built, Prints) {
    let (hash, print, indexes) = hashes(builder, place, shape);
    let stored = match builder.program().constant(writes) {
        Some(1) => print.clone(),
        _ => Test::Input(writes).select(print.clone(), Term::OLD),
    };
    let take = Action::store(stored).flagging(Term::OLD.compare(Comparison::Eq, print));
    let name = format!("{}_print", place.name);
    let taking = Place { name: &name, ..place };
    let (mut prints, mut rows, mut output) = (Vec::new(), Vec::new(), otherwise);
    for (number, index) in indexes.into_iter().enumerate() {
        let (print_row, was_own) = taking.row(builder, number, index, PRINT_BITS, take.clone());
        let (row, found) = place.row(builder, number, index, shape.bits as u8, action.clone());
        output = if builder.width(found) == 1 {
            // A switch combines flags within a guard, where choosing a value takes a stage.
            let was_lost = builder.not(was_own);
            let (own, earlier) = (builder.and(was_own, found), builder.and(was_lost, output));
            builder.or(own, earlier)
        } else {
            builder.select(was_own, found, output)
        };
        prints.push(print_row);
        rows.push(row);
    }
    (Built { rows, output }, Prints { hash, rows: prints })
}

/// The hash of the key's print, the print itself, and an index for each row.
fn hashes(
    builder: &mut Builder,
    place: Place<'_>,
    shape: &Shape,
) -> (Option<RowHash>, Term, Vec<Hashed>) {
    let mut bits = vec![shape.index_bits(); shape.rows as usize + 1];
    bits[0] = PRINT_BITS - 1;
    let mut indexes = place.hashes(builder, &bits);
    let (hash, hashed) = indexes.remove(0).unzip();
    let one = builder.boolean(true);
    (hash, Term::Input(hashed.map_or(one, |hashed| builder.concat(&[hashed, one]))), indexes)
}

impl Prints {
    /// The key's cell among `rows`, or 0 if it has none.
    pub fn read(&self, rows: &[Row], snapshot: &Snapshot, key: &[(u64, u8)]) -> u64 {
        let print = self.hash.map_or(0, |hash| hash.of(key)) << 1 | 1;
        let own = self.rows.iter().position(|row| row.read(snapshot, key) == print);
        own.map_or(0, |number| rows[number].read(snapshot, key))
    }
}

/// The share of `keys` that find no cell.
pub(crate) fn share_missed(keys: f64, rows: u32, width: u32) -> f64 {
    let width = f64::from(width);
    (0..rows).fold(keys, |left, _| left + width * (-left / width).exp_m1()) / keys
}
