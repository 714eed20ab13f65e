//! The exact engine against a plain calculation over tshark's fields, on real captures.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use flowgauge_testkit::{Judge, data, need};
use itertools::Itertools;
use serde_json::Value;

use crate::{Commands, sandbox};

const QUERIES: &str = "
    @window(500ms) query sources = packets |> distinct(ip.dst, ip.src) |> reduce(count() by ip.dst);
    query ports = packets |> reduce(count_distinct(tcp.dstport) by ip.src);
    @window(10s) query bytes = packets |> reduce(sum(ip.len) by ip.src/24);
    query shortest = packets |> filter(udp.dstport in {53, 1024..65535}) |> reduce(min(frame.len) by udp.dstport);

    let opened = packets |> filter(tcp.flags.syn && !tcp.flags.ack) |> reduce(syns = count() by host = ip.dst);
    let closed = packets |> filter(tcp.flags.fin) |> reduce(fins = count() by host = ip.src);
    query pending = opened |> join(closed on host) |> select(host, syns - fins);

    @window(5s) query gaps = packets
      |> filter(tcp && tcp.len > 0)
      |> groupby(ip.src, ip.dst, tcp.srcport, tcp.dstport) {
           state next: u32 = 0;
           state gaps: u16 = 0;
           if next != 0 && tcp.seq_raw != next { gaps += 1; }
           next = tcp.seq_raw + tcp.len;
         }
      |> select(ip.src, ip.dst, tcp.srcport, tcp.dstport, gaps);";

const FIELDS: [&str; 12] = [
    "frame.time_relative",
    "frame.len",
    "ip.src",
    "ip.dst",
    "ip.proto",
    "ip.len",
    "tcp.srcport",
    "tcp.dstport",
    "tcp.flags",
    "tcp.seq_raw",
    "tcp.len",
    "udp.dstport",
];

/// A row's last column, under its query, its window and its other columns.
type Rows = BTreeMap<(String, i64, String), i64>;

struct Packet<'t>(BTreeMap<&'static str, &'t str>);

impl Packet<'_> {
    /// tshark also reads the packet that an ICMP error quotes, and that is not this packet.
    fn text(&self, field: &str) -> Option<&str> {
        let protocol = [("tcp.", "6"), ("udp.", "17")].into_iter().find(|p| field.starts_with(p.0));
        let is_own = protocol.is_none_or(|(_, number)| self.0["ip.proto"] == number);
        Some(self.0[field]).filter(|text| is_own && !text.is_empty())
    }

    fn number(&self, field: &str) -> Option<i64> {
        let text = self.text(field)?;
        Some(
            text.strip_prefix("0x")
                .map_or_else(|| text.parse(), |hex| i64::from_str_radix(hex, 16))
                .unwrap(),
        )
    }

    fn nanos(&self) -> i64 {
        self.0["frame.time_relative"].replace('.', "").parse().unwrap()
    }
}

#[derive(Default)]
struct Plain {
    rows: Rows,
    seen: BTreeSet<(&'static str, i64, String)>,
    next: BTreeMap<(i64, String), u32>,
    clock: i64,
}

impl Plain {
    fn window(&self, millis: i64) -> i64 {
        self.clock / (millis * 1_000_000)
    }

    fn cell(&mut self, query: &str, millis: i64, key: &str, first: i64) -> &mut i64 {
        self.rows.entry((query.to_owned(), self.window(millis), key.to_owned())).or_insert(first)
    }

    fn count_once(&mut self, query: &'static str, millis: i64, key: &str, element: &str) {
        if self.seen.insert((query, self.window(millis), format!("{key} {element}"))) {
            *self.cell(query, millis, key, 0) += 1;
        }
    }

    fn add(&mut self, packet: &Packet<'_>) -> Option<()> {
        self.clock = self.clock.max(packet.nanos());
        let (src, dst) = (packet.text("ip.src")?, packet.text("ip.dst")?);
        self.count_once("sources", 500, dst, src);
        let prefix = format!("{}.0/24", src.rsplit_once('.')?.0);
        *self.cell("bytes", 10_000, &prefix, 0) += packet.number("ip.len")?;
        if let Some(port @ (53 | 1024..)) = packet.number("udp.dstport") {
            let shortest = self.cell("shortest", 1_000, &port.to_string(), i64::MAX);
            *shortest = packet.number("frame.len")?.min(*shortest);
        }
        self.count_once("ports", 1_000, src, packet.text("tcp.dstport")?);
        let flags = packet.number("tcp.flags")?;
        if flags & 0x12 == 0x02 {
            *self.cell("pending", 1_000, dst, 0) += 1;
        }
        if flags & 0x01 != 0 {
            *self.cell("pending", 1_000, src, 0) -= 1;
        }
        let length = packet.number("tcp.len").filter(|&length| length > 0)?;
        let flow = [src, dst, packet.text("tcp.srcport")?, packet.text("tcp.dstport")?].join(" ");
        let seq = packet.number("tcp.seq_raw")?;
        let expected = self.next.insert((self.window(5_000), flow.clone()), (seq + length) as u32);
        let is_gap = expected.is_some_and(|expected| expected != 0 && i64::from(expected) != seq);
        *self.cell("gaps", 5_000, &flow, 0) += i64::from(is_gap);
        Some(())
    }
}

fn by_tshark(capture: &Path) -> Rows {
    let mut tshark = Command::new("tshark");
    tshark.args(["-n", "-T", "fields", "-E", "occurrence=f", "-o", "ip.defragment:false"]);
    tshark.args(["-o", "tcp.desegment_tcp_streams:false", "-r"]).arg(capture);
    let output = tshark.args(FIELDS.iter().flat_map(|field| ["-e", field])).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut plain = Plain::default();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        plain.add(&Packet(FIELDS.into_iter().zip(line.split('\t')).collect()));
    }
    plain.rows
}

fn by_flowgauge(capture: &Path) -> Rows {
    let folder = sandbox();
    folder.write("all.fq", QUERIES);
    let path = shlex::try_quote(capture.to_str().unwrap()).unwrap();
    let row = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        let cells = line["row"].as_object().unwrap().values().collect_vec();
        let (value, key) = cells.split_last().unwrap();
        let key = key.iter().join(" ").replace('"', "");
        let query = line["query"].as_str().unwrap().to_owned();
        ((query, line["window"].as_i64().unwrap(), key), value.as_i64().unwrap())
    };
    folder.ok(&format!("query run all.fq --trace {path} --format jsonl")).lines().map(row).collect()
}

fn assert_agrees(name: &str) {
    let Some(capture) = data(name).filter(|_| need(&[Judge::Tshark])) else { return };
    let (expected, found) = (by_tshark(&capture), by_flowgauge(&capture));
    assert_eq!(expected.keys().map(|key| &key.0).dedup().count(), 6, "every query has rows");
    let keys = expected.keys().chain(found.keys());
    let wrong =
        keys.map(|key| (key, expected.get(key), found.get(key))).filter(|row| row.1 != row.2);
    assert_eq!(wrong.take(5).collect_vec(), [], "each is (row, tshark's value, ours)");
}

#[test]
fn auckland() {
    assert_agrees("captures/auckland-2000.pcap");
}

#[test]
fn isp() {
    assert_agrees("captures/isp-2010.pcap");
}
