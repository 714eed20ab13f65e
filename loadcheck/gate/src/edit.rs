//! The operations of a change plan that need no config: metrics, drains and shutdowns.

use std::collections::{BTreeMap, HashMap};

use flowgauge_model::{DirectedLink, Failure, LinkId, Network, RouterId};

use crate::{Patterns, Selector};

/// The metric of a drained link: the highest that IS-IS still routes over.
const DRAINED_METRIC: u32 = (1 << 24) - 2;

#[derive(Clone, Debug)]
pub enum Edit {
    Metric(Selector, u32),
    /// What an end can send, in bit/s.
    Capacity(Selector, u64),
    /// Links become a last resort, and routers set their overload bit.
    Drain(Patterns),
    Undrain(Patterns),
    /// Links, bundle members (`link/member`) or routers.
    Shutdown(Patterns),
    Enable(Patterns),
}

/// One value that an edit sets. It goes by name, so that it outlives a reread of the configs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Setting {
    /// The link, and the router that sends.
    Metric(String, String),
    Capacity(String, String),
    LinkDown(String),
    /// The link, and its member.
    MemberDown(String, String),
    RouterDown(String),
    Overload(String),
    /// Sorts last, so that it is applied after any metric.
    Drained(String),
}

/// A network as its files describe it, and the edits that lie on top.
#[derive(Clone, Debug)]
pub struct Draft {
    written: Network,
    edits: BTreeMap<Setting, u64>,
}

impl Draft {
    pub fn new(written: Network) -> Self {
        Self { written, edits: BTreeMap::new() }
    }

    /// Applies `edit` to what the network has now, and returns what it set.
    pub fn apply(&mut self, edit: &Edit) -> Result<Vec<Setting>, String> {
        let (settings, value) = match edit {
            Edit::Metric(links, metric) => (self.ends(links, Setting::Metric)?, u64::from(*metric)),
            Edit::Capacity(links, bps) => (self.ends(links, Setting::Capacity)?, *bps),
            Edit::Drain(names) => (self.drains(names)?, 1),
            Edit::Undrain(names) => (self.drains(names)?, 0),
            Edit::Shutdown(names) => (self.switches(names)?, 1),
            Edit::Enable(names) => (self.switches(names)?, 0),
        };
        for setting in settings.iter().filter(|_| matches!(edit, Edit::Undrain(_))) {
            if let (Setting::Drained(link), None) = (setting, self.edits.get(setting)) {
                return Err(format!("no earlier step drains `{link}`; set its metric instead"));
            }
        }
        self.edits.extend(settings.iter().map(|setting| (setting.clone(), value)));
        Ok(settings)
    }

    /// Takes changed files. Where they change a value that an edit has set, they win, being later.
    pub fn rewrite(&mut self, written: Network) {
        let (old, new) = (Names::new(&self.written), Names::new(&written));
        self.edits.retain(|setting, _| old.get(setting) == new.get(setting));
        self.written = written;
    }

    pub fn network(&self) -> Network {
        let names = Names::new(&self.written);
        let mut network = self.written.clone();
        for (setting, &value) in &self.edits {
            // What a later config has removed needs no setting.
            let _ = names.set(&mut network, setting, value);
        }
        network
    }

    fn ends(
        &self,
        links: &Selector,
        of: fn(String, String) -> Setting,
    ) -> Result<Vec<Setting>, String> {
        let network = &self.written;
        if let Some(mistake) = links.mistake(&[network]) {
            return Err(mistake);
        }
        let ends = network.directed_links().filter(|&end| links.selects(network, end));
        let name = |end| network[network.from(end)].name.clone();
        Ok(ends.map(|end| of(network[end.link()].id.clone(), name(end))).collect())
    }

    fn drains(&self, names: &Patterns) -> Result<Vec<Setting>, String> {
        let links = self
            .written
            .links
            .iter()
            .map(|link| (link.id.clone(), Setting::Drained(link.id.clone())));
        let routers = self.written.routers.iter().map(|router| &router.name);
        chosen(
            names,
            links.chain(routers.map(|name| (name.clone(), Setting::Overload(name.clone())))),
        )
    }

    fn switches(&self, names: &Patterns) -> Result<Vec<Setting>, String> {
        let mut all = Vec::new();
        for link in &self.written.links {
            all.push((link.id.clone(), Setting::LinkDown(link.id.clone())));
            // A pattern such as `A-*` means whole bundles, and must not also reach into them.
            let bundle = link.bundle.iter().filter(|_| !names.matches(&link.id));
            all.extend(bundle.flat_map(|bundle| &bundle.members).map(|member| {
                let name = format!("{}/{}", link.id, member.name);
                (name, Setting::MemberDown(link.id.clone(), member.name.clone()))
            }));
        }
        let routers = self.written.routers.iter().map(|router| &router.name);
        all.extend(routers.map(|name| (name.clone(), Setting::RouterDown(name.clone()))));
        chosen(names, all.into_iter())
    }
}

fn chosen(
    names: &Patterns,
    all: impl Iterator<Item = (String, Setting)>,
) -> Result<Vec<Setting>, String> {
    let chosen: Vec<_> = all.filter(|(name, _)| names.matches(name)).collect();
    match names.unmatched(chosen.iter().map(|(name, _)| name.as_str())) {
        Some(name) => Err(format!("no link or router matches `{name}`")),
        None => Ok(chosen.into_iter().map(|(_, setting)| setting).collect()),
    }
}

/// Finds a network's parts by name, which is all that two networks have in common.
pub(crate) struct Names<'a> {
    network: &'a Network,
    links: HashMap<&'a str, LinkId>,
    routers: HashMap<&'a str, RouterId>,
}

impl<'a> Names<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self {
            network,
            links: network.link_ids().map(|id| (network[id].id.as_str(), id)).collect(),
            routers: network.router_ids().map(|id| (network[id].name.as_str(), id)).collect(),
        }
    }

    fn link(&self, id: &str) -> Option<LinkId> {
        self.links.get(id).copied()
    }

    fn router(&self, name: &str) -> Option<RouterId> {
        self.routers.get(name).copied()
    }

    fn direction(&self, link: &str, from: &str) -> Option<DirectedLink> {
        self.network.leaving(self.router(from)?, self.link(link)?)
    }

    /// This network's counterpart of a direction in `other`.
    pub fn counterpart(&self, other: &Network, direction: DirectedLink) -> Option<DirectedLink> {
        let (ours, id, from) =
            (self.network, &other[direction.link()].id, &other[other.from(direction)].name);
        // Most changes leave most links where they were.
        let is_in_place =
            ours.links.get(direction.link().index()).is_some_and(|link| link.id == *id)
                && ours[ours.from(direction)].name == *from;
        if is_in_place { Some(direction) } else { self.direction(id, from) }
    }

    /// This network's counterpart of an element that fails in `other`.
    pub fn failure(&self, other: &Network, failure: &Failure) -> Option<Failure> {
        Some(match *failure {
            Failure::Link(link) => Failure::Link(self.link(&other[link].id)?),
            Failure::Member(link, index) => {
                let name = &other[link].bundle.as_ref()?.members[index as usize].name;
                let (link, index) = self.member(&other[link].id, name)?;
                Failure::Member(link, index as u32)
            }
            Failure::Router(router) => Failure::Router(self.router(&other[router].name)?),
            Failure::Srlg(_) => failure.clone(),
        })
    }

    fn member(&self, link: &str, name: &str) -> Option<(LinkId, usize)> {
        let link = self.link(link)?;
        let members = &self.network[link].bundle.as_ref()?.members;
        Some((link, members.iter().position(|member| member.name == name)?))
    }

    fn get(&self, setting: &Setting) -> Option<u64> {
        let network = self.network;
        Some(match setting {
            Setting::Metric(link, from) => network[self.direction(link, from)?].metric.into(),
            Setting::Capacity(link, from) => network[self.direction(link, from)?].capacity_bps,
            Setting::LinkDown(link) => network[self.link(link)?].shut_down.into(),
            Setting::MemberDown(link, name) => {
                let (link, member) = self.member(link, name)?;
                network[link].bundle.as_ref()?.members[member].shut_down.into()
            }
            Setting::RouterDown(name) => network[self.router(name)?].shut_down.into(),
            Setting::Overload(name) => network[self.router(name)?].igp.overload.into(),
            Setting::Drained(link) => self.link(link).map(|_| 0)?,
        })
    }

    /// Writes to `copy`, a copy of this network.
    fn set(&self, copy: &mut Network, setting: &Setting, value: u64) -> Option<()> {
        let on = value != 0;
        match setting {
            Setting::Metric(link, from) => copy[self.direction(link, from)?].metric = value as u32,
            Setting::Capacity(link, from) => copy[self.direction(link, from)?].capacity_bps = value,
            Setting::LinkDown(link) => copy[self.link(link)?].shut_down = on,
            Setting::MemberDown(link, name) => {
                let (link, member) = self.member(link, name)?;
                copy[link].bundle.as_mut()?.members[member].shut_down = on;
            }
            Setting::RouterDown(name) => copy[self.router(name)?].shut_down = on,
            Setting::Overload(name) => copy[self.router(name)?].igp.overload = on,
            Setting::Drained(link) => {
                let ends = copy[self.link(link)?].ends.iter_mut().filter(|_| on);
                ends.for_each(|end| end.metric = DRAINED_METRIC);
            }
        }
        Some(())
    }
}
