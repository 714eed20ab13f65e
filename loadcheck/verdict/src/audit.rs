//! How well computed loads agree with what interface counters measured.

use schemars::JsonSchema;
use serde::Serialize;

/// The result of `flowgauge load audit`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Audit {
    pub format_version: u32,
    /// The mean of the links' `agreement`, weighted by their measured load.
    pub agreement: f64,
    /// The sum of computed loads over the sum of measured loads.
    pub computed_over_measured: f64,
    /// Directions that carry computed load but have no counter, and so are left out.
    pub unmeasured_links: usize,
    /// Each direction that has a counter, those with the largest difference first.
    pub links: Vec<AuditedLink>,
    /// Why the computed loads may be too low.
    pub doubts: Vec<String>,
}

/// One direction's mean load over the times that both the counters and the flows cover.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AuditedLink {
    pub id: String,
    pub from: String,
    pub to: String,
    pub measured_bps: f64,
    pub computed_bps: f64,
    /// The smaller of the two over the larger; 1 if both are 0.
    pub agreement: f64,
}
