//! Mends one tree of distances after some costs changed, visiting only the routers that they affect.

use flowgauge_model::RouterId;

use super::graph::{CostChange, Frontier, Graph, UNREACHABLE};

/// The step from one graph to another that differs only in `changes`.
pub(super) struct Repair<'a> {
    pub before: &'a Graph,
    pub after: &'a Graph,
    pub changes: &'a [CostChange],
}

pub(super) struct Repaired {
    /// `None` if only next hops changed.
    pub distances: Option<Vec<u32>>,
    /// The routers whose distance or next hops changed, sorted.
    pub routers: Vec<RouterId>,
}

impl Repair<'_> {
    /// `None` if the tree stays as it is.
    pub fn tree(&self, target: RouterId, old: &[u32]) -> Option<Repaired> {
        let matters = |change: &&CostChange| {
            let through = old[change.to.index()].saturating_add(change.before.min(change.after));
            through <= old[change.from.index()]
                && through != UNREACHABLE
                && self.passes(change.to, target)
        };
        let mut suspects: Vec<RouterId> =
            self.changes.iter().filter(matters).map(|change| change.from).collect();
        if suspects.is_empty() {
            return None;
        }

        let mut new = old.to_vec();
        let mut moved = self.cut_off(target, old, &suspects, &mut new);
        self.settle(target, &mut moved, &mut new);
        moved.sort_unstable();
        moved.dedup();
        moved.retain(|router| old[router.index()] != new[router.index()]);

        for &router in &moved {
            suspects.extend(self.upstream(router, old, &new));
        }
        suspects.retain(|&router| old[router.index()] == new[router.index()]);
        suspects.sort_unstable();
        suspects.dedup();
        suspects.retain(|&router| self.hops_differ(router, target, old, &new));
        let distances = (!moved.is_empty()).then_some(new);
        moved.append(&mut suspects);
        moved.sort_unstable();
        (!moved.is_empty()).then_some(Repaired { distances, routers: moved })
    }

    fn passes(&self, router: RouterId, target: RouterId) -> bool {
        router == target || self.after.carries_transit(router)
    }

    /// Marks as unreachable the routers that have no path of their old length left, and returns them.
    fn cut_off(
        &self,
        target: RouterId,
        old: &[u32],
        suspects: &[RouterId],
        new: &mut [u32],
    ) -> Vec<RouterId> {
        let mut frontier = Frontier::default();
        let mut lost = Vec::new();
        for &router in suspects {
            frontier.push(old[router.index()], router);
        }
        // Nearest first, so that each router is judged after all that it might rely on.
        while let Some((distance, router)) = frontier.pop() {
            let edges = self.after.edges(router);
            if new[router.index()] == UNREACHABLE
                || edges.iter().any(|edge| self.after.is_tight(edge, distance, new, target))
            {
                continue;
            }
            new[router.index()] = UNREACHABLE;
            lost.push(router);
            for (was, edge) in self.before.edges(router).iter().zip(edges) {
                let behind = old[edge.neighbor.index()];
                if [was, edge].iter().any(|edge| distance.saturating_add(edge.cost_back) == behind)
                {
                    frontier.push(behind, edge.neighbor);
                }
            }
        }
        lost
    }

    /// Dijkstra's algorithm from the edge of what is still known. Adds to `moved` the routers that it lowers.
    fn settle(&self, target: RouterId, moved: &mut Vec<RouterId>, new: &mut [u32]) {
        let mut frontier = Frontier::default();
        let cheaper = self
            .changes
            .iter()
            .filter(|change| change.after < change.before)
            .map(|change| change.from);
        for router in moved.iter().copied().chain(cheaper) {
            let usable =
                self.after.edges(router).iter().filter(|edge| self.passes(edge.neighbor, target));
            let best =
                usable.map(|edge| new[edge.neighbor.index()].saturating_add(edge.cost)).min();
            if let Some(best) = best.filter(|&best| best < new[router.index()]) {
                new[router.index()] = best;
                frontier.push(best, router);
            }
        }
        while let Some((distance, router)) = frontier.pop() {
            if distance > new[router.index()] {
                continue;
            }
            moved.push(router);
            if !self.passes(router, target) {
                continue;
            }
            for edge in self.after.edges(router) {
                let through = distance.saturating_add(edge.cost_back);
                if through < new[edge.neighbor.index()] {
                    new[edge.neighbor.index()] = through;
                    frontier.push(through, edge.neighbor);
                }
            }
        }
    }

    /// The neighbours that had, or now have, a shortest path through `router`.
    fn upstream(
        &self,
        router: RouterId,
        old: &[u32],
        new: &[u32],
    ) -> impl Iterator<Item = RouterId> {
        let both = self.before.edges(router).iter().zip(self.after.edges(router));
        both.filter(move |(was, is)| {
            old[router.index()].saturating_add(was.cost_back) == old[was.neighbor.index()]
                || new[router.index()].saturating_add(is.cost_back) == new[is.neighbor.index()]
        })
        .map(|(edge, _)| edge.neighbor)
    }

    fn hops_differ(&self, router: RouterId, target: RouterId, old: &[u32], new: &[u32]) -> bool {
        self.before.edges(router).iter().zip(self.after.edges(router)).any(|(was, is)| {
            self.before.is_tight(was, old[router.index()], old, target)
                != self.after.is_tight(is, new[router.index()], new, target)
        })
    }
}
