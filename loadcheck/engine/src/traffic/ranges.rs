//! Longest-prefix match as a sorted list of disjoint address ranges.

use std::net::IpAddr;

use flowgauge_model::IpNet;
use serde::{Deserialize, Serialize};

/// An IPv4 or IPv6 address as a number.
pub(crate) trait Address: Copy + Ord + Default + Send + Sync {
    /// The first and last address of a prefix, if it is of this family.
    fn span(prefix: &IpNet) -> Option<(Self, Self)>;
    fn successor(self) -> Option<Self>;
    fn to_ip(self) -> IpAddr;
    /// The leading `INDEX_BITS` bits.
    fn bucket(self) -> usize;
}

const INDEX_BITS: u32 = 20;

impl Address for u32 {
    fn span(prefix: &IpNet) -> Option<(Self, Self)> {
        match prefix {
            IpNet::V4(net) => Some((net.network().into(), net.broadcast().into())),
            IpNet::V6(_) => None,
        }
    }

    fn successor(self) -> Option<Self> {
        self.checked_add(1)
    }

    fn to_ip(self) -> IpAddr {
        IpAddr::V4(self.into())
    }

    fn bucket(self) -> usize {
        (self >> (Self::BITS - INDEX_BITS)) as usize
    }
}

impl Address for u128 {
    fn span(prefix: &IpNet) -> Option<(Self, Self)> {
        match prefix {
            IpNet::V4(_) => None,
            IpNet::V6(net) => Some((net.network().into(), net.broadcast().into())),
        }
    }

    fn successor(self) -> Option<Self> {
        self.checked_add(1)
    }

    fn to_ip(self) -> IpAddr {
        IpAddr::V6(self.into())
    }

    fn bucket(self) -> usize {
        (self >> (Self::BITS - INDEX_BITS)) as usize
    }
}

/// The value of addresses that no prefix covers.
pub(crate) const UNMATCHED: u32 = u32::MAX;

/// A value for every address of one family. The first range starts at address zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ranges<A> {
    starts: Vec<A>,
    values: Vec<u32>,
}

impl<A: Address> Ranges<A> {
    pub(crate) fn uniform(value: u32) -> Self {
        Self { starts: vec![A::default()], values: vec![value] }
    }

    /// Gives each address the position of its longest match in `prefixes`, which are in address order,
    /// with a covering prefix before those that it covers.
    pub(crate) fn of_prefixes<'p>(prefixes: impl Iterator<Item = &'p IpNet>) -> Self {
        let mut ranges = Self::uniform(UNMATCHED);
        let mut open: Vec<(A, u32)> = Vec::new();
        for (position, prefix) in prefixes.enumerate() {
            let Some((first, last)) = A::span(prefix) else { continue };
            while open.last().is_some_and(|&(end, _)| end < first) {
                ranges.close(&mut open);
            }
            ranges.set_from(first, position as u32);
            open.push((last, position as u32));
        }
        while !open.is_empty() {
            ranges.close(&mut open);
        }
        ranges
    }

    /// Ends the innermost open prefix: the one around it holds again from the next address.
    fn close(&mut self, open: &mut Vec<(A, u32)>) {
        if let Some(next) = open.pop().and_then(|(end, _)| end.successor()) {
            self.set_from(next, open.last().map_or(UNMATCHED, |&(_, value)| value));
        }
    }

    /// Gives `value` to `start` and every later address.
    pub(crate) fn set_from(&mut self, start: A, value: u32) {
        if self.starts.last() == Some(&start) {
            self.starts.pop();
            self.values.pop();
        }
        if self.values.last() != Some(&value) {
            self.starts.push(start);
            self.values.push(value);
        }
    }

    /// Visits, in address order, each stretch on which all `layers` are constant: its start and their values.
    pub(crate) fn overlay(layers: &[&Self], mut visit: impl FnMut(A, &[u32])) {
        let mut cursors = vec![0; layers.len()];
        let mut values = vec![UNMATCHED; layers.len()];
        loop {
            let upcoming =
                layers.iter().zip(&cursors).filter_map(|(layer, &at)| layer.starts.get(at));
            let Some(&start) = upcoming.min() else { return };
            for ((layer, cursor), value) in layers.iter().zip(&mut cursors).zip(&mut values) {
                if layer.starts.get(*cursor) == Some(&start) {
                    *value = layer.values[*cursor];
                    *cursor += 1;
                }
            }
            visit(start, &values);
        }
    }

    /// Whether stored ranges are well formed, with every value below `limit`.
    pub(crate) fn is_sound(&self, limit: usize) -> bool {
        self.starts.len() == self.values.len()
            && self.starts.first() == Some(&A::default())
            && self.starts.is_sorted()
            && self.values.iter().all(|&value| (value as usize) < limit)
    }
}

/// Ranges prepared for billions of look-ups: a table on the leading bits leaves a search among a few neighbours.
pub(crate) struct Lookup<A> {
    /// Start and value side by side, so that a look-up misses the cache once here.
    ranges: Vec<(A, u32)>,
    /// How many ranges start before each bucket. Empty where there are too few ranges to need it.
    before: Vec<u32>,
}

impl<A: Address> Lookup<A> {
    pub(crate) fn new(ranges: &Ranges<A>) -> Self {
        let mut before = Vec::new();
        if ranges.starts.len() > 1024 {
            before.resize((1 << INDEX_BITS) + 1, 0);
            for start in &ranges.starts {
                before[start.bucket() + 1] += 1;
            }
            for bucket in 1..before.len() {
                before[bucket] += before[bucket - 1];
            }
        }
        Self {
            ranges: ranges.starts.iter().copied().zip(ranges.values.iter().copied()).collect(),
            before,
        }
    }

    /// Reads the first and the last range that a search for each address can meet.
    pub(crate) fn fetch(&self, addresses: impl Iterator<Item = A>) {
        if self.before.is_empty() {
            return;
        }
        let buckets: Vec<usize> = addresses.map(A::bucket).collect();
        let ends: Vec<_> =
            buckets.iter().map(|&at| [self.before[at], self.before[at + 1]]).collect();
        let values = ends.as_flattened().iter().map(|&end| self.ranges[end.max(1) as usize - 1].1);
        std::hint::black_box(values.fold(0, |all, value| all ^ value));
    }

    #[inline]
    pub(crate) fn get(&self, address: A) -> u32 {
        let (low, high) = match self.before.get(address.bucket()..address.bucket() + 2) {
            Some(bounds) => (bounds[0] as usize, bounds[1] as usize),
            None => (0, self.ranges.len()),
        };
        let passed = self.ranges[low..high].partition_point(|&(start, _)| start <= address);
        self.ranges[low + passed - 1].1
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_lookup_finds_the_longest_match() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
        for count in [0, 3, 40, 1500] {
            let mut prefixes: Vec<IpNet> = (0..count)
                .map(|_| {
                    IpNet::new(Ipv4Addr::from(rng.random::<u32>()).into(), rng.random_range(0..=32))
                })
                .map(|prefix| prefix.unwrap().trunc())
                .chain(["255.255.255.255/32".parse().unwrap(), "::/0".parse().unwrap()])
                .collect();
            prefixes.sort();
            prefixes.dedup();
            let lookup = Lookup::new(&Ranges::<u32>::of_prefixes(prefixes.iter()));
            let edges = prefixes.iter().filter_map(u32::span).take(300);
            for address in edges.flat_map(|(first, last)| {
                [first.wrapping_sub(1), first, last, last.wrapping_add(1)]
            }) {
                let covering = prefixes
                    .iter()
                    .zip(0..)
                    .filter(|(net, _)| net.contains(&IpAddr::V4(address.into())));
                let longest = covering
                    .max_by_key(|(net, _)| net.prefix_len())
                    .map_or(UNMATCHED, |(_, at)| at);
                assert_eq!(lookup.get(address), longest, "{}", Ipv4Addr::from(address));
            }
        }
    }
}
