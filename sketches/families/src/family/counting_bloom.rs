//! The counting Bloom filter: a Bloom filter whose cells count the packets that set them.
//!
//! It passes the same keys as a Bloom filter with as many cells. Windows clear the whole filter,
//! so no key is ever taken out, and it is here for comparisons with systems that use it.

use flowgauge_pipeline::{Action, BinaryOp, Builder, Comparison, Term};

use super::{Built, Place};
use crate::Shape;

/// Its output is whether the key is new.
pub(crate) fn build(builder: &mut Builder, place: Place<'_>, shape: &Shape) -> Built {
    let count = Action::fold(BinaryOp::SaturatingAdd, Term::Const(1))
        .flagging(Term::OLD.compare(Comparison::Eq, Term::Const(0)));
    let (rows, were_clear) = place.rows(builder, shape, shape.bits as u8, &count);
    Built { rows, output: builder.any(&were_clear) }
}
