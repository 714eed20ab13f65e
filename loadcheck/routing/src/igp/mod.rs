//! The IGP: for each router, a tree of every other router's shortest paths to it.

mod areas;
mod graph;
mod prefix;
mod repair;

use std::cmp::Reverse;
use std::sync::Arc;

use flowgauge_model::{DirectedLink, LinkId, Network, Outage, RouterId};
use rayon::prelude::*;

use areas::{Areas, Spread};
use graph::{Edge, Graph, UNREACHABLE};
pub(crate) use prefix::{Advertisement, Kind, PrefixRoutes};
use repair::Repair;

use crate::config::loopback;

/// Repairing a tree takes about a microsecond, so fewer than this are not worth handing to another thread.
const TREES_PER_TASK: usize = 256;

/// Distances and next hops between all routers. Next hops are derived from the distances on demand.
#[derive(Debug, Clone)]
pub struct Igp {
    graph: Graph,
    trees: Trees,
}

#[derive(Debug, Clone)]
enum Trees {
    Flat(Vec<Arc<[u32]>>),
    Divided(Arc<Areas>, Arc<[Spread]>),
}

/// For each target whose tree changed, the routers whose distance or next hops did. Both are sorted.
pub(crate) type ChangedTrees = Vec<(RouterId, Vec<RouterId>)>;

impl Igp {
    pub(crate) fn new(network: &Network, outage: &Outage) -> Self {
        let graph = Graph::new(network).under(outage);
        let areas = Areas::new(network, &graph).map(Arc::new);
        Self::compute(network, graph, areas)
    }

    /// Takes the distances that [`Igp::distances`] gave for this network, if they fit it.
    pub(crate) fn restore(network: &Network, outage: &Outage, distances: &[u32]) -> Self {
        let graph = Graph::new(network).under(outage);
        let count = network.routers.len();
        match Areas::new(network, &graph) {
            None if count > 0 && distances.len() == count * count => {
                Self { graph, trees: Trees::Flat(distances.chunks(count).map(Arc::from).collect()) }
            }
            areas => Self::compute(network, graph, areas.map(Arc::new)),
        }
    }

    fn compute(network: &Network, graph: Graph, areas: Option<Arc<Areas>>) -> Self {
        let targets = (0..network.routers.len()).into_par_iter().map(RouterId::from_index);
        let trees = match areas {
            None => Trees::Flat(
                targets.map(|target| graph.distances(&[(target, 0)], |_| true).into()).collect(),
            ),
            Some(areas) => {
                let spreads = targets.map(|router| {
                    let area = loopback(&network[router]).and_then(|loopback| loopback.area);
                    let origin = Advertisement { router, metric: 0, kind: Kind::Internal, area };
                    areas.spread(&graph, &[origin], true).keep_whole_paths(&graph, router)
                });
                let spreads: Vec<Spread> = spreads.collect();
                Trees::Divided(areas, spreads.into())
            }
        };
        Self { graph, trees }
    }

    /// The IGP of the same network under another outage.
    pub(crate) fn under(&self, network: &Network, outage: &Outage) -> (Self, ChangedTrees) {
        let areas = match &self.trees {
            Trees::Flat(_) => None,
            Trees::Divided(areas, _) => Some(Arc::clone(areas)),
        };
        self.moved_to(network, self.graph.under(outage), areas)
    }

    /// The IGP of another network that has the same routers.
    pub(crate) fn after(&self, network: &Network, outage: &Outage) -> (Self, ChangedTrees) {
        let graph = Graph::new(network).under(outage);
        let areas = Areas::new(network, &graph).map(Arc::new);
        self.moved_to(network, graph, areas)
    }

    fn moved_to(
        &self,
        network: &Network,
        graph: Graph,
        areas: Option<Arc<Areas>>,
    ) -> (Self, ChangedTrees) {
        let (Trees::Flat(trees), None, Some(changes)) =
            (&self.trees, &areas, self.graph.cost_changes(&graph))
        else {
            let next = Self::compute(network, graph, areas);
            let changed = self.differences(&next);
            return (next, changed);
        };
        let repair = Repair { before: &self.graph, after: &graph, changes: &changes };
        let mend = |(index, tree): (usize, &Arc<[u32]>)| {
            let target = RouterId::from_index(index);
            Some((target, repair.tree(target, tree)?))
        };
        let repaired: Vec<_> = if trees.len() < 2 * TREES_PER_TASK {
            trees.iter().enumerate().filter_map(mend).collect()
        } else {
            trees.par_iter().enumerate().with_min_len(TREES_PER_TASK).filter_map(mend).collect()
        };
        let mut trees = trees.clone();
        let mut changed = Vec::with_capacity(repaired.len());
        for (target, tree) in repaired {
            if let Some(distances) = tree.distances {
                trees[target.index()] = distances.into();
            }
            changed.push((target, tree.routers));
        }
        (Self { graph, trees: Trees::Flat(trees) }, changed)
    }

    fn differences(&self, next: &Self) -> ChangedTrees {
        let targets = (0..self.graph.routers().len()).into_par_iter().map(RouterId::from_index);
        let trees = targets.map(|target| {
            let changed = self.graph.routers().filter(|&router| {
                self.distance(router, target) != next.distance(router, target)
                    || !self.hops(router, target).eq(next.hops(router, target))
            });
            (target, changed.collect::<Vec<_>>())
        });
        trees.filter(|(_, routers)| !routers.is_empty()).collect()
    }

    /// Whether there is one area or level. Only then does the distance fall with every hop.
    pub fn is_flat(&self) -> bool {
        self.areas().is_none()
    }

    /// The distances of a flat IGP, target by target, for [`crate::Routes::restore`].
    pub fn distances(&self) -> Option<Vec<u32>> {
        match &self.trees {
            Trees::Flat(trees) => Some(trees.concat()),
            Trees::Divided(..) => None,
        }
    }

    #[inline]
    pub fn distance(&self, router: RouterId, target: RouterId) -> Option<u32> {
        let distance = match &self.trees {
            Trees::Flat(trees) => trees[target.index()][router.index()],
            Trees::Divided(_, spreads) => spreads[target.index()].distance(router),
        };
        (distance != UNREACHABLE).then_some(distance)
    }

    /// The links over which `router` splits traffic to `target`, with the routers they lead to. They never loop.
    #[inline]
    pub fn hops(
        &self,
        router: RouterId,
        target: RouterId,
    ) -> impl Iterator<Item = (DirectedLink, RouterId)> {
        let tree = self.tree(router, target);
        let used = self
            .graph
            .edges(router)
            .iter()
            .filter(move |edge| self.is_on(&tree, router, edge, target));
        used.take(self.graph.max_paths(router)).map(|edge| (edge.direction, edge.neighbor))
    }

    /// The routers that reach `target`, each before all its next hops.
    pub fn order(&self, target: RouterId) -> Vec<RouterId> {
        match &self.trees {
            Trees::Flat(trees) => {
                let distances = self.graph.routers().zip(trees[target.index()].iter());
                let mut order: Vec<_> =
                    distances.filter(|&(_, &distance)| distance != UNREACHABLE).collect();
                order.sort_unstable_by_key(|&(router, &distance)| (Reverse(distance), router));
                order.into_iter().map(|(router, _)| router).collect()
            }
            Trees::Divided(_, spreads) => spreads[target.index()].order(&self.graph, target),
        }
    }

    pub(crate) fn is_adjacency(&self, link: LinkId) -> bool {
        self.graph.has(link)
    }

    fn areas(&self) -> Option<&Areas> {
        match &self.trees {
            Trees::Flat(_) => None,
            Trees::Divided(areas, _) => Some(areas),
        }
    }

    fn uses(&self, router: RouterId, edge: &Edge, target: RouterId) -> bool {
        self.is_on(&self.tree(router, target), router, edge, target)
    }

    #[inline]
    fn tree(&self, router: RouterId, target: RouterId) -> Tree<'_> {
        match &self.trees {
            Trees::Flat(trees) => {
                Tree::Flat(&trees[target.index()], trees[target.index()][router.index()])
            }
            Trees::Divided(_, spreads) => Tree::Divided(&spreads[target.index()]),
        }
    }

    #[inline]
    fn is_on(&self, tree: &Tree, router: RouterId, edge: &Edge, target: RouterId) -> bool {
        match *tree {
            Tree::Flat(distances, own) => self.graph.is_tight(edge, own, distances, target),
            Tree::Divided(spread) => spread.uses(router, edge),
        }
    }
}

/// One target's tree as one router sees it, looked up once for all that router's edges.
enum Tree<'a> {
    /// Every router's distance, and this router's.
    Flat(&'a [u32], u32),
    Divided(&'a Spread),
}
