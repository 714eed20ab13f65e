//! A program that logs every field of every packet shows that BMv2 sees what the reader sees.

use std::io::Cursor;

use bmv2_runtime::ReplaySwitch;
use flowgauge_driver::Loaded;
use flowgauge_packets::{Field, Packet, Parts, Reader};
use flowgauge_pipeline::{Builder, Program, ReportId, Snapshot, WindowId};
use flowgauge_testkit::data;

use crate::frames;
use crate::rig::{Compiled, has_bmv2, simple_switch};

const LOGGED: usize = 400;

fn logger(fields: &[Field]) -> Program {
    let mut builder = Builder::new();
    let window = builder.window(1 << 52);
    let mut key = Vec::new();
    for &field in fields {
        key.push(builder.present(field));
        key.extend(builder.field_words(field));
    }
    let always = builder.boolean(true);
    builder.report("log", window, always, &key, LOGGED as u32);
    builder.finish()
}

fn expected(fields: &[Field], packet: &Packet) -> Vec<Option<u128>> {
    fields.iter().map(|&field| packet.get(field)).collect()
}

fn assert_logged(fields: &[Field], snapshot: &Snapshot, packets: &[Vec<Option<u128>>], what: &str) {
    let log = &snapshot.reports[&ReportId(0)];
    assert_eq!(log.keys.len(), packets.len().min(LOGGED), "{what}");
    assert_eq!(log.lost as usize, packets.len() - log.keys.len(), "{what}");
    for (number, (key, packet)) in log.keys.iter().zip(packets).enumerate() {
        let mut words = key.iter().map(|&word| u128::from(word));
        for (field, value) in fields.iter().zip(packet) {
            let present = words.next() == Some(1);
            let parts = words.by_ref().take(field.bits().div_ceil(64) as usize);
            let found = (present, parts.fold(0, |whole, word| whole << 64 | word));
            let wanted = (value.is_some(), value.unwrap_or(0));
            assert_eq!(found, wanted, "{field} of packet {number} in {what}");
        }
    }
}

/// Each capture's name, and a way to open it.
fn captures() -> Vec<(String, Box<dyn Fn() -> Reader>)> {
    let made = || Reader::from_read("frames", Cursor::new(frames::pcap(&frames::every_path())));
    let mut captures: Vec<(String, Box<dyn Fn() -> Reader>)> =
        vec![("the made-up frames".into(), Box::new(move || made().unwrap()))];
    for entry in data("captures").into_iter().flat_map(|folder| folder.read_dir().unwrap()) {
        let paths = [entry.unwrap().path()];
        captures.push((
            paths[0].display().to_string(),
            Box::new(move || Reader::open(&paths).unwrap()),
        ));
    }
    captures
}

#[test]
fn replay_gives_every_field_of_every_capture() {
    if !has_bmv2() {
        return;
    }
    let program = logger(Field::ALL);
    let compiled = Compiled::new(&program);
    for (name, open) in captures() {
        let (mut reader, mut packets) = (open(), Vec::new());
        while let Some(packet) = reader.next_packet().unwrap() {
            packets.push(expected(Field::ALL, &packet));
        }
        let windows = compiled.replay(open());
        assert_logged(Field::ALL, &windows[0].1, &packets, &name);
    }
}

#[test]
fn the_parser_finds_every_field_in_frames_from_the_wire() {
    if !has_bmv2() {
        return;
    }
    let from_the_switch = [Field::FrameTime, Field::InPort];
    let fields: Vec<Field> =
        Field::ALL.iter().copied().filter(|field| !from_the_switch.contains(field)).collect();
    let program = logger(&fields);
    let mut switch =
        ReplaySwitch::start(&simple_switch(), &Compiled::new(&program).config, 1).unwrap();
    let loaded = Loaded::find(switch.client(), &program).unwrap();
    loaded.configure(switch.client()).unwrap();

    for (name, open) in captures() {
        let (mut reader, mut packets) = (open(), Vec::new());
        while let Some(packet) = reader.next_packet().unwrap() {
            if is_as_on_the_wire(&packet) && packets.len() < LOGGED {
                switch.inject(packet.data).unwrap();
                packets.push(expected(&fields, &packet));
            }
        }
        switch.drain(&loaded.packet_counter()).unwrap();
        let snapshot = loaded.take(switch.client(), WindowId(0), 0).unwrap();
        assert_logged(&fields, &snapshot, &packets, &name);
    }
}

/// A whole Ethernet frame, without the source route that a switch does not follow.
fn is_as_on_the_wire(packet: &Packet) -> bool {
    let headers = packet.headers;
    let is_source_routed =
        headers.parts.contains(Parts::IP) && headers.ip_dst != headers.network + 16;
    let is_whole = packet.data.len() == packet.original_len as usize;
    headers.parts.contains(Parts::ETH) && is_whole && !is_source_routed
}
