//! The BGP of a seeded network: reflectors or a mesh, peers, a second AS, and random route maps.

use std::fmt::Write;

use rand::RngExt;

use crate::generate::{OUR_AS, Plan, Router, address, loopback};

const PREFIXES: [&[&str]; 2] = [
    &[
        "198.18.0.0/16",
        "198.18.1.0/24",
        "198.18.2.0/24",
        "198.19.0.0/24",
        "198.19.1.0/24",
        "192.0.2.0/24",
        "203.0.113.0/24",
    ],
    &["2001:db8:100::/40", "2001:db8:101::/48", "2001:db8:200::/48"],
];

const LISTS: &str = "\
ip prefix-list LONG seq 5 deny 198.18.2.0/24
ip prefix-list LONG seq 10 permit 198.18.0.0/15 ge 17
ip prefix-list ALMOST seq 5 deny 192.0.2.0/24
ip prefix-list ALMOST seq 10 permit 0.0.0.0/0 le 24
bgp community-list standard ONE seq 5 permit 64500:1
bgp community-list expanded EVEN seq 5 permit 64500:[24]
bgp as-path access-list FAR seq 5 permit _64511$
route-map ALL permit 10
exit";

const MATCHES: [&str; 5] = [
    "ip address prefix-list LONG",
    "community ONE",
    "community EVEN",
    "as-path FAR",
    "community ONE exact-match",
];

const SETS: [&str; 9] = [
    "local-preference 200",
    "local-preference 50",
    "metric 20",
    "metric +5",
    "as-path prepend 64511",
    "community 64500:2 additive",
    "community no-export additive",
    "comm-list ONE delete",
    "origin incomplete",
];

impl Plan {
    pub fn add_bgp(&mut self) {
        // FRR's level 1 routers cannot resolve a next hop outside their area.
        let speakers = if self.is_ospf { self.core } else { self.backbone };
        (0..speakers).for_each(|router| _ = self.start_bgp(router));
        let next_hop_self: Vec<bool> = (0..speakers).map(|_| self.chance(0.6)).collect();
        self.add_ibgp(&next_hop_self);

        let mut neighbors: Vec<(u32, bool)> = (0..self.rng.random_range(2..=3))
            .map(|_| (self.pick(&[64501, 64501, 64502]), true))
            .collect();
        neighbors.extend(self.chance(0.6).then_some((65100, false)));
        for (asn, is_peer) in neighbors {
            let far = self.routers.len();
            self.routers.push(Router {
                name: format!("x{far}"),
                asn,
                is_peer,
                ..Router::default()
            });
            let id = self.start_bgp(far);
            let mut addresses = Vec::new();
            for _ in 0..self.rng.random_range(1..=3) {
                let near = self.rng.random_range(0..speakers);
                let passive = if next_hop_self[near] {
                    Vec::new()
                } else {
                    self.igp_lines(near >= self.backbone, None)
                };
                let link = self.add_link([near, far], [passive, Vec::new()]);
                self.add_ebgp(link);
                addresses.extend(
                    (0..self.families).map(|family| format!("'{}'", address(link, 1, family))),
                );
            }
            if is_peer {
                writeln!(
                    self.side_file,
                    "  x{far}:\n    router_id: {id}\n    addresses: [{}]\n    announce:",
                    addresses.join(", ")
                )
                .unwrap();
            }
            self.announce(far);
        }

        let (owner, aggregator) =
            (self.rng.random_range(0..speakers), self.rng.random_range(0..speakers));
        self.routers[owner].global.push("ip route 100.64.0.0/22 blackhole".into());
        self.routers[owner].families[0]
            .extend(["network 100.64.0.0/22".into(), "network 100.65.0.0/22".into()]);
        let summary = self.pick(&["", "", " summary-only"]);
        self.routers[aggregator].families[0]
            .push(format!("aggregate-address 198.19.0.0/16{summary}"));
    }

    /// Returns the router's ID.
    fn start_bgp(&mut self, at: usize) -> String {
        let id = format!("10.{}.0.{}", self.rng.random_range(1..250), at + 1);
        let mut lines =
            vec![format!("router bgp {}", self.routers[at].asn), format!(" bgp router-id {id}")];
        // The last two keep the result from depending on the order in which routes arrive.
        let always = [
            " timers bgp 5 20",
            " no bgp default ipv4-unicast",
            " bgp deterministic-med",
            " bgp bestpath compare-routerid",
        ];
        lines.extend(always.map(String::from));
        lines.extend(self.chance(0.4).then(|| " bgp bestpath as-path multipath-relax".into()));
        lines.extend(self.chance(0.2).then(|| " bgp always-compare-med".into()));
        lines.extend(self.routers[at].is_peer.then(|| " no bgp network import-check".into()));
        let is_single_path = self.chance(0.25);
        let router = &mut self.routers[at];
        router.bgp = lines;
        router.global.extend(["bgp route-map delay-timer 1".into(), LISTS.into()]);
        for family in router.families.iter_mut().take(self.families).filter(|_| is_single_path) {
            family.extend(["maximum-paths 1".into(), "maximum-paths ibgp 1".into()]);
        }
        id
    }

    fn add_ibgp(&mut self, next_hop_self: &[bool]) {
        let (count, reflectors) = (next_hop_self.len(), self.pick(&[0, 1, 2, 2]));
        let shares_cluster = self.chance(0.3);
        for (at, &sets_next_hop) in next_hop_self.iter().enumerate() {
            let router = &mut self.routers[at];
            router.bgp.extend(
                (shares_cluster && at < reflectors).then(|| " bgp cluster-id 1.1.1.1".into()),
            );
            for family in 0..self.families {
                let group = format!("CORE{family}");
                let settings = [
                    "peer-group",
                    &format!("remote-as {OUR_AS}"),
                    "update-source lo",
                    "timers connect 1",
                ];
                router.bgp.extend(settings.map(|setting| format!(" neighbor {group} {setting}")));
                router.families[family].push(format!("neighbor {group} activate"));
                router.families[family]
                    .extend(sets_next_hop.then(|| format!("neighbor {group} next-hop-self")));
                for other in (0..count)
                    .filter(|&other| other != at && (reflectors == 0 || at.min(other) < reflectors))
                {
                    let neighbor = format!("neighbor {}", loopback(other, family));
                    router.bgp.push(format!(" {neighbor} peer-group {group}"));
                    let is_client = at < reflectors && other >= reflectors;
                    router.families[family]
                        .extend(is_client.then(|| format!("{neighbor} route-reflector-client")));
                }
            }
        }
    }

    fn add_ebgp(&mut self, link: usize) {
        let ends = self.links[link];
        for (end, family) in (0..2)
            .flat_map(|end| (0..self.families).map(move |family| (end, family)))
            .collect::<Vec<_>>()
        {
            let (at, other) = (ends[end], ends[1 - end]);
            let neighbor = format!("neighbor {}", address(link, 1 - end, family));
            let asn = self.routers[other].asn;
            self.routers[at].bgp.extend([
                format!(" {neighbor} remote-as {asn}"),
                format!(" {neighbor} timers connect 1"),
            ]);
            let mut lines = vec![format!("{neighbor} activate")];
            if self.routers[at].is_peer {
                // With no inbound policy a peer accepts nothing, and so passes nothing on.
                lines.push(format!("{neighbor} route-map ALL out"));
            } else {
                for way in ["in", "out"] {
                    lines.push(format!(
                        "{neighbor} route-map {} {way}",
                        self.route_map(at, &format!("{way}{link}-{family}"))
                    ));
                }
                lines.extend(
                    (family == 0 && self.chance(0.2))
                        .then(|| format!("{neighbor} prefix-list ALMOST in")),
                );
                lines.extend(self.chance(0.05).then(|| format!("{neighbor} weight 10")));
                lines.extend(
                    (end == 0 && self.chance(0.2)).then(|| format!("{neighbor} default-originate")),
                );
            }
            self.routers[at].families[family].extend(lines);
        }
    }

    fn route_map(&mut self, at: usize, name: &str) -> String {
        let mut lines = Vec::new();
        for sequence in 1..=self.rng.random_range(0..=3) {
            let denies = self.chance(0.15);
            lines.push(format!(
                "route-map {name} {} {sequence}0",
                if denies { "deny" } else { "permit" }
            ));
            lines.push(format!(" match {}", self.pick(&MATCHES)));
            lines.extend((!denies).then(|| format!(" set {}", self.pick(&SETS))));
            lines.extend((!denies && self.chance(0.3)).then(|| " on-match next".into()));
        }
        lines.extend([format!("route-map {name} permit 100"), "exit".into()]);
        self.routers[at].global.extend(lines);
        name.to_owned()
    }

    fn announce(&mut self, at: usize) {
        for (family, prefixes) in PREFIXES.iter().enumerate().take(self.families) {
            for (number, prefix) in prefixes.iter().enumerate() {
                let is_peer = self.routers[at].is_peer;
                if !self.chance(if is_peer { 0.75 } else { 0.15 }) && (family, number) != (0, 0) {
                    continue;
                }
                let (med, community) =
                    (self.pick(&[0, 0, 10, 20]), self.pick(&["64500:1", "64500:2", "64500:3"]));
                let (origin, path) = (
                    self.pick(&["igp", "igp", "igp", "egp"]),
                    self.pick(&["64510", "64510", "64511", "64510 64511"]),
                );
                let (router, name) = (&mut self.routers[at], format!("OWN{family}-{number}"));
                router.global.push(format!(
                    "route-map {name} permit 10\n set metric {med}\n set community {community}"
                ));
                router
                    .global
                    .push(format!(" set origin {origin}\n set as-path prepend {path}\nexit"));
                router.families[family].push(format!("network {prefix} route-map {name}"));
                if is_peer {
                    let attributes = format!(
                        "med: {med}, communities: '{community}', origin: {origin}, as_path: '{path}'"
                    );
                    writeln!(self.side_file, "      - {{prefix: '{prefix}', {attributes}}}")
                        .unwrap();
                } else {
                    router
                        .global
                        .push(format!("{} route {prefix} blackhole", ["ip", "ipv6"][family]));
                }
            }
        }
    }
}
