//! Lowers `distinct` and the aggregates of `reduce`, each to the family that the design chose.

use flowgauge_lang::{Aggregate, Expr, ExprKind, Family, NodeId, Op};
use flowgauge_pipeline::{Action, BinaryOp, Comparison, Term, ValueId, mask};

use super::action::whole_cell;
use super::expr::{Lowered, Scope};
use super::{Lowering, Purpose};
use crate::encoding::Encoding;
use crate::family::count_min::{Pick, Readout};
use crate::family::{
    Built, bloom, count_min, count_sketch, counting_bloom, coupons, fingerprint, hyperloglog,
    linear_counting, operand, watching,
};
use crate::plan::Reader;
use crate::{Role, Shape};

impl<'p> Lowering<'_, 'p> {
    /// Adds a set of `keys`, and returns whether the packet is the first of its key.
    pub(super) fn set(
        &mut self,
        slot: usize,
        scope: &Scope<'p>,
        keys: &[Expr],
    ) -> Lowered<ValueId> {
        let shape = self.shape(slot)?;
        // The collector asks only a table's set, and then with the keys in the table's order.
        let key = match self.analysis.slots[slot].role {
            Role::Presence => scope.key(&mut self.builder, keys)?,
            _ => self.unordered_key(scope, keys)?,
        };
        let place = self.place(slot, Purpose::Sets, scope.guard, &key);
        let built = match shape.family {
            Family::CountingBloom => counting_bloom::build(&mut self.builder, place, &shape),
            _ => bloom::build(&mut self.builder, place, &shape),
        };
        self.record(slot, shape, built.rows, Reader::Set);
        Ok(self.builder.name(built.output, &format!("{}_is_new", place.name)))
    }

    /// One order of fields lets `distinct(a, b)` and `distinct(b, a)` share their registers.
    fn unordered_key(&mut self, scope: &Scope<'p>, keys: &[Expr]) -> Lowered<Vec<ValueId>> {
        let mut keys: Vec<_> = keys.iter().collect();
        keys.sort_by_key(
            |key| if let ExprKind::Field(field) = key.kind { Some(field) } else { None },
        );
        keys.dedup();
        scope.key(&mut self.builder, keys)
    }

    pub(super) fn aggregate(
        &mut self,
        slot: usize,
        (input, keys): (NodeId, &[Expr]),
        aggregate: &Aggregate,
    ) -> Lowered<()> {
        if self.absorbs_feeder(slot) {
            let (input, pair) = match (aggregate, &self.analysis.program[input].op) {
                (Aggregate::Count, Op::Distinct { input, keys }) => (*input, keys.clone()),
                _ => (input, [keys, aggregate.arguments()].concat()),
            };
            let scope = self.stream(input)?;
            return self.count_distinct(slot, &scope, keys, &pair);
        }
        let mut scope = self.stream(input)?;
        match aggregate {
            Aggregate::Sum(amount) => self.sum(slot, &scope, keys, amount),
            Aggregate::Min(value) | Aggregate::Max(value) => {
                self.extreme(slot, &scope, keys, value)
            }
            Aggregate::Count | Aggregate::CountDistinct(_) => {
                if let (Aggregate::CountDistinct(values), Some(feeder)) =
                    (aggregate, self.analysis.slots[slot].feeder)
                {
                    scope.guard = self.set(feeder, &scope, &[keys, values].concat())?;
                }
                let (key, one) = (scope.key(&mut self.builder, keys)?, self.builder.boolean(true));
                self.counters(slot, scope.guard, &key, one)
            }
        }
    }

    pub(super) fn absorbs_feeder(&self, slot: usize) -> bool {
        let family = self.design.shapes[slot].family;
        matches!(family, Family::Coupons | Family::LinearCounting | Family::HyperLogLog)
    }

    fn count_distinct(
        &mut self,
        slot: usize,
        scope: &Scope<'p>,
        keys: &[Expr],
        pair: &[Expr],
    ) -> Lowered<()> {
        let shape = self.shape(slot)?;
        let key = scope.key(&mut self.builder, keys)?;
        let pair = self.unordered_key(scope, pair)?;
        let by_pair = self.place(slot, Purpose::Sets, scope.guard, &pair);
        let (rows, reader) = match shape.family {
            Family::LinearCounting => {
                (linear_counting::build(&mut self.builder, by_pair, &shape), Reader::LinearCounting)
            }
            Family::HyperLogLog => {
                (hyperloglog::build(&mut self.builder, by_pair, &shape), Reader::HyperLogLog)
            }
            _ => {
                let counted = &self.analysis.slots[slot];
                let goal = counted.ceiling.or(counted.threshold).unwrap_or(1);
                let skipped_bits = coupons::skipped_bits(&shape, goal);
                let (place, threshold) = (
                    self.place(slot, Purpose::Values, scope.guard, &key),
                    self.threshold(slot, &shape),
                );
                let (built, coupons) = coupons::build(
                    &mut self.builder,
                    place,
                    &shape,
                    (&pair, skipped_bits),
                    threshold,
                );
                self.reached.extend(threshold.map(|_| (slot, built.output)));
                (built.rows, Reader::Coupons { skipped_bits, coupons })
            }
        };
        self.record(slot, shape, rows, reader);
        Ok(())
    }

    pub(super) fn sum(
        &mut self,
        slot: usize,
        scope: &Scope<'p>,
        keys: &[Expr],
        amount: &Expr,
    ) -> Lowered<()> {
        let key = scope.key(&mut self.builder, keys)?;
        let (when, amount) = scope.when_nonzero(&mut self.builder, amount)?;
        let guard = self.builder.and(scope.guard, when);
        let bits = match self.analysis.slots[slot].role {
            Role::SignedSum => self.shape(slot)?.bits,
            _ => amount.ty.bits(),
        };
        let amount = scope.low_bits(&mut self.builder, amount, bits as u8)?;
        self.counters(slot, guard, &key, amount)
    }

    fn counters(
        &mut self,
        slot: usize,
        guard: ValueId,
        key: &[ValueId],
        amount: ValueId,
    ) -> Lowered<()> {
        let shape = self.shape(slot)?;
        let (bits, threshold) = (shape.bits as u8, self.threshold(slot, &shape));
        let place = self.place(slot, Purpose::Values, guard, key);
        let (built, reader) = match (shape.family, self.analysis.slots[slot].role) {
            (Family::CountSketch, _) => {
                let amount = self.builder.resize(amount, bits);
                let built =
                    count_sketch::build(&mut self.builder, place, &shape, amount, threshold);
                (built, Reader::CountSketch)
            }
            (Family::Fingerprint, Role::SignedSum) => {
                let mut add = Action::fold(BinaryOp::SignedSaturatingAdd, Term::Input(amount));
                if let Some(threshold) = threshold {
                    let threshold = Term::Const(threshold.min(mask(bits - 1)));
                    add = add.flagging(Term::NEW.compare(Comparison::SignedGe, threshold));
                }
                self.fingerprinted(slot, guard, key, &shape, &add)
            }
            (Family::Fingerprint, _) => {
                let add =
                    Action::fold(BinaryOp::SaturatingAdd, operand(&mut self.builder, amount, bits));
                self.fingerprinted(slot, guard, key, &shape, &watching(add, threshold, bits))
            }
            _ => {
                let add = (BinaryOp::SaturatingAdd, amount);
                (
                    count_min::build(&mut self.builder, place, &shape, add, threshold),
                    Reader::Counters,
                )
            }
        };
        self.reached.extend(threshold.map(|_| (slot, built.output)));
        self.record(slot, shape, built.rows, reader);
        Ok(())
    }

    /// A minimum is kept as the maximum of distances from the type's greatest value.
    fn extreme(
        &mut self,
        slot: usize,
        scope: &Scope<'p>,
        keys: &[Expr],
        value: &Expr,
    ) -> Lowered<()> {
        let width = value.ty.bits() as u8;
        let bits = whole_cell(width);
        let shape = Shape { bits: bits.into(), bias: 0, conservative: false, ..self.shape(slot)? };
        let threshold = self.threshold(slot, &shape);
        let key = scope.key(&mut self.builder, keys)?;
        let encoding = self.analysis.slots[slot].encoding;
        let value = scope.value(&mut self.builder, value)?;
        let distance = encoding.store(&mut self.builder, value);
        let (built, reader) = if shape.family == Family::Fingerprint {
            let keep = Action::fold(BinaryOp::Max, operand(&mut self.builder, distance, bits));
            self.fingerprinted(slot, scope.guard, &key, &shape, &watching(keep, threshold, bits))
        } else {
            let place = self.place(slot, Purpose::Values, scope.guard, &key);
            let keep = (BinaryOp::Max, distance);
            let built = count_min::build(&mut self.builder, place, &shape, keep, threshold);
            let readout = match encoding {
                Encoding::Below(_) => Readout {
                    pick: Pick::Maximum,
                    order: Encoding::Below(mask(width)),
                    bits: width,
                },
                Encoding::Above(_) => Readout::LEAST,
            };
            (built, Reader::Cells(readout))
        };
        self.reached.extend(threshold.map(|_| (slot, built.output)));
        self.record(slot, shape, built.rows, reader);
        Ok(())
    }

    fn fingerprinted(
        &mut self,
        slot: usize,
        guard: ValueId,
        key: &[ValueId],
        shape: &Shape,
        action: &Action,
    ) -> (Built, Reader) {
        let (place, always) =
            (self.place(slot, Purpose::Prints, guard, key), self.builder.boolean(true));
        let (built, claimed) = fingerprint::build(&mut self.builder, place, shape, always, action);
        let is_signed = self.analysis.slots[slot].role == Role::SignedSum;
        (built, Reader::Fingerprint { prints: claimed.prints, is_signed })
    }
}
