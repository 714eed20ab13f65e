//! BGP speakers, their sessions, and the attributes of a route.

use std::fmt;
use std::net::Ipv4Addr;
use std::str::FromStr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::{LinkId, Position, RouteMapId, RouteSource, RouterId, VrfId};

pub type Asn = u32;

/// A router's BGP process. An external peer needs only its `asn`.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bgp {
    pub asn: Asn,
    /// A reflector's cluster; by default it is a cluster of its own.
    pub cluster_id: Option<Ipv4Addr>,
    /// For routes that come without one; 100 by default.
    pub default_local_pref: Option<u32>,
    pub multipath: Multipath,
    /// Compares MEDs between neighbouring ASes too.
    pub always_compare_med: bool,
    /// A missing MED counts as the highest instead of as 0.
    pub missing_med_is_worst: bool,
    pub ignore_as_path_length: bool,
    /// Whether a reflector's export route maps may change the iBGP routes that it reflects.
    pub rewrites_reflected: bool,
    pub networks: Vec<BgpNetwork>,
    pub redistribute: Vec<BgpRedistribution>,
    pub aggregates: Vec<Aggregate>,
    pub position: Position,
}

impl Bgp {
    pub fn new(asn: Asn) -> Self {
        Self { asn, ..Self::default() }
    }
}

/// How many routes that tie up to the IGP cost share the traffic. The default is all of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Multipath {
    pub ebgp: u32,
    pub ibgp: u32,
    /// AS paths need only have the same length. Otherwise eBGP routes must come from the same AS, and iBGP
    /// routes have the same path.
    pub relax: bool,
}

impl Default for Multipath {
    fn default() -> Self {
        Self { ebgp: u32::MAX, ibgp: u32::MAX, relax: false }
    }
}

/// A prefix that the router originates.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BgpNetwork {
    pub prefix: IpNet,
    pub vrf: VrfId,
    /// Announces it only while the router has a connected, static or IGP route to exactly this prefix.
    pub needs_route: bool,
    pub route_map: Option<RouteMapId>,
    pub position: Position,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BgpRedistribution {
    pub source: RouteSource,
    pub vrf: VrfId,
    /// Only IPv6 routes if true, only IPv4 routes if false.
    pub ipv6: Option<bool>,
    pub route_map: Option<RouteMapId>,
    pub position: Position,
}

/// Announced, and installed as a discard route, while the router has a more specific BGP route.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Aggregate {
    pub prefix: IpNet,
    pub vrf: VrfId,
    /// Keeps the more specific routes from every neighbour.
    pub summary_only: bool,
    pub route_map: Option<RouteMapId>,
    pub position: Position,
}

/// A session between two routers that both have a `bgp`. It is eBGP if their ASes differ.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BgpSession {
    pub ends: [SessionEnd; 2],
    /// The link that it runs over, in the VRF of that link's ends. Without one it runs between loopbacks, is up
    /// while the IGP connects them, and carries every VRF. A session with an external peer needs a link.
    pub link: Option<LinkId>,
    /// Only IPv6 routes if true, only IPv4 routes if false.
    pub ipv6: Option<bool>,
    /// Keeps a session between loopbacks from carrying VRFs.
    pub global_only: bool,
    pub shut_down: bool,
    pub position: Position,
}

impl BgpSession {
    pub fn new(a: RouterId, b: RouterId, link: Option<LinkId>) -> Self {
        let end = |router| SessionEnd { router, ..SessionEnd::default() };
        Self { ends: [end(a), end(b)], link, ..Self::default() }
    }
}

/// What one router has configured for its neighbour at the other end.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SessionEnd {
    pub router: RouterId,
    /// Applied in order to routes that this router receives; each must permit the route.
    pub import: Vec<RouteMapId>,
    /// Applied in order to routes that this router sends.
    pub export: Vec<RouteMapId>,
    /// This router is a route reflector, and the other end is its client.
    pub reflects: bool,
    /// This router makes itself the next hop of the routes that it sends, other than reflected ones.
    pub next_hop_self: bool,
    /// Likewise for reflected routes.
    pub next_hop_self_reflected: bool,
    /// Sends every usable route instead of the best one only (add-path).
    pub add_path: bool,
    /// Sends a default route, whether or not it has one.
    pub default_originate: bool,
    /// How often this router's own AS may occur in a received path.
    pub allow_own_as: u8,
    /// The weight of received routes, which is compared before local preference.
    pub weight: u32,
}

/// The path attributes that a route is announced with.
#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Attributes {
    /// The nearest AS comes first.
    pub as_path: Vec<Asn>,
    pub origin: Origin,
    pub med: Option<u32>,
    /// Does not cross eBGP sessions, except that a peer's announcement arrives with the one given here.
    pub local_pref: Option<u32>,
    pub communities: Vec<Community>,
    /// Selects the SR policies of this colour.
    pub color: Option<u32>,
    /// The route's weight in a multipath (link bandwidth). Traffic splits equally unless every route has one.
    pub bandwidth: Option<u32>,
}

#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum Origin {
    #[default]
    Igp,
    Egp,
    Incomplete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Community {
    Standard(u16, u16),
    Large(u32, u32, u32),
}

impl Community {
    pub const GRACEFUL_SHUTDOWN: Self = Self::Standard(65535, 0);
    pub const BLACKHOLE: Self = Self::Standard(65535, 666);
    pub const NO_EXPORT: Self = Self::Standard(65535, 65281);
    pub const NO_ADVERTISE: Self = Self::Standard(65535, 65282);
    pub const LOCAL_AS: Self = Self::Standard(65535, 65283);

    const NAMED: [(&str, Self); 5] = [
        ("graceful-shutdown", Self::GRACEFUL_SHUTDOWN),
        ("blackhole", Self::BLACKHOLE),
        ("no-export", Self::NO_EXPORT),
        ("no-advertise", Self::NO_ADVERTISE),
        ("local-AS", Self::LOCAL_AS),
    ];
}

impl FromStr for Community {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(&(_, named)) =
            Self::NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(text))
        {
            return Ok(named);
        }
        let numbers: Option<Vec<u32>> = text.split(':').map(|part| part.parse().ok()).collect();
        match numbers.as_deref() {
            Some(&[high @ 0..=65535, low @ 0..=65535]) => {
                Ok(Self::Standard(high as u16, low as u16))
            }
            Some(&[global, first, second]) => Ok(Self::Large(global, first, second)),
            _ => Err(format!(
                "`{text}` is not a community such as 65000:100, 65000:1:2 or no-export"
            )),
        }
    }
}

impl fmt::Display for Community {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (Self::NAMED.iter().find(|(_, named)| named == self), self) {
            (Some((name, _)), _) => f.write_str(name),
            (None, Self::Standard(high, low)) => write!(f, "{high}:{low}"),
            (None, Self::Large(global, first, second)) => write!(f, "{global}:{first}:{second}"),
        }
    }
}
