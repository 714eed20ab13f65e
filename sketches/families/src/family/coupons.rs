//! Coupons, after BeauCoup: counts distinct values per key without a filter of all pairs.
//!
//! A hash of the pair draws one of a cell's m coupons, or none. A counter beside the cell counts
//! the coupons collected, so the threshold is tested inside one action and need not be all of
//! them. Near the count that it aims at, the relative standard error is about 1.3/√m.

use flowgauge_pipeline::{Action, BinaryOp, Builder, Comparison, Site, Term, ValueId};

use super::{Built, Place, Row, linear_counting, watching};
use crate::Shape;

/// The error is least when about this many draws fall on each coupon.
const DRAWS_PER_COUPON: f64 = 1.6;
/// One hash output of a switch.
const MOST_SKIPPED_BITS: u8 = 16;

/// How many bits of a pair's hash must be 0 for it to draw, so that `goal` values fill a cell well.
pub(crate) fn skipped_bits(shape: &Shape, goal: u64) -> u8 {
    let excess = goal as f64 / (DRAWS_PER_COUPON * f64::from(shape.bits));
    (excess.log2().ceil().max(0.0) as u8).min(MOST_SKIPPED_BITS)
}

/// Returns the counters, whose output is whether the key has reached `threshold`, and the coupons.
pub(crate) fn build(
    builder: &mut Builder,
    place: Place<'_>,
    shape: &Shape,
    (pair, skipped): (&[ValueId], u8),
    threshold: Option<u64>,
) -> (Built, Vec<Row>) {
    let coupon_bits = shape.bits.ilog2() as u8;
    let counter_bits = if coupon_bits < 8 { 8 } else { 16 };
    let reaches = |goal: u64| (1..shape.bits).find(|&k| estimate(k.into(), shape, skipped) >= goal);
    let needed = threshold.map(|goal| reaches(goal).unwrap_or(shape.bits).into());
    // All rows draw alike, so that they differ only by the keys that share their cells.
    let pair = Place { key: pair, ..place }.scrambled(builder);
    let drawing = Place { key: &pair, seed: !place.seed, ..place };
    let draws = drawing.hashes(builder, &[coupon_bits, skipped]);
    let guard = draws[1].map_or(place.guard, |(_, lot)| {
        let zero = builder.constant(0, skipped);
        let is_drawn = builder.compare(Comparison::Eq, lot, zero);
        builder.and(place.guard, is_drawn)
    });
    let (mut counters, mut coupons, mut reached) = (Vec::new(), Vec::new(), Vec::new());
    for (number, cell) in place.indexes(builder, shape).into_iter().enumerate() {
        let parts: Vec<_> = [cell, draws[0]].into_iter().flatten().map(|(_, bits)| bits).collect();
        let index = Some(builder.concat(&parts));
        let site = Site { window: place.window, width: 1, guard, index, action: Action::set_bit() };
        let (register, is_new) = builder.access(&format!("{}_coupons_{number}", place.name), site);
        coupons.push(Row { register, hash: None });
        // A coupon may be new in one row alone, and then the other rows must answer too.
        let count = Action::fold(BinaryOp::SaturatingAdd, Term::Input(is_new));
        let count = watching(count, needed, counter_bits);
        let (counter, flag) =
            Place { guard, ..place }.row(builder, number, cell, counter_bits, count);
        counters.push(counter);
        reached.push(flag);
    }
    (Built { rows: counters, output: builder.all(&reached) }, coupons)
}

/// How many distinct values it takes to collect this many coupons.
pub(crate) fn estimate(collected: u64, shape: &Shape, skipped: u8) -> u64 {
    let draws = linear_counting::values_to_fill(collected as f64, shape.bits.into());
    (draws * f64::from(skipped).exp2()).round() as u64
}
