//! What each kind of property accepts and refuses.

use serde_json::json;

use crate::rig::{Folder, TRIANGLE, assert_has, assert_near, list, minutes, outline};

const NONE: [&str; 0] = [];

fn violations(folder: &Folder, rest: &str) -> Vec<String> {
    outline(&folder.require(rest).check("")["violations"])
}

#[test]
fn load_is_not_capped_and_a_full_link_is_no_violation() {
    let report = Folder::new(TRIANGLE, "src,dst,bps\nA,B,150G\nB,A,120G\nA,C,100G", "").check("");
    assert_eq!(outline(&report["violations"]), ["utilization A-B"]);
    let violation = &report["violations"][0];
    assert_eq!(
        [&violation["value"], &violation["from"], &violation["step"], &violation["time"]],
        [&json!(1.5), &json!("A"), &json!(null), &json!(null)]
    );
    assert_eq!(list(&report["links"]).len(), 6);
    assert_eq!(report["traffic"]["delivered_bps"], 370e9);
    assert!(report.get("failures").is_none());
}

#[test]
fn max_util_replaces_the_bound_on_all_links_but_not_a_narrower_one() {
    let folder = Folder::new(
        TRIANGLE,
        "src,dst,bps\nA,B,120G\nA,C,60G",
        "properties: [{max: 10%}, {links: A-C, max: 50G}]",
    );
    assert_eq!(outline(&folder.check("--max-util 130%")["violations"]), ["load A-C"]);
    assert_eq!(
        outline(&folder.check("network.yaml --flows flows.csv --max-util 1.2")["violations"]),
        NONE
    );
    assert_eq!(
        list(&folder.check("network.yaml --flows flows.csv --max-util 59%")["violations"]).len(),
        2
    );
}

#[test]
fn links_are_chosen_by_name_pattern_tag_and_direction() {
    let folder = Folder::new(TRIANGLE, "src,dst,bps\nA,B,50G\nA,C,40G\nB,C,30G", "");
    let chosen =
        |selector: &str| violations(&folder, &format!("properties: [{{max: 1G, {selector}}}]"));
    assert_eq!(chosen("links: [C-B, A-C]"), ["load A-C", "load C-B"]);
    assert_eq!(chosen("links: A-*"), ["load A-B", "load A-C"]);
    assert_eq!(chosen("links: A-*, except: A-B"), ["load A-C"]);
    assert_eq!(chosen("tags: direct"), ["load A-B"]);
    assert_eq!(chosen("to: C"), ["load A-C", "load C-B"]);
    assert_eq!(chosen("from: C"), NONE);
}

#[test]
fn the_defaults_cover_what_no_property_bounds() {
    let folder = Folder::new(TRIANGLE, "src,dst,bps\nA,B,120G\nA,C,110G", "");
    assert_eq!(violations(&folder, "properties: [{links: A-B, max: 150%}]"), ["utilization A-C"]);
    assert_eq!(violations(&folder, "properties: [{links: A-?, from: A, min: 1G}]").len(), 2);
}

#[test]
fn a_bound_applies_to_the_peak_a_percentile_or_a_sustained_period() {
    let folder = Folder::new(TRIANGLE, &minutes(&[10, 90, 20, 70, 75, 72, 30, 30, 30, 5]), "");
    let found = |bound: &str| {
        let report =
            folder.require(&format!("properties: [{{links: A-B, from: A, {bound}}}]")).check("");
        report["violations"]
            .get(0)
            .map(|it| format!("{} at {}", it["value"], &it["time"].as_str().unwrap()[11..16]))
    };
    assert_eq!(found("max: 50%").unwrap(), "0.9 at 12:01");
    assert_eq!(found("max: 50%, percentile: 90").unwrap(), "0.75 at 12:04");
    assert_eq!(found("max: 50%, percentile: 60"), None);
    assert_eq!(found("max: 50%, sustained: 3m").unwrap(), "0.7 at 12:03");
    assert_eq!(found("max: 50%, sustained: 4m"), None);
    assert_eq!(found("min: 15%").unwrap(), "0.05 at 12:09");
    assert_eq!(found("min: 15%, percentile: 90").unwrap(), "0.1 at 12:00");
    assert_eq!(found("min: 15%, sustained: 2m"), None);
    assert_eq!(folder.check("")["traffic"]["offered_bps"], 43.2e9);

    let report = folder.require("properties: [{name: hourly, max: 1%, sustained: 1h}]").check("");
    assert_eq!(report["verdict"], "inconclusive");
    assert_has(&report["inconclusive"].to_string(), &["hourly"]);
}

#[test]
fn excluded_times_are_not_judged_and_may_lack_records() {
    let flows = minutes(&[10, 10, 500, 10, 30]).replace("2026-03-02T12:03:00Z,A,B,10G\n", "");
    let folder = Folder::new(
        TRIANGLE,
        &flows,
        "exclude: [{from: 2026-03-02T12:02:00Z, to: 2026-03-02T12:03:00Z}]",
    );
    assert_eq!(folder.check("")["verdict"], "inconclusive");
    let report = folder.edit("flowgauge.yaml", "12:03", "12:04").check("");
    assert_eq!(
        [&report["verdict"], &report["links"][0]["peak_bps"]],
        [&json!("pass"), &json!(30e9)]
    );
}

#[test]
fn missing_minutes_leave_an_overload_certain_but_not_a_low_load() {
    let flows = minutes(&[10, 10, 10, 10, 60]).replace("2026-03-02T12:02:00Z,A,B,10G\n", "");
    let folder = Folder::new(TRIANGLE, &flows, "properties: [{max: 50%}]");
    assert_eq!(folder.check("")["verdict"], "fail");
    assert_eq!(
        folder.require("properties: [{links: A-B, min: 50%}]").check("")["verdict"],
        "inconclusive"
    );
}

#[test]
fn a_change_is_bounded_in_rate_or_percent_from_either_side() {
    let folder = Folder::new(TRIANGLE, "src,dst,bps\nA,B,40G\nA,C,20G", "");
    let changed = |bound: &str| {
        let plan = "plan: {steps: [{metric: {links: A-B, value: 2}}]}";
        violations(&folder, &format!("properties: [{{measure: change, {bound}}}]\n{plan}"))
    };
    assert_eq!(changed("max: +19G"), ["change A-C", "change C-B"]);
    assert_eq!(changed("max: 20G"), NONE);
    assert_eq!(changed("max: 100%"), ["change C-B"]);
    assert_eq!(changed("max: 100%, ignore_below: 21G"), NONE);
    assert_eq!(changed("min: -49%"), ["change A-B"]);
    assert_eq!(changed("min: -50%"), NONE);
    assert_eq!(changed("links: A-C, from: A, min: +30G"), ["change A-C"]);
}

#[test]
fn a_bound_may_be_looser_or_stricter_under_failure() {
    let folder = Folder::new(TRIANGLE, "src,dst,bps\nA,B,50G\nA,C,40G", "");
    let failing = |bounds: &str| {
        violations(
            &folder,
            &format!("properties: [{{{bounds}}}]\nfailures: {{of: links, only: C-B}}"),
        )
    };
    assert_eq!(failing("max: 60%"), NONE);
    assert_eq!(failing("max: 60%, under_failure: {max: 45%}"), ["utilization A-B -C-B"]);
    assert_eq!(failing("max: 45%, under_failure: {max: 60%}"), ["utilization A-B"]);
    let report =
        folder.require("properties: [{max: 60%, under_failure: {max: 90%}}]").check("--fail links");
    assert_eq!(
        [&report["verdict"], &report["failures"]["worst_utilization"]],
        [&json!("pass"), &json!(0.9)]
    );
}

const LOOP: &str = "\
defaults: {capacity: 100G}
routers:
  A: {static: [{prefix: 10.0.0.0/8, via: B}]}
  B: {static: [{prefix: 10.0.0.0/8, via: A}], prefixes: [192.0.2.0/24]}
links: [{from: A, to: B}]
";

#[test]
fn lost_traffic_has_a_tolerance_and_a_loop_has_none() {
    let folder = Folder::new(LOOP, "ingress,dst,bps\nA,192.0.2.1,98G\nA,198.51.100.1,2G", "");
    assert_eq!(violations(&folder, ""), ["lost"]);
    assert_eq!(violations(&folder, "properties: [{measure: lost, max: 2%}]"), NONE);
    assert_eq!(violations(&folder, "properties: [{measure: lost, max: 1.9G}]"), ["lost"]);
    assert_eq!(
        violations(&folder, "properties: [{measure: lost, max: 0, outcomes: dropped_by_policy}]"),
        NONE
    );

    folder.write("flows.csv", "ingress,dst,bps\nA,192.0.2.1,9G\nA,10.1.1.1,1G");
    let report = folder.require("properties: [{measure: lost, max: 50%}]").check("");
    assert_eq!(outline(&report["violations"]), ["loop"]);
    assert_near(&report["traffic"]["lost_bps"], 1e9);
    assert_eq!(report["violations"][0]["why"]["traffic"][0]["paths_after"][0]["outcome"], "loop");
}

#[test]
fn a_waiver_covers_only_what_it_names() {
    let folder = Folder::new(TRIANGLE, "src,dst,bps\nA,B,70G\nA,C,40G", "");
    let waive = |what: &str| {
        folder.require(&format!("waivers: [{{reason: on order, {what}}}]")).check("--fail links")
    };
    let report = waive("links: A-B");
    assert_eq!(outline(&report["violations"]), ["utilization A-C -A-B"]);
    assert_eq!(report["waived"][0]["waiver"], "on order");
    assert_eq!(outline(&waive("failures: A-B")["violations"]), ["utilization A-B -A-C"]);
    assert_eq!(waive("links: A-*, up_to: 110%")["verdict"], "pass");
    let report = waive("links: A-*, up_to: 109G");
    assert_eq!(list(&report["violations"]).len(), 2);
    assert_has(
        &report["notes"].to_string(),
        &["flowgauge.yaml:3: this waiver covers no violation"],
    );
}

#[test]
fn a_peering_port_is_a_link_that_can_fill() {
    let network = "defaults: {asn: 1}\nrouters: [A]\npeers: {transit: {asn: 2, announce: [0.0.0.0/0]}}\n\
        links: [{from: A, to: transit, capacity: 10G}]";
    let report = Folder::new(network, "ingress,dst,bps\nA,192.0.2.1,11G", "").check("");
    assert_eq!(outline(&report["violations"]), ["utilization A-transit"]);
}

#[test]
fn a_sampled_load_near_its_bound_is_inconclusive() {
    let folder = Folder::new(TRIANGLE, "src,dst,bps\nA,B,50G\nA,C,20G", "");
    folder.run("load ingest --out flows.store").exits(0);
    let verdict = |limit: &str| {
        let report = folder
            .check(&format!("network.yaml --store flows.store --sample 3G --max-util {limit}"));
        assert_has(&report["notes"].to_string(), &["off by 3 Gbit/s or 5%"]);
        report["verdict"].clone()
    };
    assert_eq!(
        ["44%", "49%", "51%", "56%"].map(verdict),
        ["fail", "inconclusive", "inconclusive", "pass"]
    );
}

#[test]
fn an_unknown_ingress_is_inconclusive_unless_it_has_a_tolerance() {
    let folder = Folder::new(TRIANGLE, "exporter,dst,bps\nA,B,99G\n192.0.2.9,B,1G", "");
    let report = folder.check("");
    assert_eq!(
        [&report["verdict"], &report["traffic"]["unknown_ingress_bps"]],
        [&json!("inconclusive"), &json!(1e9)]
    );
    assert_has(&report["inconclusive"].to_string(), &["192.0.2.9"]);
    let verdict = |max: &str| {
        folder
            .require(&format!(
                "properties: [{{measure: lost, outcomes: unknown_ingress, max: {max}}}]"
            ))
            .check("")["verdict"]
            .clone()
    };
    assert_eq!([verdict("1%"), verdict("0.5%")], ["pass", "fail"]);
}
