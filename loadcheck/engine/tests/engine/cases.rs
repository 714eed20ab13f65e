//! Small networks whose loads can be worked out on paper.

use flowgauge_engine::{Analysis, Outcome};
use flowgauge_model::{
    Destination, Failure, Flow, Link, LinkId, Network, Router, RouterId, StaticRoute, StaticTarget,
};

use crate::ingest;

/// Links are given as `("SA", metric)`, and routers are numbered as they first occur.
pub fn network(links: &[(&str, u32)]) -> Network {
    let mut network = Network::default();
    for (index, &(ends, metric)) in links.iter().enumerate() {
        let [a, b] = [&ends[..1], &ends[1..]].map(|name| {
            network.find_router(name).unwrap_or_else(|| network.add_router(Router::new(name)))
        });
        network.add_link(Link::new(format!("{ends}{index}"), a, b, metric, 100));
    }
    network
}

fn forward_loads(network: &Network, flow: Flow) -> Vec<f64> {
    let volumes = ingest(&[network], &[flow]);
    let analysis = Analysis::new(network, &volumes).unwrap();
    network.link_ids().map(|link| analysis.loads().link(link.leaving(0)).bps(0)).collect()
}

fn from_s_to_t(network: &Network, bps: f64) -> Flow {
    Flow::demand(network.find_router("S").unwrap(), network.find_router("T").unwrap(), bps)
}

#[test]
fn traffic_splits_at_each_hop_and_not_over_paths() {
    let network =
        network(&[("SA", 1), ("AT", 2), ("SB", 1), ("BC", 1), ("BD", 1), ("CT", 1), ("DT", 1)]);
    assert_eq!(
        forward_loads(&network, from_s_to_t(&network, 120.0)),
        [60.0, 60.0, 60.0, 30.0, 30.0, 30.0, 30.0]
    );
}

#[test]
fn parallel_links_each_take_a_share() {
    let network = network(&[("SA", 1), ("SA", 1), ("SB", 1), ("AT", 1), ("BT", 1)]);
    assert_eq!(
        forward_loads(&network, from_s_to_t(&network, 90.0)),
        [30.0, 30.0, 30.0, 60.0, 30.0]
    );
}

#[test]
fn a_cut_network_loses_traffic_instead_of_showing_less_load() {
    let network = network(&[("SA", 1), ("AT", 1)]);
    let volumes = ingest(&[&network], &[from_s_to_t(&network, 150.0)]);
    let analysis = Analysis::new(&network, &volumes).unwrap();
    assert_eq!(
        analysis.loads().link(LinkId(0).leaving(0)).bps(0),
        150.0,
        "load is not capped at capacity"
    );
    let cut = analysis.fail(&[Failure::Link(LinkId(1))]).unwrap();
    assert_eq!(
        [Outcome::Delivered, Outcome::NoRoute].map(|outcome| cut.outcome(outcome).bps(0)),
        [0.0, 150.0]
    );
}

#[test]
fn a_loop_is_an_outcome_and_loads_its_first_link_once() {
    let mut network = network(&[("SA", 1), ("AT", 1)]);
    for (router, link) in [(0, 0), (1, 1), (2, 1)] {
        let route =
            StaticRoute::new("10.0.0.0/8".parse().unwrap(), StaticTarget::Link(LinkId(link)));
        network[RouterId(router)].statics.push(route);
    }
    let flow = Flow {
        destination: Destination::Address([10, 0, 0, 1].into()),
        ..from_s_to_t(&network, 7.0)
    };
    assert_eq!(forward_loads(&network, flow), [7.0, 7.0]);
    let volumes = ingest(&[&network], &[flow]);
    assert_eq!(
        Analysis::new(&network, &volumes).unwrap().loads().outcome(Outcome::Loop).bps(0),
        7.0
    );
}
