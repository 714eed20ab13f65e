//! Bounds on a table's expressions, from bounds on its columns.

use flowgauge_lang::{BinaryOp, Expr, ExprKind, Type, Value};

/// The numbers that a value may be, and whether it may be null. Truth values are 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Interval {
    pub low: f64,
    pub high: f64,
    nullable: bool,
}

/// Past any value, yet small enough that a product of two bounds is finite.
const FAR: f64 = 1e150;

impl Interval {
    pub fn new(low: f64, high: f64) -> Self {
        Self { low: low.clamp(-FAR, FAR), high: high.clamp(-FAR, FAR), nullable: false }
    }

    pub fn of_type(ty: Type) -> Self {
        if ty.is_whole() || ty == Type::Bool {
            Self::new(ty.range().0 as f64, ty.range().1 as f64)
        } else {
            Self::new(-FAR, FAR)
        }
    }

    pub fn or_null(self) -> Self {
        Self { nullable: true, ..self }
    }

    /// Widened to hold `value`.
    pub fn or(self, value: Value) -> Self {
        value.as_f64().map_or(self.or_null(), |number| self.hull(Self::new(number, number)))
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn may_be_true(self) -> bool {
        self.high >= 1.0
    }

    fn may_be_false(self) -> bool {
        self.low < 1.0 || self.nullable
    }

    fn truth(may_be_false: bool, may_be_true: bool) -> Self {
        Self::new(f64::from(!may_be_false), f64::from(may_be_true))
    }

    fn hull(self, other: Self) -> Self {
        let nullable = self.nullable || other.nullable;
        Self { low: self.low.min(other.low), high: self.high.max(other.high), nullable }
    }

    /// For an operator that is monotone in each operand.
    fn corners(self, other: Self, apply: impl Fn(f64, f64) -> f64) -> Self {
        let at = |a, b| Self::new(apply(a, b), apply(a, b));
        let edge = |a| at(a, other.low).hull(at(a, other.high));
        Self { nullable: self.nullable || other.nullable, ..edge(self.low).hull(edge(self.high)) }
    }
}

pub(super) fn bounds(expr: &Expr, row: &[Interval]) -> Interval {
    let anything = Interval::of_type(expr.ty).or_null();
    match &expr.kind {
        ExprKind::Const(value) => value.as_f64().map_or(anything, |n| Interval::new(n, n)),
        ExprKind::Column(index) => row[*index],
        ExprKind::Not(operand) => {
            let operand = bounds(operand, row);
            Interval::truth(operand.may_be_true(), operand.may_be_false())
        }
        ExprKind::If(condition, then, otherwise) => match bounds(condition, row) {
            condition if !condition.may_be_true() => bounds(otherwise, row),
            condition if !condition.may_be_false() => bounds(then, row),
            _ => bounds(then, row).hull(bounds(otherwise, row)),
        },
        ExprKind::Binary(op, left, right) => {
            binary(*op, bounds(left, row), bounds(right, row), right.ty).unwrap_or(anything)
        }
        _ => anything,
    }
}

fn binary(op: BinaryOp, a: Interval, b: Interval, right_type: Type) -> Option<Interval> {
    let nullable = a.nullable || b.nullable;
    let compared = |may_fail: bool, may_hold| Interval::truth(may_fail || nullable, may_hold);
    let overlap = a.low <= b.high && b.low <= a.high;
    let differ = a.low != b.high || a.high != b.low;
    Some(match op {
        BinaryOp::Add => a.corners(b, |a, b| a + b),
        BinaryOp::Sub => a.corners(b, |a, b| a - b),
        BinaryOp::Mul => a.corners(b, |a, b| a * b),
        BinaryOp::Min => a.corners(b, f64::min),
        BinaryOp::Max => a.corners(b, f64::max),
        BinaryOp::Shl if b.low == b.high => a.corners(b, |a, b| a * b.exp2()),
        BinaryOp::Shr if b.low == b.high => a.corners(b, |a, b| (a / b.exp2()).floor()),
        BinaryOp::Quotient if b.low > 0.0 => a.corners(b, |a, b| (a / b).floor()),
        BinaryOp::Div if b.low > 0.0 => a.corners(b, |a, b| a / b),
        BinaryOp::Div if b.low == 0.0 && right_type.is_whole() => {
            a.corners(Interval::new(1.0, b.high.max(1.0)).or_null(), |a, b| a / b)
        }
        BinaryOp::Eq => compared(differ, overlap),
        BinaryOp::Ne => compared(overlap, differ),
        BinaryOp::Lt => compared(a.high >= b.low, a.low < b.high),
        BinaryOp::Le => compared(a.high > b.low, a.low <= b.high),
        BinaryOp::Gt => compared(a.low <= b.high, a.high > b.low),
        BinaryOp::Ge => compared(a.low < b.high, a.high >= b.low),
        BinaryOp::And => Interval::truth(
            a.may_be_false() || b.may_be_false(),
            a.may_be_true() && b.may_be_true(),
        ),
        BinaryOp::Or => Interval::truth(
            a.may_be_false() && b.may_be_false(),
            a.may_be_true() || b.may_be_true(),
        ),
        _ => return None,
    })
}

/// Narrows `row` to where `condition` holds, as far as its comparisons with constants tell.
pub(super) fn assume(condition: &Expr, row: &mut [Interval]) {
    for (column, op, constant) in condition.conjuncts().into_iter().filter_map(against_constant) {
        let known = &mut row[column];
        if matches!(op, BinaryOp::Gt | BinaryOp::Ge | BinaryOp::Eq) {
            known.low = known.low.max(constant);
        }
        if matches!(op, BinaryOp::Lt | BinaryOp::Le | BinaryOp::Eq) {
            known.high = known.high.min(constant);
        }
    }
}

/// A comparison as `column op constant`, whichever way round it was written.
pub(super) fn against_constant(expr: &Expr) -> Option<(usize, BinaryOp, f64)> {
    let ExprKind::Binary(op, left, right) = &expr.kind else { return None };
    let mirrored = match op {
        BinaryOp::Lt => BinaryOp::Gt,
        BinaryOp::Le => BinaryOp::Ge,
        BinaryOp::Gt => BinaryOp::Lt,
        BinaryOp::Ge => BinaryOp::Le,
        BinaryOp::Eq | BinaryOp::Ne => *op,
        _ => return None,
    };
    match (&left.kind, &right.kind) {
        (ExprKind::Column(column), ExprKind::Const(value)) => Some((*column, *op, value.as_f64()?)),
        (ExprKind::Const(value), ExprKind::Column(column)) => {
            Some((*column, mirrored, value.as_f64()?))
        }
        _ => None,
    }
}
