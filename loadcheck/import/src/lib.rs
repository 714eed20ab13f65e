//! File formats read into the network model.
//!
//! Internal to flowgauge: the stable interface is the command line and its file formats.

mod any_case;
mod cache;
mod document;
mod error;
mod flows;
mod frr;
mod graph;
mod mrt;
mod names;
mod spec;
mod table;
pub mod yaml;

pub use cache::RouteCache;
pub use document::Document;
pub use error::{Error, Log, position, unknown};
pub use flows::{FlowSource, Flows, Part, Review, Tally};
pub use names::Names;
pub use spec::Overlay;
pub use table::{Row, Table};
