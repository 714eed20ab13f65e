//! Routers, their IGP settings, and the routes that they hold without any protocol.

use std::hash::{Hash, Hasher};
use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::{Bgp, LinkId, PbrRule, Position, RouteMapId, RouterId, SrPolicy, VrfId};

/// One of our routers, or an external peer.
#[derive(Debug, Default, Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Router {
    pub name: String,
    /// A peer runs no IGP and passes no routes on. Traffic that is sent to it is delivered.
    pub external: bool,
    /// Breaks ties in BGP, lowest first. Routers without one come last, in the order of their names.
    pub router_id: Option<Ipv4Addr>,
    /// The addresses by which flow exporters and BGP neighbours know it. They make no routes.
    pub addresses: Vec<IpAddr>,
    pub location: Option<Location>,
    pub tags: Vec<String>,
    pub srlgs: Vec<String>,
    pub shut_down: bool,
    pub igp: Igp,
    pub bgp: Option<Bgp>,
    pub distances: Distances,
    pub connected: Vec<Connected>,
    pub statics: Vec<StaticRoute>,
    pub sr_policies: Vec<SrPolicy>,
    /// The first rule that matches applies.
    pub pbr: Vec<PbrRule>,
    pub position: Position,
}

impl Router {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// A place on the map: longitude and latitude, or any other coordinates with `y` pointing up.
#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub x: f64,
    pub y: f64,
}

impl Hash for Location {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // Adding zero turns -0 into 0, which it equals.
        [self.x, self.y].map(|value| (value + 0.0).to_bits()).hash(hasher);
    }
}

/// A router's IS-IS or OSPF settings. OSPF areas belong to links.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Igp {
    pub level: Level,
    /// The IS-IS area. Level 1 adjacencies form only inside one.
    pub area: String,
    /// IS-IS carries no transit traffic through this router; OSPF does so only as a last resort.
    pub overload: bool,
    /// The most next hops that a route keeps, in the order of their links' ids.
    pub max_paths: Option<u32>,
    /// Whether it joins IS-IS levels as FRR does, not as the standard says: it keeps level 1 prefixes out of
    /// level 2, and draws level 1's default traffic even while it is overloaded.
    pub is_frr: bool,
    pub redistribute: Vec<IgpRedistribution>,
}

/// IS-IS levels. The default makes a flat level 2 network, and restricts no link.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Level {
    /// Level 2 on a router; both levels on a link.
    #[default]
    Unset,
    One,
    Two,
    Both,
}

/// A kind of route that a protocol can take over.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RouteSource {
    #[default]
    Connected,
    Static,
    /// Into BGP only.
    Igp,
    /// Into the IGP only: the default routes, whether or not the router has one.
    Default,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IgpRedistribution {
    pub source: RouteSource,
    pub metric: u32,
    /// OSPF's external type 2: the metric is compared first, and the path's cost only breaks ties.
    pub type_2: bool,
    /// Filters the routes, and may set the metric with `Set::Med`.
    pub route_map: Option<RouteMapId>,
    pub position: Position,
}

/// Administrative distances; the lowest wins among routes to one prefix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Distances {
    /// By default 110 for OSPF and 115 for IS-IS.
    pub igp: Option<u8>,
    pub ebgp: u8,
    pub ibgp: u8,
}

impl Default for Distances {
    fn default() -> Self {
        Self { igp: None, ebgp: 20, ibgp: 200 }
    }
}

/// A prefix whose traffic is delivered at this router.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Connected {
    pub prefix: IpNet,
    pub vrf: VrfId,
    /// Whether the IGP advertises it. Only the global table has an IGP.
    pub in_igp: bool,
    /// Added to the cost of reaching the router.
    pub metric: u32,
    /// Its OSPF area: by default the lowest that the router has a link in.
    pub area: Option<u32>,
    /// The link whose subnet this is, and with which it goes down.
    pub link: Option<LinkId>,
    pub position: Position,
}

impl Connected {
    /// A prefix in the global table that the IGP advertises.
    pub fn new(prefix: IpNet) -> Self {
        Self { prefix, ..Self::default() }
    }
}

impl Default for Connected {
    fn default() -> Self {
        Self {
            prefix: IpNet::default(),
            vrf: VrfId::GLOBAL,
            in_igp: true,
            metric: 0,
            area: None,
            link: None,
            position: Position::default(),
        }
    }
}

/// Static routes to one prefix with the same distance share its traffic equally.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StaticRoute {
    pub prefix: IpNet,
    pub vrf: VrfId,
    pub target: StaticTarget,
    pub distance: u8,
    pub position: Position,
}

impl StaticRoute {
    pub fn new(prefix: IpNet, target: StaticTarget) -> Self {
        Self { prefix, target, ..Self::default() }
    }
}

impl Default for StaticRoute {
    fn default() -> Self {
        Self {
            prefix: IpNet::default(),
            vrf: VrfId::GLOBAL,
            target: StaticTarget::Discard,
            distance: 1,
            position: Position::default(),
        }
    }
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StaticTarget {
    #[default]
    Discard,
    /// Out of one of the router's links, while that is up.
    Link(LinkId),
    /// Toward a router's loopback, while the IGP reaches it.
    Router(RouterId),
    /// Looked up again in another table of this router.
    Vrf(VrfId),
    /// Out of the modelled network, on an interface that is not one of its links.
    Deliver,
}
