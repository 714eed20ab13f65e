//! Links, their two interfaces, and bundles.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::{Level, Position, RouterId, VrfId};

/// A point-to-point link between two different routers. A peer's port is one too.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Link {
    /// Unique, shared by both directions, and the same after unrelated edits.
    pub id: String,
    pub ends: [LinkEnd; 2],
    pub igp: LinkIgp,
    /// The OSPF area; 0 is the backbone.
    pub area: u32,
    /// The IS-IS levels allowed here; an adjacency needs both routers to run the level as well.
    pub level: Level,
    pub tags: Vec<String>,
    /// The shared-risk groups that take the whole link down.
    pub srlgs: Vec<String>,
    pub bundle: Option<Bundle>,
    pub shut_down: bool,
    pub position: Position,
}

impl Link {
    /// A link with the same metric and capacity in both directions.
    pub fn new(
        id: impl Into<String>,
        a: RouterId,
        b: RouterId,
        metric: u32,
        capacity_bps: u64,
    ) -> Self {
        let end = |router| LinkEnd { router, metric, capacity_bps, ..LinkEnd::default() };
        Self { id: id.into(), ends: [end(a), end(b)], ..Self::default() }
    }
}

/// One router's interface on a link, and the direction in which that router sends.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LinkEnd {
    pub router: RouterId,
    /// The IGP cost of sending from here. Routing counts 0 as 1.
    pub metric: u32,
    /// What this end can send, with every member of a bundle up.
    pub capacity_bps: u64,
    pub interface: Option<String>,
    pub if_index: Option<u32>,
    /// Breaks the last tie between BGP routes.
    pub address: Option<IpAddr>,
    /// The table in which traffic that arrives here is looked up.
    pub vrf: VrfId,
}

impl Default for LinkEnd {
    fn default() -> Self {
        Self {
            router: RouterId::default(),
            metric: 1,
            capacity_bps: 0,
            interface: None,
            if_index: None,
            address: None,
            vrf: VrfId::GLOBAL,
        }
    }
}

/// A link's part in the IGP.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LinkIgp {
    /// Forms an adjacency. A link to an external peer, to another AS or into a VRF is passive at most.
    #[default]
    Active,
    /// No adjacency, but a BGP next hop on this link can be reached through the IGP.
    Passive,
    Off,
}

/// Members of equal capacity that act as one link. A lost member takes its share of the capacity with it.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bundle {
    pub members: Vec<Member>,
    /// With fewer members up than this, or with none, the link is down.
    pub min_members: u32,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    /// Unique in its bundle.
    pub name: String,
    pub srlgs: Vec<String>,
    pub shut_down: bool,
}
