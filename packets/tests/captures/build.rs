//! Builds small captures byte by byte.

use std::io::Cursor;

use flowgauge_packets::{Error, Field, Reader, Summary};

pub const ETHERNET: u16 = 1;
pub const RAW_IP: u16 = 101;

pub fn hex(text: &str) -> Vec<u8> {
    let digits: String = text.split_whitespace().collect();
    let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// A SYN with the ECN bits, 4 bytes of options and 6 of payload.
pub fn tcp() -> Vec<u8> {
    hex("c000 0050 00000064 00000000 60c2 ffff 0000 0000 020405b4 010203040506")
}

pub fn ipv4(protocol: u8, payload: &[u8]) -> Vec<u8> {
    let length = 20 + payload.len();
    let header = format!("45b9 {length:04x} 1234 4000 40{protocol:02x} 0000 c0000201 c6336402");
    [hex(&header), payload.to_vec()].concat()
}

pub fn ipv6(next: u8, payload: &[u8]) -> Vec<u8> {
    let host = "20010db8 00000000 00000000 000000";
    let header = format!("6b912345 {:04x} {next:02x}40 {host}01 {host}02", payload.len());
    [hex(&header), payload.to_vec()].concat()
}

/// `between` begins with the EtherType.
pub fn ethernet(between: &str, payload: &[u8]) -> Vec<u8> {
    [hex("020000000002 020000000001"), hex(between), payload.to_vec()].concat()
}

/// Each packet is its time in microseconds, its bytes, and how many of them were captured.
pub fn pcap(link: u16, packets: &[(u64, &[u8], usize)]) -> Vec<u8> {
    let mut words = vec![0xa1b2_c3d4_u32, 0x0004_0002, 0, 0, 65_535, link.into()];
    let mut file = Vec::new();
    for &(micros, data, captured) in packets {
        let (seconds, rest) = (micros / 1_000_000, micros % 1_000_000);
        words.extend([seconds as u32, rest as u32, captured as u32, data.len() as u32]);
        file.extend(words.drain(..).flat_map(u32::to_le_bytes));
        file.extend(&data[..captured]);
    }
    file.extend(words.into_iter().flat_map(u32::to_le_bytes));
    file
}

/// A big-endian pcapng block.
pub fn block(kind: u32, body: &[u8]) -> Vec<u8> {
    let padded = body.len().next_multiple_of(4);
    let length = (padded as u32 + 12).to_be_bytes();
    [&kind.to_be_bytes(), &length, body, &vec![0; padded - body.len()], &length].concat()
}

pub fn section() -> Vec<u8> {
    block(0x0a0d_0d0a, &hex("1a2b3c4d 0001 0000 ffffffffffffffff"))
}

pub fn interface(link: u16, options: &str) -> Vec<u8> {
    block(1, &hex(&format!("{link:04x} 0000 0000ffff {options}")))
}

pub fn enhanced(interface: u32, ticks: u64, data: &[u8]) -> Vec<u8> {
    let length = data.len();
    let header = hex(&format!("{interface:08x} {ticks:016x} {length:08x} {length:08x}"));
    block(6, &[&header, data].concat())
}

pub fn reader(file: &[u8]) -> Result<Reader, Error> {
    Reader::from_read("test.pcap", Cursor::new(file.to_vec()))
}

/// The values of `field` in a capture, after reading every field of every packet.
pub fn values(file: &[u8], field: Field) -> Result<(Vec<Option<u128>>, Summary), Error> {
    let mut reader = reader(file)?;
    let mut values = Vec::new();
    for batch in reader.batches(Field::ALL, &[]) {
        let batch = batch?;
        values.extend((0..batch.len()).map(|packet| batch.get(field, packet)));
    }
    Ok((values, reader.summary().clone()))
}
