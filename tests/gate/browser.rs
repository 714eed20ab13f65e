//! The HTML report, used in a real browser.

use std::process::Command;

use flowgauge_testkit::{Judge, Run, need};
use serde_json::{Value, json};

use crate::reports::{AWKWARD, awkward_check};
use crate::rig::{Folder, assert_has, number};

/// What the scripts below share. They see the page as a reader does: through its elements.
const HELPERS: &str = r##"
const one = (selector) => document.querySelector(selector);
const texts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent);
const set = (selector, value, event) => { one(selector).value = value; one(selector).dispatchEvent(new Event(event)); };
const redPixels = (selector) => {
  const canvas = one(selector + " canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let at = 0; at < data.length; at += 4) count += data[at] > 180 && data[at + 1] < 60 && data[at + 3] > 100;
  return count;
};
"##;

/// Opens the report of a check, runs `script` in it, and returns the script's result.
fn browse(folder: &Folder, flags: &str, script: &str) -> Value {
    let page = folder.run(&format!("load check --format html {flags}")).stdout;
    assert!(!page.contains("http://") && !page.contains("https://") && !page.contains(" src="));
    let probe = format!(
        "<script>{HELPERS}\nconst result = (() => {{ {script} }})();\n\
         document.body.textContent = 'RESULT' + JSON.stringify(result).replace(/[<>&]/g, (c) => '\\\\u00' + c.charCodeAt().toString(16));</script>"
    );
    folder.write("page.html", page.replace("</body>", &probe));
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]);
    chromium.args(["--enable-logging=stderr", "--window-size=1280,900", "--dump-dom"]);
    // Chromium's sandbox refuses to start as root.
    chromium.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}/profile", folder.path().display()));
    let run = Run::of(chromium.arg(format!("file://{}/page.html", folder.path().display())));
    assert!(!run.stderr.contains("Uncaught"), "{}", run.stderr);
    let result =
        run.stdout.split_once("<body>RESULT").and_then(|(_, rest)| rest.split_once("</body>"));
    serde_json::from_str(result.unwrap_or_else(|| panic!("no result: {}", run.stderr)).0).unwrap()
}

#[test]
fn the_page_opens_on_the_cause_and_follows_the_reader() {
    if !need(&[Judge::Chromium]) {
        return;
    }
    let script = r##"
        const state = () => ({ chosen: one("#chosen").textContent, view: one("#after select").selectedOptions[0].text,
            red: [redPixels("#before") > 0, redPixels("#after") > 0], readout: one("#readout").textContent });
        const opening = state();
        const points = [...document.querySelectorAll("#chart polyline")].map((line) => line.points.length);
        one('[data-cause="1"] [data-link]').click();
        const second = state();
        set("#after select", 5, "change");
        set("#filter", "c2-b1", "input");
        const rows = texts("#rows td:first-child");
        one("#rows tr").click();
        return { opening, points, second, rows, last: state() };
    "##;
    let seen = browse(&Folder::copy_of("topologies/bad-middle-step"), "", script);
    let expected = json!({
        "chosen": "E1-E3 (E1 → E3)",
        "view": "Step 2: retire E1's border links",
        "red": [false, true],
        "readout": "Peak 2 Gbit/s before, 20.8 Gbit/s after; capacity 10 Gbit/s",
    });
    assert_eq!(seen["opening"], expected);
    assert_eq!(seen["points"], json!([48, 48]));
    assert_eq!(
        [&seen["second"]["chosen"], &seen["second"]["red"]],
        [&json!("E2-E3 (E2 → E3)"), &json!([true, true])]
    );
    assert_eq!(seen["rows"], json!(["C2-B1 (C2 → B1)", "C2-B1 (B1 → C2)"]));
    assert_eq!(
        [&seen["last"]["chosen"], &seen["last"]["red"]],
        [&json!("C2-B1 (C2 → B1)"), &json!([false, false])]
    );
}

#[test]
fn a_name_that_is_a_script_does_not_run() {
    if !need(&[Judge::Chromium]) {
        return;
    }
    let seen =
        browse(&awkward_check(), "", r##"return [document.title, one("#chosen").textContent];"##);
    assert_has(seen[0].as_str().unwrap(), &["FAIL: load check"]);
    assert_has(seen[1].as_str().unwrap(), &[AWKWARD]);
}

#[test]
fn a_thousand_routers_are_laid_out_and_searchable() {
    if !need(&[Judge::Chromium]) {
        return;
    }
    // A grid of 40 by 25 without coordinates, so that the page must find a layout itself.
    let routers: Vec<_> = (0..1000).map(|at| json!({"id": format!("R{at}")})).collect();
    let pairs = (0..1000).flat_map(|at| {
        [(at % 40 < 39).then_some((at, at + 1)), (at < 960).then_some((at, at + 40))]
    });
    let links: Vec<_> = pairs
        .flatten()
        .map(|(a, b)| json!({"source": format!("R{a}"), "target": format!("R{b}")}))
        .collect();
    let folder = Folder::empty();
    folder.write("grid.json", json!({"nodes": routers, "links": links}).to_string());
    folder.write("flows.csv", "src,dst,bps\nR0,R999,30G\nR39,R960,5G");
    let script = r##"
        const [elements, rows, red] = [document.querySelectorAll("*").length, texts("#rows tr").length, redPixels("#after")];
        set("#filter", "r500-r501", "input");
        const length = ({ from, to }) => Math.hypot(from.x - to.x, from.y - to.y);
        const named = (name) => places.find((place) => place.name === name);
        const longest = Math.max(...edges.map(length)) / length({ from: named("R0"), to: named("R999") });
        one("#rows tr").click();
        one("#locate").click();
        return { elements, rows, red, found: texts("#rows tr").length, longest, zoom: camera.zoom };
    "##;
    let seen = browse(&folder, "grid.json --flows flows.csv --default-capacity 10G", script);
    assert_eq!([&seen["rows"], &seen["found"]], [100, 2]);
    assert!(
        number(&seen["elements"]) < 2000.0
            && number(&seen["red"]) > 0.0
            && number(&seen["zoom"]) > 2.0,
        "{seen}"
    );
    assert!(number(&seen["longest"]) < 0.1, "neighbours lie far apart: {seen}");
}
