//! Every field of every packet equals tshark's.

use std::fs;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::path::Path;
use std::process::Command;

use flowgauge_packets::synth::{EventKind, Trace};
use flowgauge_packets::{Field, Kind, Packet, Reader};
use flowgauge_testkit::{Judge, data, need};

use crate::build::*;

const WHOLE_PACKETS_ONLY: [&str; 3] =
    ["ip.defragment:false", "ipv6.defragment:false", "tcp.desegment_tcp_streams:false"];

/// One line for each packet, with the first occurrence of each field.
pub fn tshark(path: &Path, fields: &[&str]) -> String {
    let mut command = Command::new("tshark");
    command.args(["-n", "-T", "fields", "-E", "occurrence=f", "-r"]).arg(path);
    command.args(WHOLE_PACKETS_ONLY.iter().flat_map(|setting| ["-o", setting]));
    command.args(["-o", "ip.check_checksum:true"]);
    command.args(fields.iter().flat_map(|field| ["-e", field]));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn parse(field: Field, text: &str) -> Option<u128> {
    (!text.is_empty()).then(|| match (field.kind(), text) {
        (Kind::Ipv4, _) => text.parse::<Ipv4Addr>().unwrap().to_bits().into(),
        (Kind::Ipv6, _) => text.parse::<Ipv6Addr>().unwrap().to_bits(),
        (Kind::Mac, _) => u128::from_str_radix(&text.replace(':', ""), 16).unwrap(),
        (Kind::Time, _) => {
            let nanos: i128 = text.replace('.', "").parse().unwrap();
            nanos.max(0) as u128 / 1000 % (1 << field.bits())
        }
        (_, "True") => 1,
        (_, "False") => 0,
        _ => match text.strip_prefix("0x") {
            Some(digits) => u128::from_str_radix(digits, 16).unwrap(),
            None => text.parse().unwrap(),
        },
    })
}

/// The protocols of `frame.protocols` down to the first transport header. What tshark finds past
/// that, or under a second IP or Ethernet header, is a tunnel or an ICMP error's quote.
fn outermost(protocols: &str) -> Vec<&str> {
    let mut layers = Vec::new();
    for layer in protocols.split(':') {
        let has_ip = layers.contains(&"ip") || layers.contains(&"ipv6");
        if has_ip && matches!(layer, "ip" | "ipv6" | "gre") || layer == "eth" && !layers.is_empty()
        {
            break;
        }
        layers.push(layer);
        if matches!(layer, "tcp" | "udp" | "icmp" | "icmpv6") {
            break;
        }
    }
    layers
}

fn compare(packet: &Packet<'_>, fields: &[Field], line: &str) -> Result<(), String> {
    let mut cells = line.split('\t');
    let protocols = cells.next().unwrap();
    let layers = outermost(protocols);
    for (&field, cell) in fields.iter().zip(cells) {
        let layer = field.name().split('.').next().unwrap();
        let expected = match field {
            Field::InPort => parse(field, cell).or(Some(0)),
            Field::FrameTime if cell.is_empty() => continue,
            _ if layer == "frame" || layers.contains(&layer) => parse(field, cell),
            _ => None,
        };
        if packet.get(field) != expected {
            let ours = packet.get(field);
            return Err(format!("{field} is {ours:?}, not {expected:?}, in {protocols}"));
        }
    }
    Ok(())
}

/// The first few differences from tshark in one capture.
fn differences(path: &Path) -> Vec<String> {
    let fields: Vec<_> =
        Field::ALL.iter().copied().filter(|f| f.kind() != Kind::Protocol).collect();
    let names = fields.iter().map(|field| match field {
        Field::FrameTime => "frame.time_relative",
        Field::InPort => "frame.interface_id",
        _ => field.name(),
    });
    let lines = tshark(path, &["frame.protocols"].into_iter().chain(names).collect::<Vec<_>>());
    let mut reader = Reader::open(&[path.into()]).unwrap();
    let mut found = Vec::new();
    for (index, line) in lines.lines().enumerate() {
        let packet = reader.next_packet().unwrap().expect("tshark has no more packets than we do");
        if let Err(difference) = compare(&packet, &fields, line) {
            found.push(format!("{} #{}: {difference}", path.display(), index + 1));
        }
    }
    assert!(reader.next_packet().unwrap().is_none(), "{} has extra packets", path.display());
    found.truncate(8);
    found
}

/// Encapsulations and containers that the public captures lack.
pub fn built_captures() -> Vec<(&'static str, Vec<u8>)> {
    let (v4, v6) = (ipv4(6, &tcp()), ipv6(6, &tcp()));
    let udp = hex("c000 c001 000a 0000 0102");
    let after = |header: &str, payload: &[u8]| [&hex(header), payload].concat();
    let mut offloaded = v4.clone();
    offloaded[2..4].fill(0);
    let frames = [
        ethernet("8100 a064 8100 00c8 0800", &v4),
        ethernet("8847 00010a40 00020140", &v4),
        ethernet("8100 0064 8847 00020140", &v6),
        ethernet("8864 1100 0001 0034 0021", &v4),
        ethernet("003a aaaa03000000 0800", &v4),
        ethernet("0800", &offloaded),
        ethernet("0800", &ipv4(1, &after("0301 0000 00000000", &v4))),
        ethernet("0800", &ipv4(41, &v6)),
        ethernet("86dd", &ipv6(0, &after("3c00 0104 00000000 1100 0104 00000000", &udp))),
        ethernet("86dd", &ipv6(44, &after("0600 0001 00000001", &tcp()))),
        ethernet("86dd", &ipv6(44, &after("0600 0040 00000001", &tcp()))),
        ethernet("86dd", &ipv6(58, &hex("8000 0000 0001 0001"))),
    ];
    let cut = ethernet("0800", &v4);
    let mut packets: Vec<_> = frames.iter().map(|frame| (7, &**frame, frame.len())).collect();
    packets.extend((34..cut.len()).map(|captured| (9, &*cut, captured)));
    let links = [
        (113, "0000 0001 0006 0200000000010000 0800"),
        (276, "0800 0000 00000002 0001 00 06 0200000000010000"),
        (0, "02000000"),
        (108, "00000002"),
        (9, "ff03 0021"),
        (104, "0f00 0800"),
        (228, ""),
    ];
    let mut pcapng = section();
    for (number, (link, header)) in (0..).zip(links) {
        pcapng.extend(interface(link, ""));
        pcapng.extend(enhanced(number, 1_000_000, &after(header, &v4)));
    }
    pcapng.extend(interface(229, "0009 0001 8a000000 0000 0000"));
    pcapng.extend(enhanced(7, 2_560, &v6));
    pcapng.extend([section(), interface(RAW_IP, "0009 0001 09000000 0000 0000")].concat());
    pcapng.extend(enhanced(0, 3_000_001_999, &v4));
    vec![("frames.pcap", pcap(ETHERNET, &packets)), ("links.pcapng", pcapng)]
}

#[test]
fn public_captures_give_tsharks_answers() {
    let Some(folder) = data("captures").filter(|_| need(&[Judge::Tshark])) else { return };
    let paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    let found: Vec<_> = paths.iter().flat_map(|path| differences(path)).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn built_and_generated_captures_give_tsharks_answers() {
    if !need(&[Judge::Tshark]) {
        return;
    }
    let events = EventKind::ALL.iter().map(|&kind| kind.into()).collect();
    let duration = std::time::Duration::from_millis(100);
    let trace = Trace { duration, events, ipv6_share: 0.5, ..Trace::default() };
    let mut captures = built_captures();
    captures.push(("generated.pcap", crate::generator::bytes(&trace)));
    let folder = tempfile::tempdir().unwrap();
    let mut found = Vec::new();
    for (name, bytes) in captures {
        fs::write(folder.path().join(name), bytes).unwrap();
        found.extend(differences(&folder.path().join(name)));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
