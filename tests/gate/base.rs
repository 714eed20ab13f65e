//! Before and after: only what is new or worse fails.

use serde_json::json;

use crate::rig::{Folder, Outcome, TRIANGLE, assert_has, link, outline};

const FLOWS: &str = "src,dst,bps\nA,B,40G\nA,C,110G";

#[test]
fn an_old_violation_fails_only_if_it_gets_worse() {
    let folder = Folder::new(&TRIANGLE.replace("to: C}", "to: C, capacity: 105G}"), FLOWS, "");
    let report = folder.write("old/network.yaml", TRIANGLE).check("--base old");
    assert_eq!(report["verdict"], "pass");
    assert_eq!(outline(&report["existing"]), ["utilization A-C"]);
    assert_has(&folder.run("load check --base old").stdout, &["Already in the base"]);

    let report =
        folder.edit("network.yaml", "tags: direct", "metric: 2").check("--base old/network.yaml");
    assert_eq!(outline(&report["violations"]), ["utilization A-C"]);
    assert_eq!(
        [&report["violations"][0]["base_value"], &report["existing"]],
        [&json!(1.1), &json!([])]
    );
    assert_eq!(link(&report, "A", "C")["base_peak_bps"], 110e9);
}

#[test]
fn links_are_matched_by_id_whatever_their_order_and_direction() {
    let folder = Folder::new(TRIANGLE, FLOWS, "");
    folder.write("old/flowgauge.yaml", "network: other.yaml\ndefault_capacity: 100G");
    folder.write("old/other.yaml", "routers: [C, B, A]\nlinks: [{from: C, to: B}, {id: A-C, from: C, to: A}, {from: A, to: B}]");
    assert_eq!(folder.check("--base old --fail links")["violations"], json!([]));
}

#[test]
fn a_new_weak_spot_fails_beside_a_larger_old_one() {
    let network = TRIANGLE.replace("[A, B, C]", "[A, B, C, D]") + "  - {from: A, to: D}\n";
    let folder = Folder::new(
        &network.replace("  - {from: C, to: B}\n", ""),
        "src,dst,bps\nA,D,90G\nA,B,1G",
        "",
    );
    let report = folder.write("old.yaml", network).check("--base old.yaml --fail links");
    assert_eq!(outline(&report["violations"]), ["lost -A-B"]);
}

#[test]
fn a_git_revision_is_read_without_touching_the_repository() {
    let folder = Folder::empty();
    let git = |arguments: &str| folder.0.run(&format!("git {arguments}")).exits(0).stdout;
    let network = TRIANGLE.replace(
        "[A, B, C]",
        "\n  A: {static: [{prefix: 10.0.0.0/8, via: B}]}\n  B: {prefixes: [10.0.0.0/8]}\n  C:",
    );
    folder.write("net/network.yaml", &network);
    git("init -q");
    git("add .");
    git("commit -q -m start");
    // The check file is new in this change, and the network lies outside its folder.
    folder.write("wan/flowgauge.yaml", "network: ../net/network.yaml\nflows: flows.csv");
    folder.write("wan/flows.csv", "ingress,dst,bps\nA,10.0.0.1,60G\nC,10.0.0.1,60G");
    assert_eq!(folder.check("wan --base HEAD")["verdict"], "pass");

    folder.edit("net/network.yaml", "via: B", "via: C");
    let status = git("status --short");
    let report = folder.check("wan --base HEAD");
    assert_eq!(outline(&report["violations"]), ["utilization C-B"]);
    let decision = &report["violations"][0]["why"]["traffic"][0]["decision"];
    assert_has(decision["before"].as_str().unwrap(), &["(HEAD:", "net/network.yaml:3) via B"]);
    assert_eq!(folder.check("wan --base HEAD"), report);
    assert_eq!(
        folder.check("net/network.yaml --flows wan/flows.csv --base HEAD")["verdict"],
        "fail"
    );
    assert_eq!(git("status --short"), status);
    let kept = folder.run("load check wan --base HEAD --list-inputs scratch").json();
    assert_eq!(folder.check(&format!("wan --base {}", kept["base"]))["verdict"], "fail");
    folder.write(
        "wan/outside.flowgauge.yaml",
        format!("network: {:?}\nflows: flows.csv", folder.path().join("net/network.yaml")),
    );
    folder
        .run("load check wan/outside.flowgauge.yaml --base HEAD")
        .refuses(&["is not in the revision"]);
    folder
        .run("load check wan --base nowhere")
        .refuses(&["`nowhere` is neither a path nor a git revision"]);
    folder.run("load check wan --base=--help").refuses(&["neither a path nor a git revision"]);
}

#[test]
fn every_input_is_listed_for_other_machines() {
    let folder = Folder::copy_of("topologies/bad-middle-step");
    let listing = folder
        .write("old.yaml", TRIANGLE)
        .run("load check --base old.yaml --fail links --list-inputs scratch")
        .json();
    let files = ["./flowgauge.yaml", "network.yaml", "old.yaml", "./core.yaml"];
    assert_eq!(
        listing,
        json!({"network": ".", "files": files, "flows": ["./flows.csv"], "base": null, "sweeps": true})
    );
}
