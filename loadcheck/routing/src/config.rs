//! What routing derives from a network's configuration once, whatever fails.

use flowgauge_model::{
    Connected, DirectedLink, Network, Origin, RouteSource, Router, RouterId, Set,
};

use crate::bgp::Sessions;
use crate::route_map::Matcher;
use crate::steering::Filters;

#[derive(Debug)]
pub(crate) struct Config {
    pub sessions: Sessions,
    pub matcher: Matcher,
    pub filters: Filters,
    /// For each router, the metric that its loopback adds to its distance.
    pub loopback_metrics: Vec<u32>,
    /// For each external peer, the directions in which it sends.
    pub ports: Vec<Vec<DirectedLink>>,
    /// The routers that put IGP routes into BGP.
    pub igp_into_bgp: Vec<RouterId>,
    /// The worst origin that any route map sets.
    pub worst_set_origin: Origin,
}

impl Config {
    pub fn new(network: &Network) -> Self {
        let mut ports = vec![Vec::new(); network.routers.len()];
        for direction in
            network.directed_links().filter(|&direction| network[network.from(direction)].external)
        {
            ports[network.from(direction).index()].push(direction);
        }
        for ports in &mut ports {
            ports.sort_unstable_by_key(|port| &network[port.link()].id);
        }
        let takes_igp = |&router: &RouterId| {
            network[router]
                .bgp
                .iter()
                .flat_map(|bgp| &bgp.redistribute)
                .any(|rule| rule.source == RouteSource::Igp)
        };
        let clauses = network.route_maps.iter().flat_map(|map| &map.clauses);
        let origins = clauses.flat_map(|clause| &clause.sets).filter_map(|set| match set {
            Set::Origin(origin) => Some(*origin),
            _ => None,
        });
        Self {
            worst_set_origin: origins.max().unwrap_or_default(),
            sessions: Sessions::new(network),
            matcher: Matcher::new(network),
            filters: Filters::new(network),
            loopback_metrics: network
                .routers
                .iter()
                .map(|router| loopback(router).map_or(0, |lo| lo.metric))
                .collect(),
            ports,
            igp_into_bgp: network.router_ids().filter(takes_igp).collect(),
        }
    }
}

/// The host prefix that the IGP advertises for one of the router's own addresses, if there is one.
pub(crate) fn loopback(router: &Router) -> Option<&Connected> {
    router.connected.iter().find(|connected| {
        let is_host = connected.prefix.prefix_len() == connected.prefix.max_prefix_len();
        connected.in_igp && is_host && router.addresses.contains(&connected.prefix.addr())
    })
}
