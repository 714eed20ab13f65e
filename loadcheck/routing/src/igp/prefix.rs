//! The IGP's routes to one prefix, which any number of routers may advertise.

use flowgauge_model::{DirectedLink, RouterId};
use smallvec::SmallVec;

use super::Igp;
use super::areas::Spread;
use super::graph::{Edge, UNREACHABLE};
use crate::changes::Footprint;

/// OSPF's kinds of route, best first. In IS-IS every route is internal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Internal,
    External1,
    External2,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Advertisement {
    pub router: RouterId,
    pub metric: u32,
    pub kind: Kind,
    pub area: Option<u32>,
}

pub(crate) struct IgpRoute {
    pub cost: u32,
    pub hops: SmallVec<[DirectedLink; 8]>,
}

pub(crate) struct PrefixRoutes {
    origins: Vec<Advertisement>,
    /// The internal routes, where there are areas. All others follow the trees of their origins.
    spread: Option<Spread>,
}

impl PrefixRoutes {
    pub fn new(
        igp: &Igp,
        origins: Vec<Advertisement>,
        is_default: bool,
        footprint: &mut Footprint,
    ) -> Self {
        for origin in &origins {
            footprint.compare_distance(origin.router, origin.metric);
            footprint.reach(origin.router);
        }
        let internal: Vec<_> =
            origins.iter().copied().filter(|origin| origin.kind == Kind::Internal).collect();
        // A type 2 metric is not added to the distance, so ties between such routes depend on the bare distances.
        for origin in origins.iter().filter(|origin| origin.kind == Kind::External2) {
            footprint.compare_distance(origin.router, 0);
        }
        let spread = igp.areas().filter(|_| is_default || !internal.is_empty()).map(|areas| {
            footprint.use_whole_igp();
            areas.spread(&igp.graph, &internal, is_default)
        });
        Self { origins, spread }
    }

    /// The router that advertises the prefix, if just one does.
    pub fn sole_origin(&self) -> Option<RouterId> {
        let first = self.origins.first()?.router;
        self.origins.iter().all(|origin| origin.router == first).then_some(first)
    }

    /// The router whose tree every route follows, if there is one.
    pub fn sole_tree(&self) -> Option<RouterId> {
        self.sole_origin().filter(|_| self.spread.is_none())
    }

    /// A router that advertises the prefix itself has no IGP route to it.
    pub fn route(
        &self,
        igp: &Igp,
        router: RouterId,
        footprint: &mut Footprint,
    ) -> Option<IgpRoute> {
        if self.origins.iter().any(|origin| origin.router == router) {
            return None;
        }
        let route = |cost, uses: &dyn Fn(&Edge) -> bool| {
            let used = igp.graph.edges(router).iter().filter(|edge| uses(edge));
            IgpRoute {
                cost,
                hops: used.take(igp.graph.max_paths(router)).map(|edge| edge.direction).collect(),
            }
        };
        if let Some(spread) =
            self.spread.as_ref().filter(|spread| spread.distance(router) != UNREACHABLE)
        {
            return Some(route(spread.distance(router), &|edge| spread.uses(router, edge)));
        }

        let by_tree = self
            .origins
            .iter()
            .filter(|origin| self.spread.is_none() || origin.kind != Kind::Internal);
        let ranked = by_tree.filter_map(|origin| {
            let distance = igp.distance(router, origin.router)?;
            let rank = match origin.kind {
                Kind::External2 => (origin.kind, origin.metric, distance),
                _ => (origin.kind, distance.saturating_add(origin.metric), 0),
            };
            Some((rank, origin.router))
        });
        let (best, _) = ranked.clone().min()?;
        let nearest: SmallVec<[RouterId; 4]> =
            ranked.filter(|&(rank, _)| rank == best).map(|(_, id)| id).collect();
        nearest.iter().for_each(|&origin| footprint.follow_tree(origin));
        Some(route(best.1, &|edge| nearest.iter().any(|&origin| igp.uses(router, edge, origin))))
    }
}
