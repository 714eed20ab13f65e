//! Computed loads against interface counters.

use serde_json::{Value, json};

use crate::rig::{Folder, Outcome, TRIANGLE, assert_has, assert_near, minutes};

fn folder(flows: &str) -> Folder {
    let named = "from_interface: {name: et-0/0/1, if_index: 7}, to_interface: et-0/0/2";
    Folder::new(&TRIANGLE.replace("tags: direct", named), flows, "")
}

fn audit(folder: &Folder, counters: &str) -> Value {
    folder
        .write("counters.csv", counters)
        .run("load audit --counters counters.csv --format json")
        .json()
}

#[test]
fn agreement_is_the_mean_of_min_over_max_weighted_by_load() {
    let folder = folder("src,dst,bps\nA,B,80G\nA,C,20G\nC,B,5G");
    let report = audit(&folder, "from,to,bps\nA,C,10G\nA,B,100G\nB,A,0");
    assert_near(&report["agreement"], (100.0 * 0.8 + 10.0 * 0.5) / 110.0);
    assert_near(&report["computed_over_measured"], 100.0 / 110.0);
    assert_eq!(
        [&report["links"][0]["id"], &report["unmeasured_links"]],
        [&json!("A-B"), &json!(1)]
    );
    let run = folder.run("load audit --counters counters.csv --min-agreement 80%");
    assert_eq!(run.status, 1);
    assert_has(&run.stdout, &["Agreement: 77.3%", "A → B"]);
    assert_eq!(folder.run("load audit --counters counters.csv --min-agreement 77%").status, 0);
}

#[test]
fn counters_read_alike_however_they_name_the_link() {
    let folder = folder("src,dst,bps\nA,B,2G");
    for counters in [
        "router,link,out_bps\nA,A-B,2.5G",
        "Polled today\n\nDevice;Interface;Out (Gbit/s)\r\na;ET-0/0/1;2,5\r\nA;lo0;9\r\n",
        "host,ifIndex,tx_mbps\nA,7,2500",
        "router,interface,in_bps\nB,et-0/0/2,2.5G",
        "router,interface,in_bps,out_bps\nB,et-0/0/2,9G,\nA,et-0/0/1,,2.5G",
    ] {
        assert_eq!(audit(&folder, counters)["agreement"], 0.8, "{counters}");
    }
}

#[test]
fn only_the_times_that_both_cover_are_compared() {
    let folder = folder(&minutes(&[8, 16, 40, 40, 80, 80]));
    let rates = "time,router,link,bps\n2026-03-02T11:58:00Z,A,A-B,99G\n2026-03-02T12:00:00Z,A,A-B,12G\n2026-03-02T12:02:00Z,A,A-B,40G";
    assert_near(&audit(&folder, rates)["agreement"], 1.0);
    // The counter is reset between the second poll and the third.
    let octets = "time,router,ifIndex,ifHCOutOctets\n2026-03-02T12:00:00Z,A,7,1000\n2026-03-02T12:02:00Z,A,7,180000001000\n\
        2026-03-02T12:04:00Z,A,7,5\n2026-03-02T12:05:00Z,A,7,600000000005";
    let link = &audit(&folder, octets)["links"][0];
    assert_near(&link["measured_bps"], (12e9 * 2.0 + 80e9) / 3.0);
    assert_near(&link["agreement"], 1.0);
}

#[test]
fn counters_that_cannot_be_compared_are_refused() {
    let folder = folder(&minutes(&[8, 16]));
    let refuses = |counters: &str, words: &[&str]| {
        folder
            .write("counters.csv", counters)
            .run("load audit --counters counters.csv")
            .refuses(words);
    };
    refuses("router,link,bps\nA,eth9,1G", &["counters.csv", "`eth9` of `A`"]);
    refuses("router,link,bps\nA,A-B,fast", &["counters.csv:2", "`fast`"]);
    refuses("router,link,bps\nA,A-B,1G\nA,7,1G", &["counters.csv:3", "two rows"]);
    refuses("router,link,errors\nA,A-B,1", &["counters.csv:1", "`out_bps`"]);
    refuses("time,router,link,bps\n2020-01-01,A,A-B,1G", &["during the time of the flows"]);
}
