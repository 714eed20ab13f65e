//! BGP's decision process: the best route, the routes that share its traffic, and the rule that decided.

use std::cmp::Ordering;

use flowgauge_model::RouterId;
use smallvec::SmallVec;

use super::route::{Learned, Route, Versions};
use super::sessions::{Sessions, Speaker};
use crate::changes::Footprint;

/// The steps of the decision process, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rule {
    OnlyRoute,
    Weight,
    LocalPref,
    Local,
    AsPath,
    Origin,
    Med,
    Ebgp,
    IgpCost,
    RouterId,
    ClusterList,
    NeighborAddress,
}

pub(crate) struct Selection {
    /// The best route, and then the others of its multipath.
    pub routes: SmallVec<[Route; 2]>,
    /// What ruled out the strongest route that is not used.
    pub rule: Rule,
}

/// One router's view of routes.
pub(super) struct Judge<'a> {
    pub router: RouterId,
    pub speaker: &'a Speaker,
    pub sessions: &'a Sessions,
    pub versions: &'a Versions,
    pub footprint: &'a mut Footprint,
}

impl Judge<'_> {
    /// The place of the best candidate. MEDs are compared inside each neighbouring AS first, so the order of the
    /// candidates does not matter.
    pub fn best(&mut self, candidates: &[Route]) -> Option<usize> {
        if candidates.len() < 2 {
            return (!candidates.is_empty()).then_some(0);
        }
        let mut winners: SmallVec<[usize; 8]> = SmallVec::new();
        for (at, route) in candidates.iter().enumerate() {
            let first_as = self.versions[route.version].first_as;
            match winners
                .iter_mut()
                .find(|rival| self.versions[candidates[**rival].version].first_as == first_as)
            {
                Some(rival) if self.compare(route, &candidates[*rival]).0.is_lt() => *rival = at,
                Some(_) => {}
                None => winners.push(at),
            }
        }
        winners.into_iter().min_by(|&a, &b| self.compare(&candidates[a], &candidates[b]).0)
    }

    pub fn select(&mut self, candidates: &[Route]) -> Option<Selection> {
        let place = self.best(candidates)?;
        let best = &candidates[place];
        let limit = match best.learned {
            Learned::Ebgp => self.speaker.multipath.ebgp,
            Learned::Ibgp => self.speaker.multipath.ibgp,
            _ => 1,
        };
        let mut rule = Rule::OnlyRoute;
        let mut ties: SmallVec<[(&Route, Rule); 8]> = SmallVec::new();
        for (_, other) in candidates.iter().enumerate().filter(|&(at, _)| at != place) {
            match self.compare(best, other).1 {
                // Another copy of the route, from a second reflector.
                lost if lost > Rule::IgpCost && other.next_hop == best.next_hop => {}
                lost if lost > Rule::IgpCost && self.may_share(best, other) => {
                    ties.push((other, lost))
                }
                lost => rule = rule.max(lost),
            }
        }
        ties.sort_by(|a, b| self.break_tie(a.0, b.0).0);
        let mut routes: SmallVec<[Route; 2]> = smallvec::smallvec![*best];
        for (tie, lost) in ties {
            match routes.iter().any(|route| route.next_hop == tie.next_hop) {
                true => {}
                false if routes.len() < limit as usize => routes.push(*tie),
                false => rule = rule.max(lost),
            }
        }
        Some(Selection { routes, rule })
    }

    fn may_share(&self, a: &Route, b: &Route) -> bool {
        let neighbor_as = |route: &Route| self.sessions.speaker(route.originator).asn;
        self.speaker.multipath.relax
            || match a.learned {
                Learned::Ebgp => neighbor_as(a) == neighbor_as(b),
                _ => {
                    self.versions[a.version].attributes.as_path
                        == self.versions[b.version].attributes.as_path
                }
            }
    }

    /// `Less` if `a` is better.
    #[inline]
    pub fn compare(&mut self, a: &Route, b: &Route) -> (Ordering, Rule) {
        macro_rules! prefer_lower {
            ($rule:ident, $a:expr, $b:expr) => {
                if $a != $b {
                    return ($a.cmp(&$b), Rule::$rule);
                }
            };
        }
        let (of_a, of_b) = (&self.versions[a.version], &self.versions[b.version]);
        prefer_lower!(Weight, b.weight, a.weight);
        prefer_lower!(LocalPref, b.local_pref, a.local_pref);
        prefer_lower!(Local, b.is_local(), a.is_local());
        if !self.speaker.ignore_as_path_length {
            prefer_lower!(AsPath, of_a.path_length, of_b.path_length);
        }
        prefer_lower!(Origin, of_a.origin, of_b.origin);
        if self.speaker.always_compare_med || of_a.first_as == of_b.first_as {
            let missing = if self.speaker.missing_med_is_worst { u32::MAX } else { 0 };
            prefer_lower!(
                Med,
                of_a.attributes.med.unwrap_or(missing),
                of_b.attributes.med.unwrap_or(missing)
            );
        }
        let [a_is_ebgp, b_is_ebgp] = [a, b].map(|route| route.learned == Learned::Ebgp);
        prefer_lower!(Ebgp, b_is_ebgp, a_is_ebgp);
        if a.exit.router != b.exit.router {
            for exit in [a.exit, b.exit].into_iter().filter(|exit| exit.router != self.router) {
                self.footprint.compare_distance(exit.router, exit.beyond);
            }
        }
        prefer_lower!(IgpCost, a.exit.cost, b.exit.cost);
        self.break_tie(a, b)
    }

    fn break_tie(&self, a: &Route, b: &Route) -> (Ordering, Rule) {
        let router_id = |route: &Route| self.sessions.speaker(route.originator).rank;
        let address = |route: &Route| {
            route.peering.map(|at| self.sessions.peerings[at as usize].address_rank)
        };
        match (router_id(a).cmp(&router_id(b)), a.reflections.cmp(&b.reflections)) {
            (Ordering::Equal, Ordering::Equal) => {
                (address(a).cmp(&address(b)), Rule::NeighborAddress)
            }
            (Ordering::Equal, by_clusters) => (by_clusters, Rule::ClusterList),
            (by_id, _) => (by_id, Rule::RouterId),
        }
    }
}
