//! Spreads what is tunnelled to each router over the IGP's paths, equally at each hop.

use std::collections::BinaryHeap;
use std::sync::Arc;

use flowgauge_model::{DirectedLink, RouterId};
use flowgauge_routing::Igp;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;
use crate::loads::Account;
use crate::rows::{Rows, Sign, add, is_zero};

/// The volume that passes through each router on its way to each tunnel end: the whole input of an underlay node.
pub trait Transit: Send + Sync {
    /// Fills `volume`, which has a cell for each snapshot.
    fn read(&self, target: RouterId, router: RouterId, volume: &mut [i64]) -> Result<(), Error>;
}

/// A table for each target.
impl Transit for Vec<Rows> {
    #[inline]
    fn read(&self, target: RouterId, router: RouterId, volume: &mut [i64]) -> Result<(), Error> {
        match self[target.index()].get(router.0) {
            Some(row) => volume.copy_from_slice(row),
            None => volume.fill(0),
        }
        Ok(())
    }
}

/// The transit volumes after a change: the rows that it touched, over those from before.
pub(crate) struct Revised {
    pub before: Arc<dyn Transit>,
    pub changes: FxHashMap<RouterId, Rows>,
}

impl Transit for Revised {
    fn read(&self, target: RouterId, router: RouterId, volume: &mut [i64]) -> Result<(), Error> {
        match self.changes.get(&target).and_then(|rows| rows.get(router.0)) {
            Some(row) => volume.copy_from_slice(row),
            None => self.before.read(target, router, volume)?,
        }
        Ok(())
    }
}

type Hop = (DirectedLink, RouterId);

/// A volume divided equally among hops. The first hop takes the remainder.
struct Shares {
    first: Vec<i64>,
    others: Vec<i64>,
}

impl Shares {
    fn new(width: usize) -> Self {
        Self { first: vec![0; width], others: vec![0; width] }
    }

    /// Divides `after`, less the division of `before`.
    #[inline]
    fn divide(&mut self, before: Option<&[i64]>, after: &[i64], hops: usize) {
        let hops = hops.max(1) as i64;
        for (at, (first, other)) in self.first.iter_mut().zip(&mut self.others).enumerate() {
            let before = before.map_or(0, |before| before[at]);
            *other = if hops == 1 { 0 } else { after[at] / hops - before / hops };
            *first = after[at] - before - *other * (hops - 1);
        }
    }

    /// Charges each hop's link, and passes its share on to the next router.
    #[inline]
    fn send(
        &self,
        hops: &[Hop],
        target: RouterId,
        sign: Sign,
        accounts: &mut Rows,
        routers: &mut Rows,
    ) {
        for (index, &(link, next)) in hops.iter().enumerate() {
            let share = if index == 0 { &self.first } else { &self.others };
            sign.apply(accounts.row(Account::Link(link).key()), share);
            if next != target {
                sign.apply(routers.row(next.0), share);
            }
        }
    }
}

/// Turns what enters tunnels to `target` at each router into what passes through each, and charges the links.
pub(crate) fn spread(
    igp: &Igp,
    target: RouterId,
    width: usize,
    routers: &mut Rows,
    accounts: &mut Rows,
) {
    let (mut shares, mut hops) = (Shares::new(width), Vec::new());
    for router in igp.order(target) {
        if let Some(volume) = routers.get(router.0) {
            hops.clear();
            hops.extend(igp.hops(router, target));
            shares.divide(None, volume, hops.len());
            shares.send(&hops, target, Sign::Add, accounts, routers);
        }
    }
}

/// Redoes the routers whose hops or input changed, and follows the differences downstream until they cancel.
pub(crate) struct Repair<'a> {
    before: &'a Igp,
    after: &'a Igp,
    transit: &'a dyn Transit,
    /// The change in each link's load.
    pub accounts: Rows,
    /// The change in each router's input, or its whole input if it is in `emptied`.
    pending: Rows,
    /// The routers whose old shares have been taken back.
    emptied: FxHashSet<RouterId>,
    /// Furthest from the target first, so that a router's input is complete when its turn comes.
    queue: BinaryHeap<(u32, RouterId)>,
    /// Each router's height above the target, where distance does not tell it.
    heights: FxHashMap<RouterId, u32>,
    shares: Shares,
    hops: Vec<Hop>,
    old: Vec<i64>,
    new: Vec<i64>,
}

impl<'a> Repair<'a> {
    pub(crate) fn new(
        before: &'a Igp,
        after: &'a Igp,
        transit: &'a dyn Transit,
        width: usize,
    ) -> Self {
        Self {
            before,
            after,
            transit,
            accounts: Rows::new(width),
            pending: Rows::new(width),
            emptied: FxHashSet::default(),
            queue: BinaryHeap::new(),
            heights: FxHashMap::default(),
            shares: Shares::new(width),
            hops: Vec::new(),
            old: vec![0; width],
            new: vec![0; width],
        }
    }

    /// `entering` is the change in what enters tunnels. `revised` is told each new transit volume.
    pub(crate) fn run(
        &mut self,
        target: RouterId,
        rerouted: &[RouterId],
        entering: Option<&Rows>,
        mut revised: impl FnMut(RouterId, &[i64]),
    ) -> Result<(), Error> {
        self.pending.clear();
        self.emptied.clear();
        if let Some(entering) = entering {
            self.pending.absorb(entering);
        }
        for &router in rerouted {
            self.retract(target, router)?;
        }
        if !self.after.is_flat() {
            self.heights = self.after.order(target).into_iter().rev().zip(0..).collect();
        }
        let mut queued = 0;
        loop {
            queued = self.enqueue(target, queued);
            let Some((_, router)) = self.queue.pop() else { return Ok(()) };
            if self.redo(target, router)? {
                revised(router, &self.new);
            }
        }
    }

    /// Takes back what a router sent over its old hops, if they differ from the new ones.
    fn retract(&mut self, target: RouterId, router: RouterId) -> Result<(), Error> {
        self.hops.clear();
        self.hops.extend(self.before.hops(router, target));
        if self.after.hops(router, target).eq(self.hops.iter().copied()) {
            return Ok(());
        }
        self.transit.read(target, router, &mut self.old)?;
        if !is_zero(&self.old) && self.emptied.insert(router) {
            self.shares.divide(None, &self.old, self.hops.len());
            self.shares.send(
                &self.hops,
                target,
                Sign::Retract,
                &mut self.accounts,
                &mut self.pending,
            );
            add(self.pending.row(router.0), &self.old);
        }
        Ok(())
    }

    /// Queues the routers that have joined `pending` since it had `queued` rows.
    fn enqueue(&mut self, target: RouterId, queued: usize) -> usize {
        for &router in &self.pending.keys()[queued..] {
            let router = RouterId(router);
            let height = if self.after.is_flat() {
                self.after.distance(router, target)
            } else {
                self.heights.get(&router).copied()
            };
            // A router that is cut off gets nothing new, so it can go first.
            self.queue.push((height.unwrap_or(u32::MAX), router));
        }
        self.pending.keys().len()
    }

    /// Sends a router's new input over its new hops, and tells whether anything changed.
    fn redo(&mut self, target: RouterId, router: RouterId) -> Result<bool, Error> {
        self.new.copy_from_slice(self.pending.row(router.0));
        let before = if self.emptied.contains(&router) {
            None
        } else if is_zero(&self.new) {
            return Ok(false);
        } else {
            self.transit.read(target, router, &mut self.old)?;
            add(&mut self.new, &self.old);
            Some(self.old.as_slice())
        };
        self.hops.clear();
        self.hops.extend(self.after.hops(router, target));
        self.shares.divide(before, &self.new, self.hops.len());
        self.shares.send(&self.hops, target, Sign::Add, &mut self.accounts, &mut self.pending);
        Ok(true)
    }
}
