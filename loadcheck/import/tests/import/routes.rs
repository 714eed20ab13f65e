//! Routes from an MRT table dump.

use crate::{Folder, assert_refused};

const NETWORK: &str = "
routers: {A: {asn: 65000}}
peers: {P: {asn: 64500}, Q: {asn: 64501}}
links: [{from: A, to: P}, {from: A, to: Q}]
routes: {mrt: rib, peers: {192.0.2.2: Q}}";

fn record(subtype: u8, body: &[u8]) -> Vec<u8> {
    [&[0, 0, 0, 0, 0, 13, 0, subtype][..], &(body.len() as u32).to_be_bytes(), body].concat()
}

/// A TABLE_DUMP_V2 of RFC 6396, in which three neighbours announce 30.1.0.0/16.
pub fn dump() -> Vec<u8> {
    let neighbours = [(1, 64500u32), (2, 64999), (3, 64777)];
    let mut index = vec![0, 0, 0, 0, 0, 0, 0, 3];
    let mut rib = vec![0, 0, 0, 0, 16, 30, 1, 0, 3];
    for (number, (host, asn)) in (0..).zip(neighbours) {
        index.extend([&[2, 0, 0, 0, host, 192, 0, 2, host][..], &asn.to_be_bytes()].concat());
        let origin_and_path =
            [&[0x40, 1, 1, 2, 0x40, 2, 10, 2, 2][..], &asn.to_be_bytes(), &[0, 0, 0, 9]].concat();
        let attributes =
            [&origin_and_path[..], &[0x80, 4, 4, 0, 0, 0, host], &[0xc0, 8, 4, 0, 5, 0, 6]]
                .concat();
        rib.extend([&[0, number, 0, 0, 0, 0, 0, attributes.len() as u8][..], &attributes].concat());
    }
    [record(1, &index), record(2, &rib)].concat()
}

#[test]
fn neighbours_are_matched_by_address_or_as_and_the_rest_are_reported() {
    let folder = Folder::new();
    folder.write("rib", dump());
    let document = folder.document("net.yaml", NETWORK).unwrap();
    let network = document.network();
    let routes: Vec<_> = (network.injected.announcements(&"30.1.0.0/16".parse().unwrap()).iter())
        .map(|route| (network[route.router].name.as_str(), &route.attributes))
        .map(|(peer, route)| {
            format!(
                "{peer} {:?} {:?} {:?} {}",
                route.as_path, route.origin, route.med, route.communities[0]
            )
        })
        .collect();
    assert_eq!(
        routes,
        ["P [64500, 9] Incomplete Some(1) 5:6", "Q [64999, 9] Incomplete Some(2) 5:6"]
    );
    assert!(document.warnings()[0].contains("ignoring 1 routes from 192.0.2.3 (AS 64777)"));
}

#[test]
fn a_cut_dump_is_refused() {
    let folder = Folder::new();
    folder.write("rib", dump().split_last().unwrap().1);
    assert_refused(folder.document("net.yaml", NETWORK), "rib: MRT record 2");
}
