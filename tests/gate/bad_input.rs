//! Mistakes exit 2 with the file, the line and the value, and never pass in silence.

use flowgauge_testkit::{fuzz_rounds, mutants};

use crate::rig::{Folder, Outcome, TRIANGLE, assert_has, minutes};

const FLOWS: &str = "src,dst,bps\nA,B,1G";

#[test]
fn mistakes_in_a_check_file_are_named_with_their_line() {
    let folder = Folder::new(TRIANGLE, FLOWS, "");
    for (rest, problem) in [
        ("propertys: []", "propertys"),
        ("format_version: 2", "format_version: 1"),
        ("properties: [{max: 80}]", "`80` needs a unit"),
        ("properties: [{max: -5G}]", "is negative"),
        ("properties: [{name: x}]", "needs `max` or `min`"),
        ("properties: [{max: 1G, min: 2G}]", "is above the `max`"),
        ("properties: [{max: 80%, under_failure: {max: 90G}}]", "both be rates"),
        ("properties: [{max: 1G, links: [A-B, A-X]}]", "no link matches `A-X`"),
        ("properties: [{max: 1G, tags: cor}]", "no tag matches `cor`"),
        (
            "properties: [{max: 1G, tags: direct, from: C}]",
            "there are no links tagged direct from C",
        ),
        ("properties: [{max: 1G, percentile: 0.95}]", "`0.95` is not a percentile"),
        ("properties: [{max: 1G, percentile: 95, sustained: 5m}]", "not both"),
        ("properties: [{max: 1G, measure: lost, links: A-B}]", "whole network"),
        ("properties: [{name: x, max: 1G}, {name: x, max: 2G}]", "is called `x`"),
        ("failures: {of: fibres}", "`fibres` cannot fail"),
        ("failures: {of: srlgs}", "no srlgs to fail"),
        ("failures: {of: links, only: A-X}", "matches `A-X`"),
        ("exclude: [{from: 2026-03-02, to: 2026-03-01}]", "is not after"),
        ("waivers: [{links: A-B}]", "reason"),
        ("waivers: [{reason: tired}]", "would waive everything"),
        ("waivers: [{reason: r, properties: no loop}]", "did you mean `no loops`"),
        ("plan: {steps: []}", "from 1 step"),
        ("plan: {steps: [{shutdown: A-X}]}", "no link or router matches `A-X`"),
        ("plan: {steps: [{undrain: A-B}]}", "no earlier step drains `A-B`"),
        ("plan: {steps: [{metric: {links: A-B, value: 0}}]}", "the metric `0`"),
        ("plan: {steps: [{metric: {value: 5}}]}", "say which links"),
        (
            "plan: {steps: [{after: later, drain: A}, {name: later, drain: B}]}",
            "no earlier step is called `later`",
        ),
        ("plan: {steps: [{apply: {links: [{from: A, to: X}]}}]}", "unknown router `X`"),
    ] {
        folder.require(rest).run("load check").refuses(&["flowgauge.yaml:3", problem]);
    }
    folder
        .require(&format!("properties: {}", "[".repeat(50_000)))
        .run("load check")
        .refuses(&["flowgauge.yaml"]);
}

#[test]
fn mistakes_in_flows_and_flags_are_named() {
    let folder = Folder::new(TRIANGLE, FLOWS, "");
    folder.run("load check network.yaml").refuses(&["--flows"]);
    folder
        .write("bare/notes.txt", "")
        .run("load check bare")
        .refuses(&["no flowgauge.yaml", "load init"]);
    let timed =
        Folder::new(TRIANGLE, &minutes(&[1, 2, 3]), "properties: [{max: 1G, sustained: 2m}]");
    timed.run("load check --busiest 2").refuses(&["flowgauge.yaml:3", "need every snapshot"]);
    folder.run("load check absent").refuses(&["absent"]);
    folder.run("load check --up-to 2").refuses(&["--up-to needs --fail"]);
    folder.run("load check --fail links --up-to 0").refuses(&["--up-to"]);
    folder.run("load check --max-util 80").refuses(&["80%"]);
    folder
        .write("flows.csv", "src,dst,bps\nA,B,1G\nA,X,1G")
        .run("load check")
        .refuses(&["flows.csv:3", "`X`"]);
    folder
        .write("flows.csv", "src,dst,bps\nA,B,-4")
        .run("load check")
        .refuses(&["flows.csv:2", "`-4`"]);
    folder
        .write("flows.csv", "src,dst,bps\n")
        .run("load check")
        .refuses(&["flows.csv", "no flows"]);
    folder.write("flows.csv", FLOWS).edit("network.yaml", "defaults: {capacity: 100G}\n", "");
    folder.run("load check").refuses(&["network.yaml:3", "--default-capacity"]);
    assert_eq!(folder.check("--default-capacity 2G")["links"][0]["peak_utilization"], 0.5);
}

#[test]
fn damaged_check_files_never_panic() {
    let folder = Folder::copy_of("tests/gate/fixtures/check-v1");
    let sample = folder.read("flowgauge.yaml");
    for mutant in mutants(sample.as_bytes()).take(fuzz_rounds(60)) {
        let run = folder.write("flowgauge.yaml", &mutant).run("load check");
        assert!(run.status <= 3, "{}\n{}", String::from_utf8_lossy(&mutant), run.stderr);
    }
}

#[test]
fn the_starter_passes_with_and_without_its_comments_and_replaces_nothing() {
    let folder = Folder::empty();
    assert_has(&folder.run("load init wan").stdout, &["Next: flowgauge load check wan"]);
    assert_eq!(folder.check("wan")["verdict"], "pass");
    folder.edit("wan/flowgauge.yaml", "\n#  ", "\n  ");
    for key in ["failures", "exclude", "waivers", "plan"] {
        folder.edit("wan/flowgauge.yaml", &format!("#{key}"), key);
    }
    assert_eq!(folder.check("wan")["plan"]["steps"][1]["name"], "shut A-B down");
    let edited = folder.read("wan/flowgauge.yaml");
    folder.run("load init wan").refuses(&["exists already"]);
    assert_eq!(folder.read("wan/flowgauge.yaml"), edited);

    folder.write("own/my: net.yaml", TRIANGLE).write("own/day.csv", FLOWS);
    assert_eq!(folder.run("load init own --network 'my: net.yaml' --flows day.csv").status, 0);
    assert_eq!(folder.check("own")["traffic"]["offered_bps"], 1e9);
}
