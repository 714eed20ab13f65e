//! Rows from a window's registers and keys, whichever switch they came from.
//!
//! Internal to flowgauge: the stable interface is the command line and its file formats.

mod collect;
mod health;
mod keys;
mod plan_file;
mod simulate;

pub use collect::{Collected, Collector, collect, estimate};
pub use health::Health;
pub use plan_file::{OpenError, PlanFile, Resources};
pub use simulate::simulate;
