//! Shortest paths, areas, levels, statics and their repair.

use flowgauge_model::{Failure, Link, LinkId, Network, Router, RouterId};
use flowgauge_routing::{Igp, Routes};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::{network, paths, trace};

const SQUARE: &str = "
links:
  - {from: A, to: B}
  - {from: B, to: D}
  - {from: A, to: C}
  - {from: C, to: D}
";

#[test]
fn traffic_splits_at_each_hop() {
    let network = network("
routers: [S, A, B, C, D, T]
links: [{a: S, b: A}, {a: A, b: T, metric: 2}, {a: S, b: B}, {a: B, b: C}, {a: B, b: D}, {a: C, b: T}, {a: D, b: T}]");
    assert_eq!(paths(&network, "S T"), ["S A T 50", "S B C T 25", "S B D T 25"]);
}

#[test]
fn an_overloaded_router_is_reached_but_not_crossed() {
    let routers = "routers: {A: {}, B: {overload: true}, C: {}, D: {}}";
    let isis = network(&format!("{routers}{SQUARE}"));
    assert_eq!(paths(&isis, "A D"), ["A C D 100"]);
    assert_eq!(paths(&isis, "A B"), ["A B 100"]);
    assert_eq!(paths(&isis, "A D down=A-C"), ["A 100 NoRoute"]);
    let ospf = network(&format!("settings: {{igp: ospf}}\n{routers}{SQUARE}"));
    assert_eq!(paths(&ospf, "A D"), ["A C D 100"]);
    assert_eq!(paths(&ospf, "A D down=A-C"), ["A B D 100"]);
}

#[test]
fn an_overloaded_area_border_is_a_last_resort_for_the_other_area() {
    let network = network(
        "
settings: {igp: ospf}
routers: {A: {}, B: {overload: true, prefixes: [10.0.0.0/24]}, C: {}}
links: [{a: A, b: B, area: 1}, {a: A, b: C, area: 1}, {a: B, b: C}]",
    );
    assert_eq!(paths(&network, "A 10.0.0.1"), ["A C B 100"]);
    assert_eq!(paths(&network, "A 10.0.0.1 down=A-C"), ["A B 100"]);
}

#[test]
fn a_limit_on_paths_keeps_the_first_links() {
    let network =
        network(&format!("routers: {{A: {{max_paths: 1}}, B: {{}}, C: {{}}, D: {{}}}}{SQUARE}"));
    assert_eq!(paths(&network, "A D"), ["A B D 100"]);
    assert_eq!(paths(&network, "D A"), ["D B A 50", "D C A 50"]);
}

#[test]
fn a_path_inside_an_area_beats_a_shorter_one_outside() {
    let network = network(
        "
settings: {igp: ospf}
routers: {A: {}, B: {}, C: {prefixes: [10.0.0.0/24]}}
links: [{a: A, b: B}, {a: A, b: C, area: 1, metric: 50}, {a: B, b: C, area: 2}]",
    );
    assert_eq!(paths(&network, "A 10.0.0.1"), ["A C 100"]);
    assert_eq!(paths(&network, "B 10.0.0.1"), ["B A C 100"]);
}

#[test]
fn level_1_leaves_by_the_nearest_level_2_router() {
    let network = network(
        "
routers:
  A: {level: 1, area: one, prefixes: [10.1.0.0/24]}
  N: {level: both, area: one}
  F: {level: both, area: one}
  T: {area: two, prefixes: [10.2.0.0/24]}
links: [{a: A, b: N}, {a: A, b: F, metric: 2}, {a: N, b: T, metric: 50}, {a: F, b: T}]",
    );
    assert_eq!(paths(&network, "A 10.2.0.1"), ["A N T 100"]);
    assert_eq!(paths(&network, "A T"), ["A N T 100"]);
    assert_eq!(paths(&network, "T 10.1.0.1"), ["T F A 100"]);
    assert_eq!(paths(&network, "A 192.0.2.1"), ["A N 100 NoRoute"]);
}

#[test]
fn level_1_has_an_ipv6_default_only_where_the_igp_carries_ipv6() {
    let with = |prefix: &str| {
        network(&format!(
            "
routers:
  A: {{level: 1, area: one}}
  N: {{level: both, area: one, static: [{{prefix: '::/0', deliver: true}}]}}
  T: {{area: two, prefixes: ['{prefix}']}}
links: [{{a: A, b: N}}, {{a: N, b: T}}]"
        ))
    };
    assert_eq!(paths(&with("10.2.0.0/24"), "A 2001:db8:1::1"), ["A 100 NoRoute"]);
    assert_eq!(paths(&with("2001:db8::/48"), "A 2001:db8:1::1"), ["A N 100"]);
}

#[test]
fn a_longer_prefix_on_the_way_takes_the_traffic() {
    let network = network(&format!(
        "
routers:
  A: {{}}
  B: {{static: [{{prefix: 10.0.1.0/24, discard: true}}]}}
  C: {{static: [{{prefix: 10.0.2.0/24, via: A}}]}}
  D: {{prefixes: [10.0.0.0/16]}}{SQUARE}"
    ));
    assert_eq!(paths(&network, "A 10.0.1.1"), ["A B 50 Dropped", "A C D 50"]);
    assert_eq!(paths(&network, "A 10.0.2.1"), ["A B D 50", "A C A 50 Loop"]);
}

#[test]
fn a_floating_static_route_waits_for_the_igp_to_fail() {
    let network = network(
        "
routers:
  A: {static: [{prefix: 10.0.0.0/24, via: backup, distance: 250}]}
  B: {prefixes: [10.0.0.0/24]}
links: [{a: A, b: B}, {id: backup, a: A, b: B, igp: 'off'}]",
    );
    let used = |flow| network[trace(&network, flow).links[0].0.link()].id.as_str();
    assert_eq!([used("A 10.0.0.1"), used("A 10.0.0.1 down=A-B")], ["A-B", "backup"]);
}

#[test]
fn a_trace_of_a_billion_paths_lists_the_largest() {
    let mut network = Network::default();
    (0..=30).for_each(|at| network.routers.push(Router::new(format!("r{at}"))));
    for at in 0..60 {
        network.add_link(Link::new(format!("l{at}"), RouterId(at / 2), RouterId(at / 2 + 1), 1, 1));
    }
    let trace = trace(&network, "r0 r30");
    assert_eq!(trace.paths.len(), 64);
    assert!(trace.omitted_share > 0.999 && trace.links.iter().all(|&(_, share)| share == 0.5));
}

fn random_network(rng: &mut Pcg64Mcg) -> Network {
    let mut network = Network::default();
    let count = rng.random_range(2..12);
    for at in 0..count {
        let id = network.add_router(Router::new(format!("r{at}")));
        network[id].igp.overload = rng.random_bool(0.1);
    }
    for at in 0..count * 2 {
        let (a, step) = (rng.random_range(0..count), rng.random_range(1..count));
        let id = network.add_link(Link::new(
            format!("l{at}"),
            RouterId(a),
            RouterId((a + step) % count),
            1,
            1,
        ));
        network[id].ends.iter_mut().for_each(|end| end.metric = rng.random_range(1..4));
    }
    network
}

#[test]
fn repaired_trees_equal_new_ones_and_name_every_router_that_changed() {
    let view = |igp: &Igp, router, target| {
        (igp.distance(router, target), igp.hops(router, target).collect::<Vec<_>>())
    };
    for seed in 0..500 {
        let rng = &mut Pcg64Mcg::seed_from_u64(seed);
        let before = random_network(rng);
        let mut after = before.clone();
        let links = 0..before.links.len() as u32;
        for _ in 0..rng.random_range(1..4) {
            let link = &mut after[LinkId(rng.random_range(links.clone()))];
            link.ends[rng.random_range(0..2)].metric = rng.random_range(1..6);
            link.shut_down = rng.random_bool(0.3);
        }
        let (old, _) = Routes::new(&before)
            .under(&before.outage(&[Failure::Link(LinkId(rng.random_range(links)))]));
        let ((repaired, changes), fresh) =
            (old.after(&after, &after.outage(&[])), Routes::new(&after));
        for target in after.router_ids() {
            let named = changes
                .trees()
                .iter()
                .find(|tree| tree.0 == target)
                .map_or(&[][..], |tree| &tree.1);
            for router in after.router_ids() {
                let right = view(fresh.igp(), router, target);
                assert_eq!(view(repaired.igp(), router, target), right, "seed {seed}");
                assert_eq!(
                    named.contains(&router),
                    view(old.igp(), router, target) != right,
                    "seed {seed}"
                );
            }
        }
    }
}
