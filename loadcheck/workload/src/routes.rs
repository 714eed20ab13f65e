//! The prefixes, their sets, and who announces each set.

use std::net::Ipv4Addr;

use itertools::Itertools;
use rand::RngExt;
use rand_pcg::Pcg64;

use crate::topology::{EDGES, Node, TRANSITS, Topology};

const FIRST_ADDRESS: u32 = 16 << 24;
/// A prime above any number of prefixes, so multiplying by it shuffles them.
const SHUFFLE: u64 = 2_654_435_761;
/// The last set of each so many holds more specifics of the set before it.
const NESTING_PERIOD: u32 = 20;

/// Prefix `p` belongs to set `p % sets`, and lies in a /22 of its own at a scattered place.
pub(crate) struct AddressPlan {
    prefixes: u32,
    pub sets: u32,
}

impl AddressPlan {
    pub(crate) fn new(prefixes: u32, sets: u32) -> Self {
        Self { prefixes, sets: sets.min(prefixes) }
    }

    fn is_more_specific(prefix: u32) -> bool {
        prefix % NESTING_PERIOD == NESTING_PERIOD - 1
    }

    fn network(&self, prefix: u32) -> u32 {
        let outer = prefix - u32::from(Self::is_more_specific(prefix));
        FIRST_ADDRESS + ((u64::from(outer) * SHUFFLE % u64::from(self.prefixes)) << 10) as u32
    }

    /// An address whose longest match is a prefix of `set`. The bits of `random` choose it.
    pub(crate) fn address(&self, set: u32, random: u32) -> u32 {
        let members = (self.prefixes - set).div_ceil(self.sets);
        let prefix = set + self.sets * ((u64::from(random) * u64::from(members)) >> 32) as u32;
        self.network(prefix) | u32::from(!Self::is_more_specific(prefix)) << 7 | random & 127
    }

    pub(crate) fn sets_table(&self) -> String {
        let prefix = |prefix: u32| {
            let length = if Self::is_more_specific(prefix) {
                25
            } else {
                [24, 24, 24, 23, 24, 22, 24][prefix as usize % 7]
            };
            format!("{}/{length}", Ipv4Addr::from(self.network(prefix)))
        };
        let row = |set| {
            format!(
                "s{set},{}\n",
                (set..self.prefixes).step_by(self.sets as usize).map(prefix).join(" ")
            )
        };
        "set,prefixes\ndefault,0.0.0.0/0\n".to_owned()
            + &(0..self.sets).map(row).collect::<String>()
    }

    /// Three sets in ten are customers', on two edge routers. The others come from a transit and up to three peers.
    pub(crate) fn routes_table(&self, topology: &Topology, rng: &mut Pcg64) -> String {
        let mut rows = vec!["peer,set,as_path,communities".to_owned()];
        rows.extend((0..TRANSITS).map(|transit| format!("{},default,,", Node::Peer(transit))));
        for set in 0..self.sets {
            let origin = 4_210_000_000 + set;
            if set % 10 < 3 {
                let (pop, edge) =
                    (rng.random_range(0..topology.pops()), rng.random_range(0..EDGES));
                let backup =
                    if rng.random_bool(0.5) { pop } else { rng.random_range(0..topology.pops()) };
                let homes = [Node::Edge(pop, edge), Node::Edge(backup, (edge + 1) % EDGES)];
                rows.extend(homes.map(|router| format!("{router},s{set},{origin},")));
                continue;
            }
            rows.push(format!(
                "{},s{set},64600 {origin},",
                Node::Peer(rng.random_range(0..TRANSITS))
            ));
            let peers: Vec<u32> = (0..rng.random_range(0..=3))
                .map(|_| rng.random_range(TRANSITS..topology.peers))
                .collect();
            for peer in peers.into_iter().unique() {
                let path = if rng.random_bool(0.3) {
                    format!("{origin} {origin}")
                } else {
                    origin.to_string()
                };
                let community = if rng.random_bool(0.1) { "65000:50" } else { "" };
                rows.push(format!("{},s{set},{path},{community}", Node::Peer(peer)));
            }
        }
        rows.join("\n") + "\n"
    }
}
