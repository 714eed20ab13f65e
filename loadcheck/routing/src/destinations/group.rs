//! A group of prefixes that are announced and treated alike, and so are routed once.

use std::hash::{Hash, Hasher};

use flowgauge_model::{
    Aggregate, BgpNetwork, Connected, IgpProtocol, IpNet, Level, Network, RouteSource, RouterId,
    SetId, StaticRoute, VrfId,
};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub(crate) type GroupId = u32;

/// A line of one router's configuration that is about one prefix, by its index among its kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Local {
    Connected(u32),
    Static(u32),
    Network(u32),
    Aggregate(u32),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Group {
    /// The member that stands for all.
    pub prefix: IpNet,
    pub announcements: Option<SetId>,
    /// Sorted.
    pub locals: Vec<(RouterId, Local)>,
    /// Where a summary-only aggregate keeps the prefix from being sent on.
    pub suppressed: Vec<(RouterId, VrfId)>,
    /// The groups of more specific prefixes, if this one is aggregated.
    pub contributors: Vec<GroupId>,
}

impl Group {
    pub fn is_default(&self) -> bool {
        self.prefix.prefix_len() == 0
    }

    /// The group as one of its members has it, with that prefix's own lines of configuration.
    pub fn for_member(&self, network: &Network, prefix: IpNet) -> Self {
        let lines = locals(network, self.locals.iter().map(|&(router, _)| router).dedup());
        let own = lines
            .into_iter()
            .filter(|line| line.0 == prefix)
            .map(|(_, router, local)| (router, local));
        Self { prefix, locals: own.collect(), ..self.clone() }
    }

    /// Whether it exists only because a PBR rule names it.
    pub fn has_no_routes(&self) -> bool {
        self.announcements.is_none() && self.locals.is_empty() && !self.is_default()
    }
}

impl Local {
    /// Hashes what the line says, apart from its prefix.
    pub fn hash_meaning(self, network: &Network, router: RouterId, hasher: &mut impl Hasher) {
        let (config, prefix) = (&network[router], IpNet::default());
        (router, std::mem::discriminant(&self)).hash(hasher);
        match (self, &config.bgp) {
            (Self::Connected(at), _) => {
                Connected { prefix, ..config.connected[at as usize].clone() }.hash(hasher)
            }
            (Self::Static(at), _) => {
                StaticRoute { prefix, ..config.statics[at as usize].clone() }.hash(hasher)
            }
            (Self::Network(at), Some(bgp)) => {
                BgpNetwork { prefix, ..bgp.networks[at as usize].clone() }.hash(hasher)
            }
            // An aggregate keeps its prefix, since it depends on what lies inside that.
            (Self::Aggregate(at), Some(bgp)) => bgp.aggregates[at as usize].hash(hasher),
            (_, None) => {}
        }
    }
}

/// Every line of these routers' configuration that makes a route, sorted by prefix.
pub(crate) fn locals(
    network: &Network,
    routers: impl Iterator<Item = RouterId>,
) -> Vec<(IpNet, RouterId, Local)> {
    let mut locals = Vec::new();
    for (id, router) in routers.map(|id| (id, &network[id])).filter(|(_, router)| !router.external)
    {
        let mut add = |prefix: IpNet, local| locals.push((prefix.trunc(), id, local));
        (0..).zip(&router.connected).for_each(|(at, line)| add(line.prefix, Local::Connected(at)));
        (0..).zip(&router.statics).for_each(|(at, line)| add(line.prefix, Local::Static(at)));
        if let Some(bgp) = &router.bgp {
            (0..).zip(&bgp.networks).for_each(|(at, line)| add(line.prefix, Local::Network(at)));
            (0..)
                .zip(&bgp.aggregates)
                .for_each(|(at, line)| add(line.prefix, Local::Aggregate(at)));
        }
    }
    locals.sort_unstable();
    locals
}

pub(crate) fn aggregates(network: &Network) -> impl Iterator<Item = (RouterId, &Aggregate)> {
    let processes = network.router_ids().filter_map(|id| Some((id, network[id].bgp.as_ref()?)));
    processes.flat_map(|(id, bgp)| bgp.aggregates.iter().map(move |aggregate| (id, aggregate)))
}

/// Whether IS-IS runs for this family, and so gives level 1 routers a default route in it.
pub(crate) fn isis_carries(network: &Network, ipv6: bool) -> bool {
    let mut connected = network.routers.iter().flat_map(|router| &router.connected);
    network.settings.igp == IgpProtocol::Isis
        && (!ipv6 || connected.any(|line| line.in_igp && line.prefix.addr().is_ipv6()))
}

/// Whether a protocol may make up a default route that no line of configuration names.
pub(crate) fn implies_default(network: &Network, ipv6: bool) -> bool {
    let isis = isis_carries(network, ipv6);
    network.sessions.iter().flat_map(|session| &session.ends).any(|end| end.default_originate)
        || network.routers.iter().any(|router| {
            (isis && matches!(router.igp.level, Level::One | Level::Both))
                || router.igp.redistribute.iter().any(|rule| rule.source == RouteSource::Default)
        })
}
