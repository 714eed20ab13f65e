//! Route maps, with the lists that they match on written in place.

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::{Asn, Community, Origin, Position};

/// The first clause that matches decides. A route that matches none is denied.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RouteMap {
    pub name: String,
    pub clauses: Vec<Clause>,
    pub position: Position,
}

/// By default it permits every route unchanged.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Clause {
    pub deny: bool,
    /// All must hold.
    pub matches: Vec<Match>,
    pub sets: Vec<Set>,
    /// After a permit, goes on at this later clause. If no further clause matches, the route is denied, unless
    /// this index is past the last clause.
    pub continue_at: Option<u32>,
    pub position: Position,
}

/// In a list, the first entry that matches decides, and a route that matches none does not match the list.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ListEntry<T> {
    pub deny: bool,
    pub pattern: T,
}

impl<T> ListEntry<T> {
    pub fn permit(pattern: T) -> Self {
        Self { deny: false, pattern }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Match {
    Prefix(Vec<ListEntry<PrefixRange>>),
    Community(Vec<ListEntry<CommunityPattern>>),
    /// Regular expressions over the path's numbers with spaces between; `_` is a space or either end.
    AsPath(Vec<ListEntry<String>>),
    LocalPref(u32),
    Med(u32),
    Origin(Origin),
}

/// The prefixes inside `prefix` whose length is from `min_len` to `max_len`.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PrefixRange {
    pub prefix: IpNet,
    pub min_len: u8,
    pub max_len: u8,
}

impl PrefixRange {
    pub fn exact(prefix: IpNet) -> Self {
        Self::new(prefix, None, None)
    }

    /// A prefix list's `ge` and `le`. With neither, only the prefix itself matches.
    pub fn new(prefix: IpNet, ge: Option<u8>, le: Option<u8>) -> Self {
        let longest = if ge.is_some() { prefix.max_prefix_len() } else { prefix.prefix_len() };
        Self {
            prefix: prefix.trunc(),
            min_len: ge.unwrap_or(prefix.prefix_len()),
            max_len: le.unwrap_or(longest),
        }
    }

    pub fn contains(&self, prefix: &IpNet) -> bool {
        (self.min_len..=self.max_len).contains(&prefix.prefix_len()) && self.prefix.contains(prefix)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CommunityPattern {
    /// The route has every one of these.
    All(Vec<Community>),
    /// The route's standard communities are just these.
    Exactly(Vec<Community>),
    /// A regular expression over its standard communities, in order, with spaces between.
    Regex(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Set {
    LocalPref(u32),
    Med(u32),
    AddMed(i64),
    Weight(u32),
    Origin(Origin),
    Prepend(Vec<Asn>),
    AddCommunities(Vec<Community>),
    /// Replaces the standard communities; large ones are replaced only if some are given.
    Communities(Vec<Community>),
    /// Removes each community that the list permits.
    DeleteCommunities(Vec<ListEntry<CommunityPattern>>),
    Color(u32),
    /// The route's weight in a multipath.
    Bandwidth(u32),
    /// On export, even of a reflected route.
    NextHopSelf,
    /// The next hop becomes a discard route, here and wherever iBGP carries it unchanged.
    Discard,
}
