//! Sketches, and the lowering of queries to them.
//!
//! [`Analysis`] finds the sketches that a program needs and the guards that nominate keys. A
//! [`Design`] gives each a family and sizes, from [`size`] or from a search. [`lower`] turns the
//! two into a [`Plan`]: the switch's program, and how to read its registers.
//!
//! Internal to flowgauge: the stable interface is the command line and its file formats.

mod analysis;
mod design;
mod encoding;
mod explain;
mod family;
mod lower;
mod plan;
mod profile;
mod sizing;

pub use analysis::{Analysis, KeyTable, Part, Role, Slot};
pub use design::{Design, KeyLog, Shape};
pub use explain::explain;
pub use lower::lower;
pub use plan::{Decoder, Plan, Sketch};
pub use profile::Profile;
pub use sizing::{Limits, size};
