//! Ethernet frames that take every path through the P4 parser.

const IPV4: [u8; 2] = [0x08, 0x00];
const IPV6: [u8; 2] = [0x86, 0xdd];
const MORE_FRAGMENTS: u16 = 0x2000;

pub fn ethernet(parts: &[&[u8]]) -> Vec<u8> {
    let mut frame = [&[2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1][..], &parts.concat()].concat();
    // Padding must not be taken for a header.
    frame.resize(frame.len().max(60), 0xee);
    frame
}

pub fn ipv4(protocol: u8, fragment: u16, options: &[u8], payload: &[u8]) -> Vec<u8> {
    let header_len = 20 + options.len();
    let length = ((header_len + payload.len()) as u16).to_be_bytes();
    let start = [0x40 | (header_len / 4) as u8, 0xb9, length[0], length[1], 0x12, 0x34];
    let rest = [61, protocol, 0, 0, 192, 0, 2, 1, 198, 51, 100, 2];
    [&start[..], &fragment.to_be_bytes(), &rest, options, payload].concat()
}

fn ipv6(next_header: u8, parts: &[&[u8]]) -> Vec<u8> {
    let payload = parts.concat();
    let length = (payload.len() as u16).to_be_bytes();
    let addresses: Vec<u8> = (0xe0..=0xff).collect();
    [&[0x6a, 0xbc, 0xde, 0xf1][..], &length, &[next_header, 9], &addresses, &payload].concat()
}

fn tcp(words: u8, payload: usize) -> Vec<u8> {
    let mut segment =
        vec![0x9c, 0x40, 0, 80, 0xf1, 2, 3, 4, 0xf5, 6, 7, 8, words << 4, 0xc2, 0xff, 1];
    segment.resize(usize::from(words.max(5)) * 4 + payload, 1);
    segment
}

pub fn every_path() -> Vec<Vec<u8>> {
    let udp = [0, 53, 0x9c, 0x41, 0, 10, 0, 0, 7, 7];
    let icmp = [8, 3, 0, 0, 0, 0, 0, 0];
    let segment = ipv4(6, 0x4000, &[], &tcp(8, 100));
    let tag = |ether_type: u16, id: u8| [&ether_type.to_be_bytes()[..], &[0xa1, id]].concat();
    let label = |bottom: u8| [0x12, 0x34, 0x5a | bottom, 63];
    let extension =
        |next: u8, words: u8| [&[next, words][..], &vec![0; 6 + 8 * usize::from(words)]].concat();
    let fragment = |next: u8, offset_and_more: u8| [next, 0, 0, offset_and_more, 0, 0, 0, 1];
    let authentication = [&[6, 4][..], &[0; 22]].concat();
    let mut too_short = ipv4(6, 0, &[], &tcp(5, 0));
    too_short[0] = 0x44;
    vec![
        ethernet(&[&IPV4, &segment]),
        ethernet(&[&IPV4, &ipv4(6, 0, &[1; 40], &tcp(5, 3))]),
        ethernet(&[&IPV4, &ipv4(6, 0, &[], &tcp(4, 3))]),
        ethernet(&[&IPV4, &ipv4(6, 0, &[], &tcp(15, 0)[..24])]),
        ethernet(&[&IPV4, &ipv4(6, MORE_FRAGMENTS, &[], &tcp(5, 4))]),
        ethernet(&[&IPV4, &ipv4(6, MORE_FRAGMENTS, &[], &tcp(5, 0)[..8])]),
        ethernet(&[&IPV4, &ipv4(6, 3, &[], &tcp(5, 4))]),
        ethernet(&[&IPV4, &ipv4(6, 0, &[], &[])]),
        ethernet(&[&IPV4, &ipv4(17, 0, &[], &udp)]),
        ethernet(&[&IPV4, &ipv4(17, 0, &[], &udp[..4])]),
        ethernet(&[&IPV4, &ipv4(1, 0, &[], &icmp)]),
        ethernet(&[&IPV4, &ipv4(47, 0, &[], &segment)]),
        ethernet(&[&IPV4, &too_short]),
        ethernet(&[&[0x08, 0x06], &[1; 28]]),
        ethernet(&[
            &tag(0x88a8, 1),
            &tag(0x9100, 2),
            &tag(0x8100, 3),
            &tag(0x8100, 4),
            &IPV4,
            &segment,
        ]),
        ethernet(&[&tag(0x8100, 5), &[0x88, 0x47], &label(0), &label(0), &label(1), &segment]),
        ethernet(&[&[0x88, 0x48], &label(1), &ipv6(17, &[&udp])]),
        ethernet(&[&[0x88, 0x47], &label(1), &[0; 30]]),
        ethernet(&[&[0x88, 0x64, 0x11, 0, 0, 1, 0, 154, 0, 0x21], &segment]),
        ethernet(&[&[0, 160, 0xaa, 0xaa, 3, 0, 0, 0], &IPV4, &segment]),
        ethernet(&[&[0, 38, 0x42, 0x42, 3], &[0; 35]]),
        ethernet(&[&IPV6, &ipv6(6, &[&tcp(6, 9)])]),
        ethernet(&[&IPV6, &ipv6(58, &[&icmp])]),
        ethernet(&[
            &IPV6,
            &ipv6(0, &[&extension(43, 0), &extension(60, 2), &extension(6, 40), &tcp(5, 7)]),
        ]),
        ethernet(&[&IPV6, &ipv6(51, &[&authentication, &tcp(5, 1)])]),
        ethernet(&[&IPV6, &ipv6(44, &[&fragment(6, 1), &tcp(5, 4)])]),
        ethernet(&[&IPV6, &ipv6(44, &[&fragment(17, 8), &udp])]),
        ethernet(&[&IPV6, &ipv6(59, &[])]),
    ]
}

/// A capture of whole frames, a microsecond apart.
pub fn pcap(frames: &[Vec<u8>]) -> Vec<u8> {
    let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, 1].map(u32::to_le_bytes).concat();
    for (time, frame) in (0..).zip(frames) {
        file.extend(
            [0, time, frame.len() as u32, frame.len() as u32].map(u32::to_le_bytes).concat(),
        );
        file.extend(frame);
    }
    file
}
