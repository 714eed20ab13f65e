//! Forwarding from the IGP, BGP and policy. This crate is internal to flowgauge.
//!
//! [`Destinations`] groups the prefixes that are announced and treated alike, from configuration alone.
//! [`Routes`] holds the IGP of one network under one outage. A [`Table`] routes one destination on demand, and
//! its [`Footprint`] records what that depended on, so that [`Changes`] can tell whether to do it again.

mod bgp;
mod changes;
mod config;
mod destinations;
mod explain;
mod igp;
mod rib;
mod route_map;
mod routes;
mod steering;
mod table;

pub use changes::{Changes, Footprint};
pub use destinations::{DestinationId, Destinations};
pub use explain::{
    BgpPath, Cited, Decision, Hop, InstalledRoute, Listing, NextHop, Outcome, Path, Protocol,
    Trace, Way, trace,
};
pub use igp::Igp;
pub use routes::Routes;
pub use table::{Branch, End, Leg, State, Table};
