//! The language from outside: what it accepts, what it says of the rest, and its limits.

mod errors;
mod limits;
mod programs;
