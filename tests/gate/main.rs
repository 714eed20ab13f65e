//! `flowgauge load check`, `init` and `audit`, run as a user runs them.
#![cfg(feature = "load")]

mod audit;
mod bad_input;
mod base;
mod browser;
mod cases;
mod docs;
mod failures;
mod plans;
mod properties;
mod reports;
mod rig;
