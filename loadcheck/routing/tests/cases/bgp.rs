//! The decision process, reflection, transport and convergence.

use flowgauge_model::{Destination, Network};
use flowgauge_routing::Destinations;

use crate::{network, paths, trace};

/// A hears 192.0.2.0/24 from the peers X and Y, through the borders B and C. C is the farther.
fn two_exits(x: &str, y: &str, a: &str) -> Network {
    network(&format!(
        "
defaults: {{asn: 65000}}
routers: {{A: {{bgp: {{{a}}}}}, B: {{}}, C: {{}}}}
peers:
  X: {{asn: 64501, announce: [{{prefix: 192.0.2.0/24, {x}}}]}}
  Y: {{asn: 64501, announce: [{{prefix: 192.0.2.0/24, {y}}}]}}
links: [{{a: A, b: B}}, {{a: A, b: C, metric: 2}}, {{a: B, b: X}}, {{a: C, b: Y}}]
full_mesh: all"
    ))
}

#[test]
fn each_step_of_the_decision_outranks_the_next() {
    let cases = [
        ("", "", "", "A B X 100"),
        ("med: 9", "med: 5", "", "A C Y 100"),
        ("origin: egp", "med: 5", "", "A C Y 100"),
        ("as_path: '1 2'", "as_path: '1', origin: incomplete", "", "A C Y 100"),
        ("", "as_path: '1 2', local_pref: 200", "", "A C Y 100"),
        ("", "", "neighbors: [{name: C, weight: 5}]", "A C Y 100"),
    ];
    for (x, y, a, path) in cases {
        assert_eq!(paths(&two_exits(x, y, a), "A 192.0.2.1"), [path], "{x} against {y}");
    }
}

#[test]
fn a_route_says_which_rule_chose_it() {
    let network = two_exits("", "", "");
    let rule = |flow| trace(&network, flow).paths[0].hops[0].decision.route.as_ref().unwrap().rule;
    assert_eq!(rule("A 192.0.2.1"), "lowest IGP cost to the next hop");
    assert_eq!(rule("B 192.0.2.1"), "eBGP over iBGP");
    assert_eq!(rule("A 192.0.2.1 down=B-X"), "only route");
}

#[test]
fn weights_survive_recursion_and_shares_on_one_link_add_up() {
    let network = network(
        "
defaults: {asn: 65000}
routers:
  A: {}
  M: {}
  N: {}
  E: {announce: [{prefix: 192.0.2.0/24, bandwidth: 1}]}
  F: {announce: [{prefix: 192.0.2.0/24, bandwidth: 4}]}
links: [{a: A, b: M}, {a: A, b: N}, {a: M, b: E}, {a: M, b: F}, {a: N, b: F}]
full_mesh: [A, E, F]",
    );
    assert_eq!(paths(&network, "A 192.0.2.1"), ["A M E 20", "A M F 40", "A N F 40"]);
    assert!((trace(&network, "A 192.0.2.1").links[0].1 - 0.6).abs() < 1e-12);
}

#[test]
fn only_labels_cross_a_core_without_bgp() {
    let text = "
defaults: {asn: 65000}
routers: {A: {}, P: {}, E: {announce: [192.0.2.0/24]}}
links: [{a: A, b: P}, {a: P, b: E}]
full_mesh: [A, E]";
    assert_eq!(paths(&network(text), "A 192.0.2.1"), ["A P E 100"]);
    let by_hop = network(&format!("settings: {{transport: ip}}{text}"));
    assert_eq!(paths(&by_hop, "A 192.0.2.1"), ["A P 100 NoRoute"]);
}

#[test]
fn a_reflector_hides_the_nearer_exit_unless_it_sends_all_paths() {
    let with = |add_path| {
        network(&format!(
            "
defaults: {{asn: 65000}}
routers:
  R: {{bgp: {{neighbors: [{{name: [A, E, F], client: true, add_path: {add_path}}}]}}}}
  A: {{}}
  E: {{announce: [192.0.2.0/24]}}
  F: {{announce: [192.0.2.0/24]}}
links: [{{a: R, b: E}}, {{a: R, b: A, metric: 5}}, {{a: A, b: F}}]"
        ))
    };
    assert_eq!(paths(&with(false), "A 192.0.2.1"), ["A R E 100"]);
    assert_eq!(paths(&with(true), "A 192.0.2.1"), ["A F 100"]);
}

#[test]
fn an_aggregate_lasts_while_something_inside_it_does() {
    let network = network(
        "
routers:
  G: {asn: 100}
  A: {asn: 200, bgp: {aggregates: [{prefix: 10.0.0.0/8, summary_only: true}]}}
peers: {X: {asn: 300, announce: [10.1.0.0/16]}}
links: [{a: G, b: A}, {a: A, b: X}]",
    );
    assert_eq!(paths(&network, "G 10.1.0.1"), ["G A X 100"]);
    assert_eq!(
        trace(&network, "G 10.1.0.1").paths[0].hops[0].decision.route.as_ref().unwrap().destination,
        "10.0.0.0/8"
    );
    assert_eq!(paths(&network, "G 10.2.0.1"), ["G A 100 Dropped"]);
    assert_eq!(paths(&network, "G 10.2.0.1 down=A-X"), ["G 100 NoRoute"]);
}

/// Griffin's bad gadget: each AS prefers the way through its neighbour, if that is direct.
#[test]
fn an_oscillation_names_its_prefix() {
    let network = network(
        "
routers:
  A: {asn: 1, bgp: {neighbors: [{name: B, import: like}, {name: C, import: never}]}}
  B: {asn: 2, bgp: {neighbors: [{name: C, import: like}, {name: A, import: never}]}}
  C: {asn: 3, bgp: {neighbors: [{name: A, import: like}, {name: B, import: never}]}}
peers: {X: {asn: 9, announce: [192.0.2.0/24]}}
links: [{a: A, b: B}, {a: B, b: C}, {a: C, b: A}, {a: A, b: X}, {a: B, b: X}, {a: C, b: X}]
route_maps:
  like: [{match: {as_path: '^[0-9] 9$'}, set: {local_pref: 200}}]
  never: [{deny: true}]",
    );
    assert_eq!(trace(&network, "A 192.0.2.1").unconverged, "192.0.2.0/24".parse().ok());
    assert_eq!(trace(&network, "A 192.0.2.1 down=A-B").unconverged, None);
}

#[test]
fn prefixes_share_a_destination_until_policy_tells_them_apart() {
    let network = network(
        "
routers: {A: {asn: 1, bgp: {neighbors: [{name: X, import: in}]}}}
peers: {X: {asn: 9, announce: [10.0.1.0/24, 10.0.2.0/24, 10.0.3.0/24, 10.0.4.0/25]}}
links: [{a: A, b: X}]
route_maps: {in: [{match: {prefix: ['deny 10.0.3.0/24', '10.0.0.0/8 le 24']}}]}",
    );
    let destinations = Destinations::new(&network);
    let [one, two, three, four] =
        [1, 2, 3, 4].map(|n| destinations.find(Destination::Address([10, 0, n, 1].into())));
    assert!(one == two && three == four && one != three);
    assert_eq!(paths(&network, "A 10.0.2.1"), ["A X 100"]);
    assert_eq!(paths(&network, "A 10.0.4.1"), ["A 100 NoRoute"]);
}
