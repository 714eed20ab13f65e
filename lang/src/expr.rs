//! Typed expressions, over a packet or over a table's row.

use std::hash::{Hash, Hasher};

use flowgauge_packets::Field;

use crate::{NodeId, Span, Type, Value};

/// An expression with constants folded and every `map` substituted. Equality ignores the span.
///
/// Arithmetic is exact: `ty` is wide enough for the result, and only at 64 bits does it saturate.
/// Operands may differ in width and sign. Over packets every expression has a value, because the
/// checker writes each test of presence out as [`ExprKind::Has`].
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    Const(Value),
    /// A packet's field. Where the packet lacks it, any value will do: a `Has` hides the result.
    Field(Field),
    /// Whether the packet has the field.
    Has(Field),
    /// Inside a [`Function`](crate::Function): this state's value before the packet.
    State(usize),
    /// One of the outputs of an [`Op::Emit`](crate::Op::Emit) that the packet came through.
    Emitted(NodeId, usize),
    /// In a table operator: this column of its input.
    Column(usize),
    Not(Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// The condition, the value where it holds, and the value elsewhere.
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// The operand's low bits in two's complement, read as this expression's type.
    Wrap(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// A fraction, and null where the divisor is 0. Only tables have it.
    Div,
    /// Division by a positive constant, rounded down. A power of two becomes `Shr`.
    Quotient,
    /// What `Quotient` leaves. A power of two becomes `BitAnd`.
    Rem,
    /// Also cuts an address to a prefix.
    BitAnd,
    BitOr,
    BitXor,
    /// By a constant, as is `Shr`.
    Shl,
    Shr,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// The result as a value of type `ty`. With a null operand it is null, or a false comparison.
    pub fn apply(self, left: Value, right: Value, ty: Type) -> Value {
        match (left, right) {
            _ if self == Self::And => (left.is_true() && right.is_true()).into(),
            _ if self == Self::Or => (left.is_true() || right.is_true()).into(),
            (Value::Int(a), Value::Int(b)) if ty != Type::Ratio => {
                let (least, greatest) = ty.range();
                Value::Int(self.on_whole(a, b).clamp(least, greatest))
            }
            (Value::Address(a), Value::Address(b)) => match self {
                Self::BitAnd => Value::Address(a & b),
                Self::Min => Value::Address(a.min(b)),
                Self::Max => Value::Address(a.max(b)),
                _ => self.compare(a, b).into(),
            },
            _ => match (left.as_f64(), right.as_f64()) {
                (Some(a), Some(b)) => self.on_fractions(a, b),
                _ if self.is_comparison() => false.into(),
                _ => Value::Null,
            },
        }
    }

    /// The result on whole numbers of up to 64 bits, before it saturates at its type's range.
    #[inline]
    pub fn on_whole(self, a: i128, b: i128) -> i128 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a.saturating_mul(b),
            Self::Div | Self::Quotient => a.checked_div_euclid(b).unwrap_or(0),
            Self::Rem => a.checked_rem_euclid(b).unwrap_or(0),
            Self::BitAnd | Self::And => a & b,
            Self::BitOr | Self::Or => a | b,
            Self::BitXor => a ^ b,
            Self::Shl => a.saturating_mul(1 << b.clamp(0, 64)),
            Self::Shr => a >> b.clamp(0, 64),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            _ => self.compare(a, b).into(),
        }
    }

    fn on_fractions(self, a: f64, b: f64) -> Value {
        let result = match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            _ => return self.compare(a, b).into(),
        };
        // Adding zero turns -0 into 0, so that equal fractions have equal bits.
        if result.is_finite() { Value::Ratio(result + 0.0) } else { Value::Null }
    }

    #[inline]
    fn compare<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Lt => a < b,
            Self::Le => a <= b,
            Self::Gt => a > b,
            Self::Ge => a >= b,
            _ => false,
        }
    }
}

impl Expr {
    pub fn as_const(&self) -> Option<Value> {
        match self.kind {
            ExprKind::Const(value) => Some(value),
            _ => None,
        }
    }

    pub fn operands(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Not(operand) | ExprKind::Wrap(operand) => vec![operand],
            ExprKind::Binary(_, left, right) => vec![left, right],
            ExprKind::If(condition, then, otherwise) => vec![condition, then, otherwise],
            _ => Vec::new(),
        }
    }

    /// Visits this expression and all inside it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        for operand in self.operands() {
            operand.walk(visit);
        }
    }

    /// The conditions that `&&` joins.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Binary(BinaryOp::And, left, right) => {
                [left.conjuncts(), right.conjuncts()].concat()
            }
            _ => vec![self],
        }
    }

    /// The value of a table's expression on one row.
    pub fn on_row(&self, row: &[Value]) -> Value {
        match &self.kind {
            ExprKind::Const(value) => *value,
            ExprKind::Column(index) => row[*index],
            ExprKind::Not(operand) => (!operand.on_row(row).is_true()).into(),
            ExprKind::Binary(op, left, right) => {
                op.apply(left.on_row(row), right.on_row(row), self.ty)
            }
            ExprKind::If(condition, then, otherwise) => {
                let chosen = if condition.on_row(row).is_true() { then } else { otherwise };
                match chosen.on_row(row) {
                    Value::Int(whole) if self.ty == Type::Ratio => Value::Ratio(whole as f64),
                    value => value,
                }
            }
            ExprKind::Wrap(operand) => match operand.on_row(row) {
                Value::Null => Value::Null,
                value => Value::from_bits(self.ty, value.to_bits()),
            },
            ExprKind::Field(_) | ExprKind::Has(_) | ExprKind::State(_) | ExprKind::Emitted(..) => {
                Value::Null
            }
        }
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty && self.kind == other.kind
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}
