//! Prints a program as P4 for BMv2's v1model architecture, and says how to drive the result.

mod access;
mod control;
mod expr;
mod fields;
mod layout;
mod replay;
mod schedule;

use askama::Template;
use flowgauge_pipeline::Program;

use crate::p4::comment;
use control::Control;
use fields::Inputs;
pub use layout::{Array, KeyLog, Layout, StoredRegister, crc_mark};
pub use replay::{REPLAY_PORT, ReplayFramer};

#[derive(Template)]
#[template(path = "v1model/program.p4", escape = "none")]
struct Skeleton<'a> {
    queries: String,
    inputs: Inputs,
    layout: &'a Layout,
    control: Control,
    replay_port: u16,
}

/// The whole P4 program, for a `program` that is valid.
pub fn print(program: &Program) -> String {
    let mut queries: Vec<&str> = Vec::new();
    for origin in &program.origins {
        if !origin.query.is_empty() && !queries.contains(&origin.query.as_str()) {
            queries.push(&origin.query);
        }
    }
    let layout = Layout::of(program);
    let skeleton = Skeleton {
        queries: comment(&queries.join(", ")),
        inputs: Inputs::of(program),
        control: Control::print(program, &layout),
        layout: &layout,
        replay_port: REPLAY_PORT,
    };
    format!("{skeleton}\n")
}
