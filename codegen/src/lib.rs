//! Target limits, stage placement and P4.
//!
//! Internal to flowgauge: the stable interface is the command line and its file formats.

mod p4;
mod target;
pub mod tofino;
pub mod v1model;

pub use target::{Compiled, Limits, Resources, Target, Unfit};
