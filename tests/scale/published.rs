//! The published loads of public topologies.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use flowgauge_testkit::data;
use serde_json::Value;

use crate::Desk;

fn report(desk: &Desk, network: &Path, flows: &Path, more: &str) -> Value {
    let run = desk
        .run(&format!("load check {network:?} --flows {flows:?} --format json --explain 0 {more}"));
    serde_json::from_str(&run.stdout).expect(&run.stderr)
}

fn highest(report: &Value, key: &str) -> f64 {
    report["links"]
        .as_array()
        .unwrap()
        .iter()
        .map(|link| link[key].as_f64().unwrap())
        .fold(0.0, f64::max)
}

fn assert_defo(name: &str, intact: &str, failed: Option<(u64, &str)>) {
    let Some(folder) = data("topologies/defo") else { return };
    let [graph, demands] = ["graph", "demands"].map(|kind| folder.join(format!("{name}.{kind}")));
    let report = report(
        &Desk::empty(),
        &graph,
        &demands,
        if failed.is_some() { "--fail links" } else { "" },
    );
    assert_eq!(format!("{:.6}", highest(&report, "peak_utilization")), intact);
    if let Some((scenarios, worst)) = failed {
        assert_eq!(report["failures"]["scenarios"], scenarios);
        assert_eq!(
            format!("{:.6}", report["failures"]["worst_utilization"].as_f64().unwrap()),
            worst
        );
    }
}

#[test]
fn the_small_defo_instances() {
    assert_defo("synth50", "0.937274", None);
    assert_defo("synth100", "2.580937", None);
    assert_defo("rf1755", "1.423285", Some((161, "3.059448")));
}

#[test]
fn rf1239_and_its_single_failures() {
    assert_defo("rf1239", "1.244494", Some((972, "1.690952")));
}

#[test]
fn synth100_with_unit_metrics() {
    let Some(folder) = data("topologies/defo") else { return };
    let unit_metric = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [label, from, to, _, capacity, delay] if label != "label" => {
            format!("{label} {from} {to} 1 {capacity} {delay}\n")
        }
        _ => format!("{line}\n"),
    };
    let (desk, text) = (Desk::empty(), fs::read_to_string(folder.join("synth100.graph")).unwrap());
    fs::write(desk.path("unit.graph"), text.lines().map(unit_metric).collect::<String>()).unwrap();
    let report = report(&desk, &desk.path("unit.graph"), &folder.join("synth100.demands"), "");
    assert_eq!(format!("{:.6}", highest(&report, "peak_utilization")), "2.325262");
}

#[test]
fn topohubs_loads_under_uniform_demand() {
    let Some(folder) = data("topologies/topohub") else { return };
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|kind| kind == "json")).collect();
    assert!(!files.is_empty());
    for path in files {
        let (desk, published): (_, Value) =
            (Desk::empty(), serde_json::from_slice(&fs::read(&path).unwrap()).unwrap());
        let nodes = published["nodes"].as_array().unwrap();
        let name = |node: &Value| {
            let (name, id) =
                (node["name"].as_str().unwrap(), node["id"].to_string().replace('"', ""));
            let repeats = nodes.iter().filter(|other| other["name"] == name).count() > 1;
            if repeats { format!("{name}#{id}") } else { name.to_owned() }
        };
        let mut flows = "src,dst,bps\n".to_owned();
        for (from, to) in nodes.iter().flat_map(|from| nodes.iter().map(move |to| (from, to))) {
            writeln!(flows, "\"{}\",\"{}\",1", name(from), name(to)).unwrap();
        }
        fs::write(desk.path("flows.csv"), flows).unwrap();
        let report = report(&desk, &path, &desk.path("flows.csv"), "--default-capacity 1G");
        let (links, busiest) = (report["links"].as_array().unwrap(), highest(&report, "peak_bps"));

        for edge in published["edges"].as_array().unwrap() {
            let [source, target] = ["source", "target"]
                .map(|end| name(nodes.iter().find(|node| node["id"] == edge[end]).unwrap()));
            for (from, to, key) in [(&source, &target, "ecmp_fwd"), (&target, &source, "ecmp_bwd")]
            {
                let link =
                    links.iter().find(|link| link["from"] == **from && link["to"] == **to).unwrap();
                let (ours, theirs) = (
                    100.0 * link["peak_bps"].as_f64().unwrap() / busiest,
                    edge[key]["uni"].as_f64().unwrap(),
                );
                assert!(
                    (ours - theirs).abs() < 0.005_001,
                    "{path:?}, {from} to {to}: {ours}, not {theirs}"
                );
            }
        }
    }
}
