//! Rates, sizes, durations, shares and times as people write them.
//!
//! Each type parses with `FromStr` (so clap takes it), prints in a form that parses again, and
//! deserialises from a string or a bare number.
//!
//! Internal to flowgauge: the stable interface is the command line and its file formats.

mod number;
mod quantity;
mod text;
mod time;

pub use number::{Decimal, parse_number};
pub use quantity::{ByteSize, Rate, Share};
pub use time::{Period, Time};

/// Why a text is not the value that was expected. The message quotes the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` {problem}")]
pub struct Error {
    text: String,
    problem: String,
}

impl Error {
    fn new(text: &str, problem: impl Into<String>) -> Self {
        const QUOTED_CHARS: usize = 60;
        Self { text: text.trim().chars().take(QUOTED_CHARS).collect(), problem: problem.into() }
    }
}
