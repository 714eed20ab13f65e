//! Decisions as the rows of a ternary table, where the first row that matches wins.
//!
//! Any condition on constants and stored bits is such a table, and a table can run a register
//! action in the stage where it matches. So filters and thresholds cost no stage of their own.

use super::wires::{Bits, Piece, Source, Wires};
use flowgauge_pipeline::{Comparison, Entry, mask};
use std::collections::BTreeMap;

/// A decision that grows past these is better made in two stages.
const MAX_ROWS: usize = 256;
const MAX_KEY_BYTES: u32 = 20;

/// For each source that it looks at, the `(value, mask)` that it must match.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pattern(BTreeMap<Source, (u128, u128)>);

impl Pattern {
    /// Matches where `wires & care == value`, unless that cannot be.
    fn of(wires: &Wires, value: u64, care: u64) -> Option<Self> {
        wires.placed().try_fold(Self::default(), |pattern, (piece, shift)| {
            let [value, care] = [value & care, care].map(|all| all >> shift & mask(piece.width()));
            match piece {
                Piece::Const { number, .. } => (number & care == value).then_some(pattern),
                Piece::Bits(_) if care == 0 => Some(pattern),
                Piece::Bits(Bits { source, low, .. }) => {
                    let wanted = (u128::from(value) << low, u128::from(care) << low);
                    pattern.and(&Self([(source, wanted)].into()))
                }
            }
        })
    }

    fn overlaps(&self, other: &Self) -> bool {
        other.0.iter().all(|(source, (value, care))| {
            self.0.get(source).is_none_or(|own| (own.0 ^ value) & own.1 & care == 0)
        })
    }

    fn and(&self, other: &Self) -> Option<Self> {
        self.overlaps(other).then(|| {
            let mut both = self.clone();
            for (source, (value, care)) in &other.0 {
                let own = both.0.entry(*source).or_default();
                *own = (own.0 | value, own.1 | care);
            }
            both
        })
    }

    /// Whether this matches all that `other` does.
    fn covers(&self, other: &Self) -> bool {
        self.0.iter().all(|(source, (value, care))| {
            other.0.get(source).is_some_and(|its| its.1 & care == *care && its.0 & care == *value)
        })
    }

    /// The value and mask for one column of a table's key.
    pub fn at(&self, column: Bits) -> (u128, u128) {
        let (value, care) = self.0.get(&column.source).copied().unwrap_or_default();
        (value >> column.low, care >> column.low)
    }
}

/// The last row matches everything.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rows<T>(Vec<(Pattern, T)>);

impl<T: Clone + PartialEq> Rows<T> {
    pub fn always(result: T) -> Self {
        Self(vec![(Pattern::default(), result)])
    }

    /// Rows of `(value, mask, result)` on `key`.
    pub fn matching(
        key: &Wires,
        entries: impl IntoIterator<Item = (u64, u64, T)>,
        default: T,
    ) -> Self {
        let row = |(value, care, result)| Some((Pattern::of(key, value, care)?, result));
        Self::pruned(entries.into_iter().filter_map(row).chain([(Pattern::default(), default)]))
    }

    /// Drops rows that an earlier one hides, and rows without which a later one does the same.
    fn pruned(rows: impl IntoIterator<Item = (Pattern, T)>) -> Self {
        let mut kept: Vec<(Pattern, T)> = Vec::new();
        for row in rows {
            if !kept.iter().any(|earlier| earlier.0.covers(&row.0)) {
                kept.push(row);
            }
        }
        for n in (0..kept.len()).rev() {
            let (pattern, result) = &kept[n];
            let is_repeated = kept[n + 1..]
                .iter()
                .filter(|later| later.0.overlaps(pattern))
                .take_while(|later| later.1 == *result)
                .any(|later| later.0.covers(pattern));
            if is_repeated {
                kept.remove(n);
            }
        }
        Self(kept)
    }

    pub fn map<U: Clone + PartialEq>(&self, mut convert: impl FnMut(&T) -> U) -> Rows<U> {
        Rows::pruned(self.0.iter().map(|(pattern, result)| (pattern.clone(), convert(result))))
    }

    /// Follows each result by a further decision, unless the table would grow too large.
    pub fn then<U: Clone + PartialEq>(
        &self,
        mut next: impl FnMut(&T) -> Option<Rows<U>>,
    ) -> Option<Rows<U>> {
        let mut rows = Vec::new();
        for (outer, result) in &self.0 {
            let within = |(inner, result): (Pattern, U)| Some((outer.and(&inner)?, result));
            rows.extend(next(result)?.0.into_iter().filter_map(within));
            if rows.len() > MAX_ROWS {
                return None;
            }
        }
        Some(Rows::pruned(rows)).filter(|rows| rows.key_bytes() <= MAX_KEY_BYTES)
    }
}

impl<T> Rows<T> {
    /// The rows before the last.
    pub fn entries(&self) -> &[(Pattern, T)] {
        &self.0[..self.0.len() - 1]
    }

    pub fn default_result(&self) -> &T {
        &self.0[self.0.len() - 1].1
    }

    /// The result when `key`, which holds all that the rows look at, is `value`.
    pub fn result_at(&self, key: &Wires, value: u64) -> &T {
        let packet = Pattern::of(key, value, u64::MAX).unwrap_or_default();
        self.0.iter().find(|row| row.0.covers(&packet)).map_or(self.default_result(), |row| &row.1)
    }

    pub fn results(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|row| &row.1)
    }

    /// The bits of each source that some row looks at.
    pub fn key(&self) -> Vec<Bits> {
        let mut cared: BTreeMap<Source, u128> = BTreeMap::new();
        for (source, (_, care)) in self.0.iter().flat_map(|row| &row.0.0) {
            *cared.entry(*source).or_default() |= care;
        }
        let column = |(source, care): (Source, u128)| {
            let low = care.trailing_zeros() as u8;
            Bits { source, low, width: care.ilog2() as u8 + 1 - low }
        };
        cared.into_iter().map(column).collect()
    }

    pub fn key_bytes(&self) -> u32 {
        self.key().into_iter().map(Bits::bytes).sum()
    }
}

impl Rows<u64> {
    pub fn of_bit(bit: &Wires) -> Self {
        Self::matching(bit, [(1, 1, 1)], 0)
    }

    pub fn looking_up(key: &Wires, entries: &[Entry], default: u64) -> Self {
        Self::matching(key, entries.iter().map(|it| (it.value, it.mask, it.result)), default)
    }

    /// 1 where `key` compares so with `bound`. An order takes a row for each run of equal bits in
    /// `bound`: the highest run in which the key differs decides.
    pub fn comparing(key: &Wires, comparison: Comparison, bound: u64) -> Self {
        let width = key.width();
        let holds = |key: u64| u64::from(comparison.holds(key, bound, width));
        let starts_run = |bit: u8| {
            bit == 0
                || (bound >> bit ^ bound >> (bit - 1)) & 1 == 1
                || comparison.is_signed() && bit == width - 1
        };
        let mut entries = Vec::new();
        let mut result = holds(bound);
        for start in (0..width).filter(|&bit| starts_run(bit)) {
            entries.push((bound, mask(width) & !mask(start), result));
            result = holds(bound ^ 1 << start);
        }
        Self::matching(key, entries, result)
    }
}
