//! A BGP route as one router holds it, and the store of attributes that routes share.

use std::borrow::Cow;

use flowgauge_model::{
    Asn, Attributes, Community, DirectedLink, IpNet, Origin, RouteMapId, RouterId,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::changes::Footprint;
use crate::route_map::Effects;
use crate::routes::Routes;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NextHop {
    /// A loopback.
    Router(RouterId),
    /// The address at the far end of a link.
    Port(DirectedLink),
    Discard,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Learned {
    /// From an announcement at one of our routers.
    Injected,
    /// From `network` or redistribution. It stands for another route, and is not installed.
    Originated,
    Aggregate,
    Ebgp,
    Ibgp,
}

/// Where a next hop lies, as the router that holds the route sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Exit {
    /// The router that the traffic is carried to; the holder itself if the next hop is its neighbour.
    pub router: RouterId,
    /// The part of `cost` that lies beyond that router.
    pub beyond: u32,
    pub cost: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Route {
    pub version: VersionId,
    pub next_hop: NextHop,
    pub exit: Exit,
    pub weight: u32,
    pub local_pref: u32,
    pub learned: Learned,
    /// The peering that it arrived on.
    pub peering: Option<u32>,
    /// The neighbour's route that it came from, among all that were ever sent.
    pub parent: Option<u32>,
    /// The eBGP neighbour, or the router that put it into iBGP.
    pub originator: RouterId,
    pub reflections: u32,
}

impl Route {
    pub fn is_local(&self) -> bool {
        !matches!(self.learned, Learned::Ebgp | Learned::Ibgp)
    }
}

pub(crate) type VersionId = u32;

/// A set of attributes, with what the decision process reads close at hand, and how it came about.
#[derive(Debug)]
pub(crate) struct Version {
    pub attributes: Attributes,
    pub path_length: u32,
    pub first_as: Option<Asn>,
    pub origin: Origin,
    pub no_export: bool,
    pub no_advertise: bool,
    earlier: Option<VersionId>,
    clauses: SmallVec<[(RouteMapId, u32); 1]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Map(RouteMapId),
    LeaveAs { keep_med: bool },
    Prepend(Asn),
}

/// The attributes of one prefix's routes. Each step on each version is worked out once.
#[derive(Debug)]
pub(crate) struct Versions {
    prefix: IpNet,
    all: Vec<Version>,
    steps: FxHashMap<(VersionId, Step), Option<(VersionId, Effects)>>,
}

impl std::ops::Index<VersionId> for Versions {
    type Output = Version;

    #[inline]
    fn index(&self, id: VersionId) -> &Version {
        &self.all[id as usize]
    }
}

impl Versions {
    pub fn new(prefix: IpNet) -> Self {
        Self { prefix, all: Vec::new(), steps: FxHashMap::default() }
    }

    pub fn add(&mut self, attributes: Attributes, earlier: Option<VersionId>) -> VersionId {
        let has = |community| attributes.communities.contains(&community);
        self.all.push(Version {
            path_length: attributes.as_path.len() as u32,
            first_as: attributes.as_path.first().copied(),
            origin: attributes.origin,
            no_export: has(Community::NO_EXPORT) || has(Community::LOCAL_AS),
            no_advertise: has(Community::NO_ADVERTISE),
            attributes,
            earlier,
            clauses: SmallVec::new(),
        });
        self.all.len() as VersionId - 1
    }

    /// Runs a route through route maps. `None` if one denies it.
    pub fn filter(
        &mut self,
        mut version: VersionId,
        maps: &[RouteMapId],
        routes: &Routes,
        footprint: &mut Footprint,
    ) -> Option<(VersionId, Effects)> {
        let mut all = Effects::default();
        for &map in maps {
            let effects;
            (version, effects) = self.step(version, Step::Map(map), |this| {
                footprint.use_route_map(map);
                let permitted = routes.config.matcher.apply(
                    &routes.network[map],
                    &this.prefix,
                    &this[version].attributes,
                )?;
                let (effects, clauses) = (permitted.effects, permitted.clauses);
                let Cow::Owned(attributes) = permitted.attributes else {
                    return Some((version, effects));
                };
                let next = this.add(attributes, Some(version));
                this.all[next as usize].clauses =
                    clauses.iter().map(|&clause| (map, clause)).collect();
                Some((next, effects))
            })?;
            all.weight = effects.weight.or(all.weight);
            all.next_hop_self |= effects.next_hop_self;
            all.discard |= effects.discard;
        }
        Some((version, all))
    }

    /// Drops the MED that another AS set, before export policy may set a new one.
    pub fn leave_as(&mut self, version: VersionId, keep_med: bool) -> VersionId {
        self.edit(version, Step::LeaveAs { keep_med }, |attributes| {
            attributes.med = attributes.med.filter(|_| keep_med)
        })
    }

    /// Crosses from `asn` into another AS.
    pub fn prepend(&mut self, version: VersionId, asn: Asn) -> VersionId {
        self.edit(version, Step::Prepend(asn), |attributes| {
            attributes.as_path.insert(0, asn);
            attributes.local_pref = None;
            honour_communities(attributes);
        })
    }

    fn edit(
        &mut self,
        version: VersionId,
        step: Step,
        edit: impl FnOnce(&mut Attributes),
    ) -> VersionId {
        let next = self.step(version, step, |this| {
            let mut attributes = this[version].attributes.clone();
            edit(&mut attributes);
            Some((this.add(attributes, Some(version)), Effects::default()))
        });
        next.map_or(version, |(next, _)| next)
    }

    fn step(
        &mut self,
        version: VersionId,
        step: Step,
        work_out: impl FnOnce(&mut Self) -> Option<(VersionId, Effects)>,
    ) -> Option<(VersionId, Effects)> {
        if let Some(&known) = self.steps.get(&(version, step)) {
            return known;
        }
        let result = work_out(self);
        self.steps.insert((version, step), result);
        result
    }

    /// The route-map clauses that changed a route on its way, earliest first.
    pub fn history(&self, version: VersionId) -> Vec<(RouteMapId, u32)> {
        let lineage: Vec<VersionId> =
            std::iter::successors(Some(version), |&id| self[id].earlier).collect();
        lineage.iter().rev().flat_map(|&id| self[id].clauses.iter().copied()).collect()
    }
}

/// What a router does with well-known communities that arrive over eBGP (RFC 8326, RFC 7999).
pub(crate) fn honour_communities(attributes: &mut Attributes) {
    let has = |community| attributes.communities.contains(&community);
    if has(Community::GRACEFUL_SHUTDOWN) {
        attributes.local_pref = Some(0);
    }
    if has(Community::BLACKHOLE) && !has(Community::NO_EXPORT) {
        attributes.communities.push(Community::NO_EXPORT);
    }
}
