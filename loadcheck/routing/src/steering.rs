//! Which PBR rule and which SR policy apply to traffic at a router.

use std::cmp::Reverse;

use flowgauge_model::{
    DirectedLink, Dscp, Fallback, IpNet, Network, PbrRule, RouterId, Segment, SegmentList,
    SrPolicy, UnmatchedDscp,
};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::changes::Footprint;
use crate::routes::Routes;
use crate::table::{Leg, Legs, State};

/// The PBR rules that traffic meets at its router.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Filter {
    None,
    /// Those that name no interface.
    General,
    /// Also those of this link, which stands for all the router's links that have the same rules.
    Interface(DirectedLink),
}

#[derive(Debug)]
pub(crate) struct Filters {
    routers: Vec<Filter>,
    arrivals: Vec<Filter>,
    /// The rules that traffic can meet after it has left its first router, by router and index.
    in_transit: Vec<(RouterId, usize)>,
}

/// Whether a rule's list of prefixes, which is empty for any, matches.
pub(crate) fn covers(prefixes: &[IpNet], prefix: Option<IpNet>) -> bool {
    prefixes.is_empty()
        || prefix.is_some_and(|prefix| prefixes.iter().any(|outer| outer.contains(&prefix)))
}

impl Filters {
    pub fn new(network: &Network) -> Self {
        let general = |id: RouterId| network[id].pbr.iter().any(|rule| rule.interfaces.is_empty());
        let routers: Vec<Filter> = network
            .router_ids()
            .map(|id| if general(id) { Filter::General } else { Filter::None })
            .collect();
        let mut arrivals: Vec<Filter> =
            network.directed_links().map(|way| routers[network.to(way).index()]).collect();
        let mut in_transit = Vec::new();
        for id in network.router_ids() {
            let mut rules_of: std::collections::BTreeMap<DirectedLink, Vec<usize>> =
                Default::default();
            for (at, rule) in network[id].pbr.iter().enumerate() {
                let inward = rule
                    .interfaces
                    .iter()
                    .filter_map(|&link| Some(network.leaving(id, link)?.reversed()));
                inward.clone().for_each(|arrival| rules_of.entry(arrival).or_default().push(at));
                if rule.interfaces.is_empty()
                    || inward.into_iter().any(|way| !network[network.from(way)].external)
                {
                    in_transit.push((id, at));
                }
            }
            let mut first_with = rustc_hash::FxHashMap::default();
            for (arrival, rules) in rules_of {
                arrivals[arrival.index()] =
                    Filter::Interface(*first_with.entry(rules).or_insert(arrival));
            }
        }
        Self { routers, arrivals, in_transit }
    }

    pub fn on_arrival(&self, router: RouterId, over: Option<DirectedLink>) -> Filter {
        over.map_or(self.routers[router.index()], |direction| self.arrivals[direction.index()])
    }

    /// Whether traffic to this destination may meet a rule on its way.
    pub fn may_intercept(&self, network: &Network, destination: Option<IpNet>) -> bool {
        self.in_transit
            .iter()
            .any(|&(router, at)| covers(&network[router].pbr[at].destinations, destination))
    }
}

/// What a router's SR policies do with traffic to one next hop.
pub(crate) enum Steering<'n> {
    Igp,
    Policy(&'n SrPolicy, Tunnels),
    Withdraw,
    Drop,
}

/// The segment lists that are up: each one's weight, its legs and the router where it ends.
pub(crate) type Tunnels = SmallVec<[(u32, Legs, RouterId); 2]>;

impl<'n> Routes<'n> {
    /// The first PBR rule that matches.
    pub(crate) fn pbr_rule(
        &self,
        state: State,
        source: Option<IpNet>,
        destination: Option<IpNet>,
    ) -> Option<&'n PbrRule> {
        let interface = match state.filter {
            Filter::None => return None,
            Filter::General => None,
            Filter::Interface(arrival) => Some(arrival.link()),
        };
        self.network[state.router].pbr.iter().find(|rule| {
            (rule.interfaces.is_empty()
                || interface.is_some_and(|link| rule.interfaces.contains(&link)))
                && rule.dscp.is_none_or(|set| set.contains(state.dscp))
                && covers(&rule.sources, source)
                && covers(&rule.destinations, destination)
        })
    }

    pub(crate) fn steer(
        &self,
        head: RouterId,
        endpoint: RouterId,
        color: Option<u32>,
        dscp: Dscp,
        footprint: &mut Footprint,
    ) -> Steering<'n> {
        footprint.reach(endpoint);
        let settings = &self.network.settings;
        let toward = self.network[head].sr_policies.iter().filter(|policy| {
            policy.endpoint == endpoint && policy.color.is_none_or(|wanted| Some(wanted) == color)
        });
        let mut policies: SmallVec<[&SrPolicy; 4]> = toward.collect();
        if policies.is_empty() {
            return Steering::Igp;
        }
        policies.sort_by_key(|policy| {
            Reverse((policy.color.is_some(), policy.dscp.is_some(), policy.preference))
        });
        let takes = |policy: &SrPolicy| policy.dscp.is_none_or(|set| set.contains(dscp));
        match (policies.iter().any(|policy| takes(policy)), settings.unmatched_dscp) {
            (true, _) => policies.retain(|policy| takes(policy)),
            (false, UnmatchedDscp::Igp) => return Steering::Igp,
            (false, UnmatchedDscp::Drop) => return Steering::Drop,
            (false, UnmatchedDscp::LowestPolicy) => {
                policies.sort_by_key(|policy| policy.dscp.map(|set| set.0.trailing_zeros()));
            }
        }
        for &policy in &policies {
            let tunnels = self.tunnels(head, policy, footprint);
            if !tunnels.is_empty() {
                return Steering::Policy(policy, tunnels);
            }
        }
        match policies[0].fallback.unwrap_or(settings.sr_fallback) {
            Fallback::Igp => Steering::Igp,
            Fallback::Withdraw => Steering::Withdraw,
            Fallback::Drop => Steering::Drop,
        }
    }

    pub(crate) fn tunnels(
        &self,
        head: RouterId,
        policy: &SrPolicy,
        footprint: &mut Footprint,
    ) -> Tunnels {
        let lists = policy.segment_lists.iter().filter(|list| list.weight > 0);
        lists.filter_map(|list| self.tunnel(head, list, footprint)).collect()
    }

    fn tunnel(
        &self,
        head: RouterId,
        list: &SegmentList,
        footprint: &mut Footprint,
    ) -> Option<(u32, Legs, RouterId)> {
        let mut legs = Legs::new();
        let mut at = head;
        for &segment in &list.segments {
            match segment {
                Segment::Node(to) if to == at => {}
                Segment::Node(to) => {
                    legs.push(
                        self.reaches(at, to, footprint).then_some(Leg::Igp { from: at, to })?,
                    );
                    at = to;
                }
                Segment::Adjacency(link) => {
                    let out = self.way_out(at, link, footprint)?;
                    legs.push(Leg::Link(out));
                    at = self.network.to(out);
                }
            }
        }
        (!legs.is_empty()).then_some((list.weight, legs, at))
    }
}
