//! A hash table for keys of a word or two, probed many keys at a time.
//!
//! Millions of keys outgrow the processor's caches, so the time goes to waiting for memory. Here a
//! probe reads one cache line, and the lines of many keys are asked for before any is needed.
//!
//! Internal to flowgauge: the stable interface is the command line and its file formats.

use std::hash::{BuildHasher, Hash};

use hashbrown::DefaultHashBuilder;

#[derive(Default)]
pub struct Flat<K, V> {
    /// A power of two of slots. The default key marks an empty one.
    slots: Vec<(K, V)>,
    used: usize,
    /// The value of the default key, which no slot can hold.
    of_default: Option<V>,
    hasher: DefaultHashBuilder,
}

impl<K: Copy + Default + Eq + Hash, V: Copy + Default> Flat<K, V> {
    /// The keys with their values, in no fixed order.
    pub fn iter(&self) -> impl Iterator<Item = (K, V)> {
        let others = self.slots.iter().copied().filter(|slot| slot.0 != K::default());
        others.chain(self.of_default.map(|value| (K::default(), value)))
    }

    /// Each key's value. `fresh` makes one from the place where a key is first met.
    pub fn find(
        &mut self,
        keys: impl Iterator<Item = K>,
        mut fresh: impl FnMut(usize) -> V,
    ) -> Vec<V> {
        let keys: Vec<_> = keys.collect();
        self.reserve(keys.len());
        let homes: Vec<_> = keys.iter().map(|&key| self.home(key)).collect();

        // Most keys are at home. This loop has no branch on that, so its reads overlap.
        let mut values = vec![V::default(); keys.len()];
        let (mut away, mut count) = (vec![0; keys.len()], 0);
        for (place, (&key, &home)) in keys.iter().zip(&homes).enumerate() {
            let (found, value) = self.slots[home];
            (values[place], away[count]) = (value, place);
            count += usize::from((found != key) | (key == K::default()));
        }
        for &place in &away[..count] {
            values[place] = self.find_one(keys[place], homes[place], || fresh(place));
        }
        values
    }

    #[inline]
    fn find_one(&mut self, key: K, home: usize, fresh: impl FnOnce() -> V) -> V {
        if key == K::default() {
            return *self.of_default.get_or_insert_with(fresh);
        }
        let slot = self.probe(key, home);
        if self.slots[slot].0 != key {
            self.slots[slot] = (key, fresh());
            self.used += 1;
        }
        self.slots[slot].1
    }

    /// The top bits of the hash, so that growing writes the new slots in order.
    fn home(&self, key: K) -> usize {
        const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
        let hash = self.hasher.hash_one(key).wrapping_mul(SPREAD);
        (hash >> (u64::BITS - self.slots.len().trailing_zeros())) as usize
    }

    /// The slot that holds the key, or the empty one where it belongs.
    #[inline]
    fn probe(&self, key: K, mut slot: usize) -> usize {
        while self.slots[slot].0 != key && self.slots[slot].0 != K::default() {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    /// Keeps the table under five eighths full. While it is small it grows fourfold.
    fn reserve(&mut self, more: usize) {
        const SMALL: usize = 1 << 18;
        let needed = (self.used + more) * 8 / 5 + 2;
        if needed <= self.slots.len() {
            return;
        }
        let size = needed.next_power_of_two().max((self.slots.len() * 4).min(SMALL));
        let mut old = std::mem::replace(&mut self.slots, vec![Default::default(); size]);
        // Empty slots come at random, so they are squeezed out without a branch.
        let mut count = 0;
        for slot in 0..old.len() {
            old[count] = old[slot];
            count += usize::from(old[count].0 != K::default());
        }
        for &(key, value) in &old[..count] {
            let slot = self.probe(key, self.home(key));
            self.slots[slot] = (key, value);
        }
    }
}
