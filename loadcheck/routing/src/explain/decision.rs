//! Routes and forwarding decisions in words. They hold names, not ids, so those of two networks compare.

use std::fmt;

use flowgauge_model::{Asn, DirectedLink, IgpProtocol, Network, Position, RouterId, VrfId};
use itertools::Itertools;
use serde::{Serialize, Serializer};

use crate::bgp::{Learned, Route, Rule, Speakers};
use crate::rib::{Entry, Rib, Source, Via};
use crate::routes::Routes;

/// A piece of configuration.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Cited {
    pub name: String,
    #[serde(rename = "source", serialize_with = "as_text")]
    pub position: Position,
}

/// Why a router forwarded traffic as it did.
#[derive(Debug, Default, Clone, PartialEq, Serialize)]
pub struct Decision {
    pub pbr: Option<Cited>,
    pub route: Option<InstalledRoute>,
    pub sr_policies: Vec<Cited>,
    /// What happened, where no route says it.
    pub note: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Connected,
    Static,
    Ospf,
    Isis,
    Ebgp,
    Ibgp,
    Aggregate,
    /// Announced at this router by the input.
    Injected,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct InstalledRoute {
    /// A prefix, or the name of a router.
    pub destination: String,
    /// `None` for the global table.
    pub vrf: Option<String>,
    pub protocol: Protocol,
    pub distance: u8,
    /// The IGP's cost to the prefix, or to the best BGP next hop.
    pub metric: Option<u32>,
    pub next_hops: Vec<NextHop>,
    pub bgp: Option<BgpPath>,
    /// What made it win.
    pub rule: &'static str,
    #[serde(rename = "source", serialize_with = "as_text")]
    pub position: Position,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct NextHop {
    /// A router's name, `local`, `discard` or `vrf NAME`.
    pub via: String,
    pub share: f64,
    /// The router's own links toward it, which share its traffic equally unless an SR policy applies.
    pub links: Vec<Way>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Way {
    pub id: String,
    pub interface: Option<String>,
    pub to: String,
}

/// The attributes of the best BGP route.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BgpPath {
    pub from: Option<String>,
    pub weight: u32,
    pub local_pref: u32,
    pub as_path: Vec<Asn>,
    pub med: Option<u32>,
    pub communities: Vec<String>,
    pub color: Option<u32>,
    /// Those that changed it on its way here, earliest first.
    pub route_maps: Vec<Cited>,
}

fn as_text<S: Serializer>(position: &Position, serializer: S) -> Result<S::Ok, S::Error> {
    position.is_known().then(|| position.to_string()).serialize(serializer)
}

impl Rule {
    fn words(self) -> &'static str {
        match self {
            Self::OnlyRoute => "only route",
            Self::Weight => "highest weight",
            Self::LocalPref => "highest local preference",
            Self::Local => "locally originated",
            Self::AsPath => "shortest AS path",
            Self::Origin => "lowest origin",
            Self::Med => "lowest MED",
            Self::Ebgp => "eBGP over iBGP",
            Self::IgpCost => "lowest IGP cost to the next hop",
            Self::RouterId => "lowest router ID",
            Self::ClusterList => "shortest cluster list",
            Self::NeighborAddress => "lowest neighbour address",
        }
    }
}

const SHORTEST_PATH: &str = "shortest path";

fn igp_protocol(network: &Network) -> Protocol {
    match network.settings.igp {
        IgpProtocol::Isis => Protocol::Isis,
        IgpProtocol::Ospf => Protocol::Ospf,
    }
}

impl InstalledRoute {
    pub(super) fn new(routes: &Routes, rib: &Rib, router: RouterId, entry: &Entry) -> Self {
        let (network, config) = (routes.network, &routes.network[router]);
        let total: f64 = entry.next_hops.iter().map(|&(_, weight)| f64::from(weight)).sum();
        let next_hop = |&(via, weight): &(Via, u32)| {
            NextHop::new(routes, router, via, f64::from(weight) / total)
        };
        let mut route = Self {
            destination: rib.prefix.to_string(),
            vrf: (rib.vrf != VrfId::GLOBAL).then(|| network.vrf_name(rib.vrf).to_owned()),
            protocol: igp_protocol(network),
            distance: entry.distance,
            metric: None,
            next_hops: entry.next_hops.iter().map(next_hop).collect(),
            bgp: None,
            rule: Rule::OnlyRoute.words(),
            position: Position::default(),
        };
        match entry.source {
            Source::Connected(at) => {
                (route.protocol, route.position) =
                    (Protocol::Connected, config.connected[at as usize].position.clone());
            }
            Source::Static(at) => {
                (route.protocol, route.position) =
                    (Protocol::Static, config.statics[at as usize].position.clone());
            }
            Source::Igp { cost } => (route.metric, route.rule) = (Some(cost), SHORTEST_PATH),
            Source::Bgp { best, rule } => {
                route.protocol = match best.learned {
                    Learned::Ebgp => Protocol::Ebgp,
                    Learned::Ibgp => Protocol::Ibgp,
                    Learned::Aggregate => Protocol::Aggregate,
                    Learned::Injected | Learned::Originated => Protocol::Injected,
                };
                route.metric = (best.exit.router != router).then_some(best.exit.cost);
                route.bgp = rib.bgp.as_ref().map(|speakers| BgpPath::new(routes, speakers, &best));
                let all_tie = rule == Rule::OnlyRoute && entry.next_hops.len() > 1;
                route.rule = if all_tie { "multipath" } else { rule.words() };
            }
        }
        if entry.contested {
            route.rule = "lowest administrative distance";
        }
        route
    }

    /// The IGP's route to another router.
    pub(super) fn to_router(routes: &Routes, router: RouterId, target: RouterId) -> Option<Self> {
        let hops: Vec<DirectedLink> = routes.igp.hops(router, target).map(|(out, _)| out).collect();
        let next_hop = |&out: &DirectedLink| {
            NextHop::new(routes, router, Via::Link(out), 1.0 / hops.len() as f64)
        };
        Some(Self {
            destination: routes.network[target].name.clone(),
            vrf: None,
            protocol: igp_protocol(routes.network),
            distance: routes.igp_distance(router),
            metric: Some(routes.igp.distance(router, target).filter(|_| router != target)?),
            next_hops: hops.iter().map(next_hop).collect(),
            bgp: None,
            rule: SHORTEST_PATH,
            position: Position::default(),
        })
    }
}

impl NextHop {
    fn new(routes: &Routes, router: RouterId, via: Via, share: f64) -> Self {
        let network = routes.network;
        let way = |out: DirectedLink| Way {
            id: network[out.link()].id.clone(),
            interface: network[out].interface.clone(),
            to: network[network.to(out)].name.clone(),
        };
        let (via, links) = match via {
            Via::Deliver => ("local".to_owned(), Vec::new()),
            Via::Discard => ("discard".to_owned(), Vec::new()),
            Via::Vrf(vrf) => (format!("vrf {}", network.vrf_name(vrf)), Vec::new()),
            Via::Link(out) => (network[network.to(out)].name.clone(), vec![way(out)]),
            Via::Router { router: exit, .. } => (
                network[exit].name.clone(),
                routes.igp.hops(router, exit).map(|(out, _)| way(out)).collect(),
            ),
        };
        Self { via, share, links }
    }
}

impl BgpPath {
    fn new(routes: &Routes, speakers: &Speakers, route: &Route) -> Self {
        let network = routes.network;
        let attributes = &speakers.versions[route.version].attributes;
        let neighbor =
            |at: u32| network[routes.config.sessions.peerings[at as usize].neighbor].name.clone();
        let clauses =
            speakers.versions.history(route.version).into_iter().map(|(map, clause)| Cited {
                name: network[map].name.clone(),
                position: network[map].clauses[clause as usize].position.clone(),
            });
        Self {
            from: route.peering.map(neighbor),
            weight: route.weight,
            local_pref: route.local_pref,
            as_path: attributes.as_path.clone(),
            med: attributes.med,
            communities: attributes.communities.iter().map(ToString::to_string).collect(),
            color: attributes.color,
            route_maps: clauses.collect(),
        }
    }
}

impl fmt::Display for Cited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if self.position.is_known() {
            write!(f, " ({})", self.position)?;
        }
        Ok(())
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Connected => "connected",
            Self::Static => "static",
            Self::Ospf => "OSPF",
            Self::Isis => "IS-IS",
            Self::Ebgp => "eBGP",
            Self::Ibgp => "iBGP",
            Self::Aggregate => "aggregate",
            Self::Injected => "injected",
        })
    }
}

impl fmt::Display for NextHop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.via)?;
        if !self.links.is_empty() {
            write!(f, " over {}", self.links.iter().map(|way| &way.id).join(" and "))?;
        }
        if self.share < 1.0 {
            write!(f, " ({}%)", (self.share * 1000.0).round() / 10.0)?;
        }
        Ok(())
    }
}

impl fmt::Display for BgpPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "local preference {}", self.local_pref)?;
        if !self.as_path.is_empty() {
            write!(f, ", AS path {}", self.as_path.iter().join(" "))?;
        }
        if let Some(med) = self.med.filter(|&med| med > 0) {
            write!(f, ", MED {med}")?;
        }
        if let Some(color) = self.color {
            write!(f, ", colour {color}")?;
        }
        if let Some(from) = &self.from {
            write!(f, ", from {from}")?;
        }
        self.route_maps.iter().try_for_each(|map| write!(f, ", set by route map {map}"))
    }
}

impl fmt::Display for InstalledRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} route to {}", self.protocol, self.destination)?;
        if let Some(vrf) = &self.vrf {
            write!(f, " in VRF {vrf}")?;
        }
        if self.position.is_known() {
            write!(f, " ({})", self.position)?;
        }
        match self.next_hops.as_slice() {
            [only] if only.links.is_empty() && only.via == "local" => {}
            [only] if only.links.is_empty() && only.via == "discard" => {
                f.write_str(", a discard route")?
            }
            several => write!(f, " via {}", several.iter().join(", "))?,
        }
        if let Some(metric) = self.metric {
            write!(f, ", IGP metric {metric}")?;
        }
        if let Some(bgp) = &self.bgp {
            write!(f, ", {bgp}")?;
        }
        if ![Rule::OnlyRoute.words(), SHORTEST_PATH].contains(&self.rule) {
            write!(f, "; chosen by {}", self.rule)?;
        }
        Ok(())
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pbr = self.pbr.iter().map(|rule| format!("PBR rule {rule}"));
        let policies = self.sr_policies.iter().map(|policy| format!("SR policy {policy}"));
        let mut parts = pbr
            .chain(self.route.iter().map(ToString::to_string))
            .chain(policies)
            .chain(self.note.clone());
        f.write_str(&parts.join("; "))
    }
}
