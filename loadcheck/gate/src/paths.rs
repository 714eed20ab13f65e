//! Follows one class of flows through two scenes, and finds where they part.

use flowgauge_engine::{Analysis, Description};
use flowgauge_model::{DirectedLink, Failure, Ingress, Network};
use flowgauge_routing::{self as routing, Hop, Outcome, Routes};
use flowgauge_verdict::{Contribution, Decision, Path};

use crate::wider;

const PATHS_SHOWN: usize = 8;

/// Traces flows in one scene.
pub(crate) struct Tracer<'a> {
    analysis: &'a Analysis<'a>,
    routes: Routes<'a>,
}

/// A class's paths in one scene, with those that matter to the violation first.
pub(crate) struct Traced<'a> {
    network: &'a Network,
    routes: &'a Routes<'a>,
    /// The violation's link, as this scene's network numbers it.
    link: Option<DirectedLink>,
    paths: Vec<routing::Path>,
    /// Where there are no paths, because the traffic cannot get in.
    shut_out: Option<Path>,
}

impl<'a> Tracer<'a> {
    pub fn new(analysis: &'a Analysis<'a>, failures: &[Failure]) -> Self {
        Self { analysis, routes: analysis.routes().under(&analysis.network().outage(failures)).0 }
    }

    pub fn trace(&self, class: &Description, link: Option<DirectedLink>) -> Traced<'_> {
        let (network, outage) = (self.analysis.network(), self.routes.outage());
        let mut traced =
            Traced { network, routes: &self.routes, link, paths: Vec::new(), shut_out: None };
        let flow = class.flow(network);
        let refusal = match flow.map(|flow| flow.ingress) {
            None => Some("no_route"),
            Some(Ingress::Unknown) => Some("unknown_ingress"),
            Some(Ingress::Router(router)) => {
                outage.router_is_down(router).then_some("ingress_down")
            }
            Some(Ingress::Interface(port)) => {
                outage.link_is_down(port.link()).then_some("ingress_down")
            }
        };
        traced.shut_out = refusal.map(|outcome| Path {
            routers: class.ingress.router().map(str::to_owned).into_iter().collect(),
            links: Vec::new(),
            share: 1.0,
            outcome: outcome.to_owned(),
        });
        if let Some(flow) = flow.filter(|_| refusal.is_none()) {
            traced.paths = routing::trace(&self.routes, self.analysis.destinations(), &flow).paths;
            traced.paths.sort_by_key(|path| match link {
                Some(link) => !crosses(path, link),
                None => path.outcome == Outcome::Delivered,
            });
        }
        traced
    }
}

fn crosses(path: &routing::Path, link: DirectedLink) -> bool {
    path.hops.iter().any(|hop| hop.links.contains(&link))
}

pub(crate) fn compare(
    class: &Description,
    bps: f64,
    before: Option<&Traced>,
    after: &Traced,
) -> Contribution {
    let crossing = after
        .link
        .and_then(|link| Some((link, after.paths.first().filter(|path| crosses(path, link))?)));
    Contribution {
        ingress: class.ingress.to_string(),
        prefix: class.destination.to_string(),
        source: class.source.first.map(|_| class.source.to_string()),
        dscp: Some(class.dscp.0).filter(|&dscp| dscp > 0),
        bps,
        paths_before: before.map_or_else(Vec::new, Traced::shown),
        paths_after: after.shown(),
        decision: match before {
            Some(before) => parting(before, after),
            None => after.culprit(),
        },
        wider_path: crossing
            .and_then(|(link, path)| wider::find(after.network, after.routes.outage(), path, link)),
    }
}

/// The first router on the paths that matter which forwards the class differently.
fn parting(before: &Traced, after: &Traced) -> Option<Decision> {
    let differs = |hop: &Hop| {
        let router = &after.network[hop.router].name;
        let mut earlier =
            before.hops().filter(|old| before.network[old.router].name == *router).peekable();
        let first = earlier.peek()?.decision.to_string();
        let forwarding_now = forwarding(&hop.decision);
        earlier.all(|old| forwarding(&old.decision) != forwarding_now).then(|| Decision {
            router: router.clone(),
            before: Some(first),
            after: hop.decision.to_string(),
        })
    };
    after.hops().find_map(differs)
}

/// A decision without what changes whenever something further along does.
fn forwarding(decision: &routing::Decision) -> routing::Decision {
    let mut decision = decision.clone();
    if let Some(route) = &mut decision.route {
        (route.metric, route.rule) = (None, "");
    }
    decision
}

impl Traced<'_> {
    fn hops(&self) -> impl Iterator<Item = &Hop> {
        self.paths.iter().flat_map(|path| &path.hops)
    }

    /// The decision that puts the class on the link, or that ends it.
    fn culprit(&self) -> Option<Decision> {
        let hop = match self.link {
            Some(link) => self.hops().find(|hop| hop.links.contains(&link))?,
            None => self.paths.first()?.hops.last()?,
        };
        let router = self.network[hop.router].name.clone();
        Some(Decision { router, before: None, after: hop.decision.to_string() })
    }

    fn shown(&self) -> Vec<Path> {
        let paths = self.paths.iter().take(PATHS_SHOWN).map(|path| self.in_words(path));
        self.shut_out.clone().into_iter().chain(paths).collect()
    }

    fn in_words(&self, path: &routing::Path) -> Path {
        let network = self.network;
        let links = path.hops.iter().flat_map(|hop| &hop.links);
        let routers = path.hops.first().map(|hop| hop.router).into_iter();
        let routers = routers.chain(links.clone().map(|&link| network.to(link)));
        let outcome = match path.outcome {
            Outcome::Delivered => "delivered",
            Outcome::NoRoute => "no_route",
            Outcome::Dropped => "dropped_by_policy",
            Outcome::Loop => "loop",
        };
        Path {
            routers: routers.map(|router| network[router].name.clone()).collect(),
            links: links.map(|link| network[link.link()].id.clone()).collect(),
            share: path.share,
            outcome: outcome.to_owned(),
        }
    }
}
