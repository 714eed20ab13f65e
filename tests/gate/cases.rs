//! The worked cases of forwarding, and the examples in `topologies/`.

use serde_json::json;

use crate::rig::{Folder, assert_has, assert_near, link, list, outline};

#[test]
fn traffic_splits_at_each_hop_and_not_over_paths() {
    let network = "defaults: {capacity: 1000}\nrouters: [S, A, B, C, D, T]\nlinks: [{from: S, to: A}, \
        {from: A, to: T, metric: 2}, {from: S, to: B}, {from: B, to: C}, {from: B, to: D}, {from: C, to: T}, {from: D, to: T}]";
    let report = Folder::new(network, "src,dst,bps\nS,T,120", "").check("");
    assert_eq!(link(&report, "S", "A")["peak_bps"], 60.0);
    assert_eq!(link(&report, "B", "C")["peak_bps"], 30.0);
    assert_eq!(link(&report, "A", "S")["peak_bps"], 0.0);
}

#[test]
fn parallel_links_each_take_a_share() {
    let network = "defaults: {capacity: 1000}\nrouters: [S, A, B, T]\n\
        links: [{from: S, to: A}, {from: S, to: A}, {from: S, to: B}, {from: A, to: T}, {from: B, to: T}]";
    let report = Folder::new(network, "src,dst,bps\nS,T,90", "").check("");
    let leaving = list(&report["links"]).iter().filter(|link| link["from"] == "S");
    let loads: Vec<_> = leaving.map(|link| json!([link["id"], link["peak_bps"]])).collect();
    assert_eq!(loads, [json!(["S-A", 30.0]), json!(["S-A#2", 30.0]), json!(["S-B", 30.0])]);
}

#[test]
fn backbone_passes_until_links_fail() {
    let folder = Folder::copy_of("topologies/backbone");
    assert_eq!(folder.check("")["verdict"], "pass");
    assert_eq!(
        outline(&folder.check("--fail links")["violations"]),
        ["utilization mad-mil -par-mad"]
    );
}

#[test]
fn sr_and_pbr_peaks_as_in_the_paper() {
    let folder = Folder::copy_of("topologies/sr-and-pbr");
    let report = folder.check("");
    for (to, peak) in [("B", 10e9), ("C", 8e9), ("D", 2e9)] {
        assert_near(&link(&report, "A", to)["peak_bps"], peak);
    }
    // Bounds that nothing meets make the report give each link's highest and lowest load.
    let bounds = "properties: [{name: high, links: A-?, max: 1k}, {name: low, links: A-?, from: A, min: 1T}]";
    let range = |rest: &str, link: &str| {
        let report = folder.require(&format!("{bounds}\n{rest}")).check("");
        let violations = list(&report["violations"]).iter().chain(list(&report["existing"]));
        let value = |name: &str| {
            violations.clone().find(|it| it["property"] == name && it["link"] == link).unwrap()["value"].clone()
        };
        json!([value("low"), value("high")])
    };
    assert_eq!(
        [range("", "A-B"), range("", "A-C"), range("", "A-D")],
        [json!([5e9, 10e9]), json!([4e9, 8e9]), json!([1e9, 2e9])]
    );
    let without_b_e = "plan: {steps: [{shutdown: B-E}]}";
    assert_eq!(
        [range(without_b_e, "A-C"), range(without_b_e, "A-D")],
        [json!([8e9, 16e9]), json!([2e9, 4e9])]
    );

    let report = folder.require("failures: {of: links, only: B-E}").check("");
    assert_eq!(report["verdict"], "pass");
    assert_near(&link(&report, "A", "C")["worst_utilization"], 16.0 / 20.0);
    assert_near(&link(&report, "A", "D")["worst_utilization"], 4.0 / 20.0);
}

#[test]
fn a_bad_middle_step_is_named_and_its_safe_order_passes() {
    let folder = Folder::copy_of("topologies/bad-middle-step");
    let report = folder.check("");
    assert_eq!(report["causes"][0]["step"], "retire E1's border links");
    let steps: Vec<_> =
        list(&report["plan"]["steps"]).iter().map(|step| step["violations"].clone()).collect();
    assert_eq!(steps, [0, 2, 2, 0, 0]);
    let moved = &report["violations"][0]["why"]["traffic"][0];
    assert_eq!(moved["paths_before"][0]["routers"], json!(["E1", "B1"]));
    assert_eq!(moved["paths_after"][0]["routers"], json!(["E1", "E3", "B1"]));
    assert_eq!(
        (&moved["wider_path"]["metric"], &moved["wider_path"]["taken_metric"]),
        (&json!(10010), &json!(10005))
    );
    assert_eq!(report["plan"]["reordering"]["order"][1], "lower the uplinks' metric");

    let last = "    - name: lower the uplinks' metric\n      metric: {tags: uplink, value: 100}\n";
    folder.edit("flowgauge.yaml", last, "").edit(
        "flowgauge.yaml",
        "core.yaml\n",
        &format!("core.yaml\n{last}"),
    );
    assert_eq!(folder.check("")["verdict"], "pass");
}

#[test]
fn a_hidden_prefix_is_traced_to_its_route_map() {
    let folder = Folder::copy_of("topologies/hidden-prefix");
    assert_eq!(
        outline(&folder.check("")["violations"]),
        ["lost", "change B-customer", "change A-B"]
    );
    let text = folder.run("load check").stdout;
    assert_has(
        &text,
        &[
            "to 203.0.113.8/29",
            "route to 203.0.113.0/24, a discard route",
            "route map from-B (network.yaml:28)",
        ],
    );
    folder.edit("network.yaml", "set: {discard: true}", "permit: true");
    assert_eq!(folder.check("")["verdict"], "pass");
}

#[test]
fn a_dormant_metric_is_named_beside_the_change_that_woke_it() {
    let folder = Folder::copy_of("topologies/dormant-metric");
    assert_eq!(outline(&folder.check("")["violations"]), ["utilization north-south"]);
    let text = folder.run("load check").stdout;
    assert_has(
        &text,
        &["local preference 200", "route map from-transit-b", "core-south has metric 1000"],
    );
    folder.edit("network.yaml", "metric: 1000", "metric: 10");
    assert_eq!(folder.check("")["verdict"], "pass");
}

#[test]
fn every_key_of_a_version_1_check_file_still_reads() {
    let report = Folder::copy_of("tests/gate/fixtures/check-v1").check("");
    assert_eq!(report["scope"]["excluded_snapshots"], 1);
    assert_eq!(list(&report["plan"]["steps"]).len(), 4);
    assert_eq!(outline(&report["violations"]), [""; 0]);
    assert_eq!(outline(&report["waived"]), ["utilization A-C -A-B"]);
}
