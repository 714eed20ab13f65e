//! How policy treats each prefix: which prefix lists permit it, and which aggregates suppress it.

use std::hash::Hash;

use flowgauge_model::{IpNet, ListEntry, Match, Network, PrefixRange, RouterId, VrfId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Covering, digest, group};

pub(super) type TreatmentId = u32;

pub(super) struct Treatment {
    pub suppressed: Vec<(RouterId, VrfId)>,
    /// The same in every network for the same lists and aggregates.
    pub digest: u128,
}

#[derive(Clone, Copy)]
enum Rule {
    /// An entry of a prefix list, by the list's number and its own.
    Entry(u32, u32),
    Summary(RouterId, VrfId),
}

/// Classifies prefixes in ascending order. Two of one length, inside the same innermost prefix that a rule
/// names, are treated alike, so nearly every answer is remembered.
pub(super) struct Treatments<'n> {
    lists: Vec<(&'n [ListEntry<PrefixRange>], u128)>,
    rules: Vec<(IpNet, Rule)>,
    next_rule: usize,
    covering: Covering<usize>,
    remembered: FxHashMap<(Option<usize>, u8, u8), TreatmentId>,
    ids: FxHashMap<u128, TreatmentId>,
    pub all: Vec<Treatment>,
}

impl<'n> Treatments<'n> {
    pub fn new(network: &'n Network) -> Self {
        let tests = network
            .route_maps
            .iter()
            .flat_map(|map| &map.clauses)
            .flat_map(|clause| &clause.matches);
        let lists = tests.filter_map(|test| {
            if let Match::Prefix(list) = test { Some(list.as_slice()) } else { None }
        });
        let lists: Vec<_> = lists
            .map(|list| (list, digest(|hasher| list.hash(hasher))))
            .unique_by(|l| l.1)
            .collect();

        let mut rules = Vec::new();
        for (list, (entries, _)) in (0..).zip(&lists) {
            rules.extend(
                (0..)
                    .zip(*entries)
                    .map(|(at, entry)| (entry.pattern.prefix.trunc(), Rule::Entry(list, at))),
            );
        }
        let summaries = group::aggregates(network).filter(|(_, aggregate)| aggregate.summary_only);
        rules.extend(
            summaries.map(|(router, line)| (line.prefix.trunc(), Rule::Summary(router, line.vrf))),
        );
        rules.sort_by_key(|&(prefix, _)| prefix);
        Self {
            lists,
            rules,
            next_rule: 0,
            covering: Covering::default(),
            remembered: FxHashMap::default(),
            ids: FxHashMap::default(),
            all: Vec::new(),
        }
    }

    pub fn of(&mut self, prefix: IpNet) -> TreatmentId {
        while let Some(&(named, _)) =
            self.rules.get(self.next_rule).filter(|(named, _)| *named <= prefix)
        {
            self.covering.advance_to(&named);
            self.covering.push(named, self.next_rule);
            self.next_rule += 1;
        }
        let innermost = self.covering.advance_to(&prefix);
        let key = (innermost, prefix.prefix_len(), prefix.max_prefix_len());
        if let Some(&id) = self.remembered.get(&key) {
            return id;
        }
        let treatment = self.work_out(prefix);
        let id = *self.ids.entry(treatment.digest).or_insert_with(|| {
            self.all.push(treatment);
            self.all.len() as TreatmentId - 1
        });
        self.remembered.insert(key, id);
        id
    }

    fn work_out(&self, prefix: IpNet) -> Treatment {
        let mut matching = Vec::new();
        let mut suppressed = Vec::new();
        for (named, rule) in self.covering.values().map(|at| self.rules[at]) {
            match rule {
                Rule::Entry(list, at) => {
                    let entry = &self.lists[list as usize].0[at as usize];
                    matching
                        .extend(entry.pattern.contains(&prefix).then_some((list, at, entry.deny)));
                }
                Rule::Summary(router, vrf) => {
                    suppressed.extend((named != prefix).then_some((router, vrf)))
                }
            }
        }
        matching.sort_unstable();
        suppressed.sort_unstable();
        suppressed.dedup();
        let deciding = matching.iter().dedup_by(|a, b| a.0 == b.0);
        let permitting =
            deciding.filter(|entry| !entry.2).map(|entry| self.lists[entry.0 as usize].1);
        let permitting: Vec<u128> = permitting.sorted().collect();
        // The family belongs here because a session may carry only one.
        let digest =
            digest(|hasher| (prefix.max_prefix_len(), &permitting, &suppressed).hash(hasher));
        Treatment { suppressed, digest }
    }
}
