//! Shorthands for the binary, and a plain scoring of what it prints.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use flowgauge_testkit::{Run, Sandbox};
use serde_json::Value;

/// Dense enough that keys crowd the thresholds of [`CROWDED`], and quick in a debug build.
pub const BUSY: &str = "--preset backbone --rate 8000 --hosts 5000 --duration 2s";
pub const CROWDED: &str = "
@window(100ms)
query ddos = packets |> distinct(ip.dst, ip.src) |> reduce(n = count() by ip.dst)
  |> filter(n >= 8) |> select(ip.dst);
";

pub struct Rig(Sandbox);

impl Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Rig {
    pub fn new() -> Rig {
        Rig(Sandbox::new(env!("CARGO_BIN_EXE_flowgauge")))
    }

    /// Copies a library query here.
    pub fn library(&self, name: &str) {
        self.ok(&format!("query new --from {name} {name}.fq"));
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Run {
        self.run(&format!("flowgauge {arguments}")).exits(0)
    }

    /// Asserts the exit status and a phrase of the message, and gives the message.
    #[track_caller]
    pub fn fails(&self, arguments: &str, status: i32, phrase: &str) -> String {
        let message = self.run(&format!("flowgauge {arguments}")).exits(status).stderr;
        assert!(message.contains(phrase), "{arguments}: {message}");
        message
    }

    pub fn plan(&self, folder: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{folder}/plan.json"))).unwrap()
    }

    pub fn resource(&self, folder: &str, name: &str) -> u64 {
        self.plan(folder)["resources"][name].as_u64().unwrap()
    }

    fn rows(&self, input: &str, trace: &str) -> BTreeMap<String, BTreeSet<String>> {
        let mut rows: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for line in
            self.ok(&format!("query run {input} --trace {trace} --format jsonl")).stdout.lines()
        {
            let line: Value = serde_json::from_str(line).unwrap();
            let window = format!("{} {}", line["query"], line["window"]);
            rows.entry(window).or_default().insert(line["row"].to_string());
        }
        rows
    }

    /// Of the windows with any row, the share in which a compiled folder has 95% precision and
    /// recall. The query must select only keys.
    pub fn share_held(&self, file: &str, folder: &str, trace: &str) -> f64 {
        let (truth, found) = (self.rows(file, trace), self.rows(folder, trace));
        let windows: BTreeSet<_> = truth.keys().chain(found.keys()).collect();
        assert!(!truth.is_empty(), "the trace has no true row");
        let holds = |window: &&&String| {
            let [truth, found] =
                [&truth, &found].map(|all| all.get(**window).cloned().unwrap_or_default());
            100 * truth.intersection(&found).count() >= 95 * truth.len().max(found.len())
        };
        windows.iter().filter(holds).count() as f64 / windows.len() as f64
    }
}
