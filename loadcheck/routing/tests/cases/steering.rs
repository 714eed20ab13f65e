//! SR policies, PBR and VRFs.

use flowgauge_model::Network;

use crate::{network, paths};

/// A reaches E directly, and by the longer ways through B and through C.
fn with_a(settings: &str, a: &str) -> Network {
    network(&format!("
settings: {{{settings}}}
defaults: {{asn: 65000}}
routers:
  A: {a}
  B: {{}}
  C: {{}}
  E: {{announce: [192.0.2.0/24, {{prefix: 198.51.100.0/24, color: 7}}]}}
  F: {{announce: [192.0.2.0/24]}}
peers: {{X: {{asn: 64501}}}}
links: [{{a: A, b: E}}, {{a: A, b: B}}, {{a: B, b: E}}, {{a: A, b: C}}, {{a: C, b: E}}, {{a: A, b: F, metric: 5}}, {{a: X, b: A}}]
full_mesh: all"))
}

#[test]
fn segment_lists_share_by_weight_while_they_are_up() {
    let lists = "[{weight: 8, segments: [A-B, B-E]}, {weight: 2, segments: [C, E]}]";
    let network =
        with_a("", &format!("{{sr_policies: [{{endpoint: E, segment_lists: {lists}}}]}}"));
    assert_eq!(paths(&network, "A 192.0.2.1"), ["A B E 80", "A C E 20"]);
    assert_eq!(paths(&network, "A 192.0.2.1 down=B-E"), ["A C E 100"]);
    assert_eq!(paths(&network, "A E"), ["A B E 80", "A C E 20"]);
}

#[test]
fn the_fallback_of_an_invalid_policy_is_a_setting() {
    for (fallback, path) in [("igp", "A E 100"), ("withdraw", "A F 100"), ("drop", "A 100 Dropped")]
    {
        let network = with_a(
            &format!("sr_fallback: {fallback}"),
            "{sr_policies: [{endpoint: E, segments: [A-B, B-E]}]}",
        );
        assert_eq!(paths(&network, "A 192.0.2.1 down=B-E"), [path]);
    }
}

#[test]
fn so_is_the_fate_of_a_dscp_without_a_policy() {
    for (setting, path) in
        [("igp", "A E 100"), ("lowest_policy", "A C E 100"), ("drop", "A 100 Dropped")]
    {
        let policies =
            "[{endpoint: E, dscp: ef, segments: [B, E]}, {endpoint: E, dscp: 8, segments: [C, E]}]";
        let network =
            with_a(&format!("unmatched_dscp: {setting}"), &format!("{{sr_policies: {policies}}}"));
        assert_eq!(paths(&network, "A 192.0.2.1 dscp=46"), ["A B E 100"]);
        assert_eq!(paths(&network, "A 192.0.2.1"), [path]);
    }
}

#[test]
fn a_colour_selects_a_tunnel_that_may_end_early() {
    let network = with_a("", "{sr_policies: [{endpoint: E, color: 7, segments: [B]}]}");
    assert_eq!(paths(&network, "A 198.51.100.1"), ["A B E 100"]);
    assert_eq!(paths(&network, "A 192.0.2.1"), ["A E 100"]);
}

#[test]
fn pbr_matches_interface_source_and_destination() {
    let network = with_a(
        "",
        "
    sr_policies: [{endpoint: E, dscp: 5, segments: [C, E]}]
    pbr:
      - {interface: X, destination: 192.0.2.128/25, via: B}
      - {source: 20.0.0.0/8, remark: 5}
      - {dscp: 1, drop: true}",
    );
    assert_eq!(paths(&network, "A 192.0.2.200 over=X-A"), ["A B E 100"]);
    assert_eq!(paths(&network, "A 192.0.2.200 over=X-A down=A-B"), ["A E 100"]);
    assert_eq!(paths(&network, "A 192.0.2.200"), ["A E 100"]);
    assert_eq!(paths(&network, "A 192.0.2.1 over=X-A"), ["A E 100"]);
    assert_eq!(paths(&network, "A 192.0.2.1 src=20.0.0.1"), ["A C E 100"]);
    assert_eq!(paths(&network, "A 192.0.2.1 dscp=1"), ["A 100 Dropped"]);
}

#[test]
fn a_vrf_keeps_its_own_routes_across_the_core() {
    let network = network(
        "
settings: {transport: ip}
defaults: {asn: 65000}
routers:
  A: {static: [{prefix: 0.0.0.0/0, vrf: red, to_vrf: default}]}
  P: {prefixes: [10.0.0.0/8, 192.0.2.0/24]}
  E: {}
peers: {X: {asn: 1}, Y: {asn: 2, announce: [10.0.0.0/8]}}
links: [{a: X, b: A, vrf: red}, {a: A, b: P}, {a: P, b: E}, {a: E, b: Y, vrf: red}]
full_mesh: [A, E]",
    );
    assert_eq!(paths(&network, "A 10.0.0.1 over=X-A"), ["A P E Y 100"]);
    assert_eq!(paths(&network, "A 10.0.0.1"), ["A P 100"]);
    assert_eq!(paths(&network, "A 192.0.2.1 over=X-A"), ["A P 100"]);
}
