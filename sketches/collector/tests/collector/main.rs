//! The simulator and the collector, judged by the exact engine and by each family's theory.

mod harness;
mod health;
mod library;
mod manual;
mod plan_file;
mod random;
mod split;
mod theory;
