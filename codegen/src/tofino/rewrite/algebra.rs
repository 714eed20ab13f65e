//! Brings the terms of a register action toward the forms that a stateful ALU computes.
//!
//! The ALU compares the old cell, never the new one, and then applies one operator. So choices
//! move outward, chains of one operator gather their other operands, and a comparison is solved for
//! the cell. What cannot be brought into such a form is left as it is.

use crate::tofino::terms::{and, known, not, or, select, truth};
use flowgauge_pipeline::BinaryOp::{
    self, Add, And, Max, Min, Or, SaturatingAdd, SaturatingSub, SignedSaturatingAdd,
    SignedSaturatingSub, Sub, Xor,
};
use flowgauge_pipeline::Comparison::{self, Eq, Ge, Gt, Le, Lt, SignedGe, SignedGt};
use flowgauge_pipeline::{Term, Test, mask, signed};

/// Moving choices outward multiplies them. No action that an ALU can run needs more moves.
const MAX_MOVES: u32 = 500;

pub(super) struct Algebra {
    width: u8,
    moves: u32,
}

impl Algebra {
    pub fn new(width: u8) -> Self {
        Self { width, moves: 0 }
    }

    pub fn term(&mut self, term: &Term) -> Term {
        match term {
            Term::Binary(op, left, right) => {
                let (left, right) = (self.term(left), self.term(right));
                self.binary(*op, left, right)
            }
            Term::Select(test, then, otherwise) => {
                select(self.test(test), self.term(then), self.term(otherwise))
            }
            leaf => leaf.clone(),
        }
    }

    pub fn test(&mut self, test: &Test) -> Test {
        match test {
            Test::Compare(comparison, left, right) => {
                let (left, right) = (self.term(left), self.term(right));
                self.compare(*comparison, left, right)
            }
            Test::Input(_) => test.clone(),
            Test::Not(test) => not(self.test(test)),
            Test::And(left, right) => and(self.test(left), self.test(right)),
            Test::Or(left, right) => or(self.test(left), self.test(right)),
        }
    }

    /// Whether `term` is a choice that must be made before the ALU's one operation.
    fn moves_out(&mut self, term: &Term) -> bool {
        let is_choice = matches!(term, Term::Select(..)) && term.reads_cell();
        self.moves += u32::from(is_choice);
        is_choice && self.moves < MAX_MOVES
    }

    fn binary(&mut self, op: BinaryOp, left: Term, right: Term) -> Term {
        let (left_moves, right_moves) = (self.moves_out(&left), self.moves_out(&right));
        match (op, left, right) {
            (_, Term::Const(a), Term::Const(b)) => Term::Const(op.apply(a, b, self.width)),
            (_, Term::Select(test, a, b), right) if left_moves => {
                select(*test, self.binary(op, *a, right.clone()), self.binary(op, *b, right))
            }
            (_, left, Term::Select(test, a, b)) if right_moves => {
                select(*test, self.binary(op, left.clone(), *a), self.binary(op, left, *b))
            }
            (_, left, right) if op.is_commutative() && rank(&left) < rank(&right) => {
                self.binary(op, right, left)
            }
            (Add | Sub | SaturatingAdd | SaturatingSub | Or | Xor | Max, left, Term::Const(0))
            | (SignedSaturatingAdd | SignedSaturatingSub, left, Term::Const(0)) => left,
            (And, left, Term::Const(ones)) if ones == mask(self.width) => left,
            (And | Or | Min | Max, left, right) if left == right => left,
            (Sub | Xor | SaturatingSub, left, right) if left == right => Term::Const(0),
            (_, Term::Binary(inner, a, b), c) if !c.reads_cell() => {
                self.chain(*a, inner, *b, op, c)
            }
            (_, left, right) => left.binary(op, right),
        }
    }

    /// `(a inner b) outer c`, with the operands that come from the packet gathered into one.
    fn chain(&mut self, a: Term, inner: BinaryOp, b: Term, outer: BinaryOp, c: Term) -> Term {
        let gathering = match (inner, outer) {
            (Sub, Add | Sub) if b.reads_cell() && !a.reads_cell() => {
                return self.binary(outer, a, c).binary(Sub, b);
            }
            _ if b.reads_cell() || !a.reads_cell() => None,
            (Add, Add) | (Sub, Sub) => Some(Add),
            (Add, Sub) | (Sub, Add) => Some(Sub),
            (SaturatingSub, SaturatingSub) => Some(SaturatingAdd),
            (SaturatingAdd | And | Or | Xor | Min | Max, _) if inner == outer => Some(inner),
            _ => None,
        };
        match gathering {
            Some(op) => {
                let gathered = self.binary(op, b, c);
                self.binary(inner, a, gathered)
            }
            // The ALU can compare first, and then apply the one operator to whichever wins.
            None if matches!(inner, Min | Max) && a.reads_cell() => {
                let is_a = self.compare(if inner == Max { Ge } else { Le }, a.clone(), b.clone());
                select(is_a, self.binary(outer, a, c.clone()), self.binary(outer, b, c))
            }
            // `min(a + b, c)` is `a + b` while that is below `c`.
            None if matches!(outer, Min | Max) && a.reads_cell() && matches!(b, Term::Const(_)) => {
                let value = a.binary(inner, b);
                let reaches = self.compare(Ge, value.clone(), c.clone());
                if outer == Max { select(reaches, value, c) } else { select(reaches, c, value) }
            }
            None => a.binary(inner, b).binary(outer, c),
        }
    }

    /// Leaves only `==`, `>=` and `>`, so that a comparison and its opposite count as one.
    fn compare(&mut self, comparison: Comparison, left: Term, right: Term) -> Test {
        let (left_moves, right_moves) = (self.moves_out(&left), self.moves_out(&right));
        let least = if comparison.is_signed() { 1 << (self.width - 1) } else { 0 };
        match (comparison, left, right) {
            (_, Term::Const(a), Term::Const(b)) => truth(comparison.holds(a, b, self.width)),
            (_, left, right) if left == right => truth(comparison.holds(0, 0, self.width)),
            (_, Term::Select(test, a, b), right) if left_moves => {
                let then = and(*test.clone(), self.compare(comparison, *a, right.clone()));
                or(then, and(not(*test), self.compare(comparison, *b, right)))
            }
            (_, left, right) if right_moves || rank(&left) < rank(&right) && !left_moves => {
                self.compare(comparison.mirrored(), right, left)
            }
            (Gt | SignedGt, left, Term::Const(bound)) => {
                let next = bound.wrapping_add(1) & mask(self.width);
                let at_least = if comparison == Gt { Ge } else { SignedGe };
                and(truth(next != least), self.compare(at_least, left, Term::Const(next)))
            }
            (Ge | SignedGe, _, Term::Const(bound)) if bound == least => truth(true),
            (Ge, cell @ Term::Old(_), Term::Const(1)) => not(cell.compare(Eq, Term::Const(0))),
            (Eq | Ge | Gt | SignedGe | SignedGt, left, right) => {
                let solved = match &left {
                    Term::Binary(op, a, b) if left.reads_cell() => {
                        self.solve(comparison, (a, *op, b), &right)
                    }
                    _ => None,
                };
                solved.unwrap_or_else(|| left.compare(comparison, right))
            }
            (_, left, right) => not(self.compare(comparison.negated(), left, right)),
        }
    }

    /// Solves `a op b comparison bound` for whichever of `a` and `b` reads the cell.
    fn solve(
        &mut self,
        comparison: Comparison,
        (a, op, b): (&Term, BinaryOp, &Term),
        bound: &Term,
    ) -> Option<Test> {
        let (a, b, bound) = (a.clone(), b.clone(), bound.clone());
        if let Min | Max = op {
            return Some(self.solve_extreme(comparison, op == Max, a, b, bound));
        }
        if bound.reads_cell() || a.reads_cell() && b.reads_cell() {
            return None;
        }
        let top = mask(self.width);
        Some(match (comparison, op, &b, &bound) {
            (Eq, Sub, ..) if b.reads_cell() => {
                let rest = self.binary(Sub, a, bound);
                self.compare(Eq, b, rest)
            }
            (Eq, Add | Sub | Xor, ..) => {
                let inverse = if op == Xor {
                    Xor
                } else if op == Add {
                    Sub
                } else {
                    Add
                };
                let rest = self.binary(inverse, bound, b);
                self.compare(Eq, a, rest)
            }
            (Eq, SaturatingAdd, _, Term::Const(number)) if *number == top => {
                self.compare(Ge, a.binary(op, b), bound)
            }
            (Eq, SaturatingAdd, &Term::Const(step), &Term::Const(number)) => {
                let before = Term::Const(number.saturating_sub(step));
                and(truth(number >= step), self.compare(Eq, a, before))
            }
            (Eq, SaturatingSub, _, Term::Const(0)) => self.compare(Le, a, b),
            (Ge, Xor, Term::Const(ones), _) if *ones == top => {
                let inverted = self.binary(Xor, bound, b);
                self.compare(Le, a, inverted)
            }
            (Ge, Add | Sub, ..) => self.outside_arc(a, op, b, bound),
            // The ALU compares a sum of the cell and one input without overflow.
            (Ge, SaturatingAdd, _, Term::Const(_)) if !matches!(b, Term::Const(_)) => return None,
            (Ge, SaturatingAdd, ..) => {
                let before = self.binary(SaturatingSub, bound, b);
                self.compare(Ge, a, before)
            }
            (Ge, SaturatingSub, &Term::Const(step), &Term::Const(number)) => {
                let before = number.checked_add(step).filter(|&before| before <= top);
                before.map_or(truth(false), |before| self.compare(Ge, a, Term::Const(before)))
            }
            (SignedGe, _, &Term::Const(step), &Term::Const(number)) if op.is_signed() => {
                let [step, number] = [step, number].map(|it| i128::from(signed(it, self.width)));
                let before = if op == SignedSaturatingAdd { number - step } else { number + step };
                let greatest = i128::from(top >> 1);
                let clamped = Term::Const(before.clamp(-greatest - 1, greatest) as u64 & top);
                and(truth(before <= greatest), self.compare(SignedGe, a, clamped))
            }
            _ => return None,
        })
    }

    fn solve_extreme(
        &mut self,
        test: Comparison,
        is_max: bool,
        a: Term,
        b: Term,
        bound: Term,
    ) -> Test {
        let (of_a, of_b) =
            (self.compare(test, a.clone(), bound.clone()), self.compare(test, b.clone(), bound));
        match test {
            Ge | Gt if is_max => or(of_a, of_b),
            Ge | Gt => and(of_a, of_b),
            _ => {
                let is_a = self.compare(if is_max { Ge } else { Le }, a, b);
                or(and(is_a.clone(), of_a), and(not(is_a), of_b))
            }
        }
    }

    /// A wrapping sum or difference is below `bound` while the cell lies on one arc of the numbers.
    fn outside_arc(&mut self, a: Term, op: BinaryOp, b: Term, bound: Term) -> Test {
        let (cell, [before, after], start, end) = if b.reads_cell() {
            (b, [Le, Gt], self.binary(Sub, a.clone(), bound), a)
        } else {
            let start = if op == Add { self.binary(Sub, Term::Const(0), b) } else { b };
            (a, [Lt, Ge], start.clone(), self.binary(Add, start, bound))
        };
        let wraps = self.compare(Gt, start.clone(), end.clone());
        let (before, after) =
            (self.compare(before, cell.clone(), start), self.compare(after, cell, end));
        match known(&wraps) {
            Some(true) => and(before, after),
            _ => or(and(before.clone(), after.clone()), and(not(wraps), or(before, after))),
        }
    }
}

/// Of two operands that may change places, the one of higher rank goes first.
fn rank(term: &Term) -> u8 {
    match term {
        Term::Const(_) => 0,
        _ if !term.reads_cell() => 1,
        Term::Old(_) | Term::New(_) => 2,
        _ => 3,
    }
}
