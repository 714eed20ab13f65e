//! Hash tables whose keys are packed into as few words as their types allow.

use flowgauge_flat::Flat;
use flowgauge_lang::{Expr, Type, Value};
use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::Table;
use crate::vector::{Selection, Vector};

/// Maps each key to a `V`.
pub(crate) struct Keys<V> {
    widths: Vec<u32>,
    map: Packed<V>,
}

enum Packed<V> {
    Short(Flat<u32, V>),
    Word(Flat<u64, V>),
    Double(Flat<(u64, u64), V>),
    Wide(HashMap<SmallVec<[u128; 4]>, V>),
}

impl<V: Copy + Default> Keys<V> {
    pub fn new(widths: impl IntoIterator<Item = u32>) -> Self {
        let widths: Vec<_> = widths.into_iter().collect();
        let map = match widths.iter().sum() {
            0..=32_u32 => Packed::Short(Flat::default()),
            33..=64 => Packed::Word(Flat::default()),
            65..=128 => Packed::Double(Flat::default()),
            _ => Packed::Wide(HashMap::new()),
        };
        Self { widths, map }
    }

    /// The `V` of each of `count` keys, given as columns. `fresh` makes one at a key's first place.
    pub fn find(
        &mut self,
        columns: &[Vector],
        count: usize,
        mut fresh: impl FnMut(usize) -> V,
    ) -> Vec<V> {
        let packed = || pack_word(columns, &self.widths, count).into_iter();
        match &mut self.map {
            Packed::Short(map) => map.find(packed().map(|key| key as u32), fresh),
            Packed::Word(map) => map.find(packed(), fresh),
            Packed::Double(map) => map.find(
                pack(columns, &self.widths, count)
                    .into_iter()
                    .map(|key| ((key >> 64) as u64, key as u64)),
                fresh,
            ),
            Packed::Wide(map) => {
                let key = |place| columns.iter().map(|c: &Vector| c[place] as u128).collect();
                (0..count)
                    .map(|place| *map.entry(key(place)).or_insert_with(|| fresh(place)))
                    .collect()
            }
        }
    }
}

/// As [`pack`] for keys of up to 64 bits, which vector instructions can shift.
fn pack_word(columns: &[Vector], widths: &[u32], count: usize) -> Vec<u64> {
    let (mut keys, mut offset) = (vec![0; count], 0);
    for (column, &width) in columns.iter().zip(widths) {
        let mask = u64::MAX >> (64 - width);
        keys.iter_mut()
            .zip(column)
            .for_each(|(key, &value)| *key |= (value as u64 & mask) << offset);
        offset += width;
    }
    keys
}

fn pack(columns: &[Vector], widths: &[u32], count: usize) -> Vec<u128> {
    let mut keys = vec![0; count];
    for (column, &width) in columns.iter().zip(widths) {
        let mask = u128::MAX >> (128 - width);
        for (key, &value) in keys.iter_mut().zip(column) {
            *key = u128::unbounded_shl(*key, width) | (value as u128 & mask);
        }
    }
    keys
}

/// Numbers the keys of a window in their order of arrival.
pub(crate) struct Groups<'p> {
    exprs: &'p [Expr],
    numbers: Keys<u32>,
    /// Each group's key, end to end.
    keys: Vec<i128>,
    count: usize,
}

impl<'p> Groups<'p> {
    pub fn new(exprs: &'p [Expr]) -> Self {
        let numbers = Keys::new(exprs.iter().map(|key| key.ty.bits()));
        Self { exprs, numbers, keys: Vec::new(), count: 0 }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The group of each selected packet. Those that open one are added to `fresh`.
    pub fn assign(&mut self, selection: &Selection<'_>, fresh: &mut Vec<u32>) -> Vec<u32> {
        let columns = selection.eval_all(self.exprs);
        self.numbers.find(&columns, selection.packets.len(), |place| {
            self.keys.extend(columns.iter().map(|column| column[place]));
            fresh.push(selection.packets[place]);
            self.count += 1;
            self.count as u32 - 1
        })
    }

    /// A row for each group: its key, then `value(group, column)` for each of `types`.
    pub fn table(&self, types: &[Type], value: impl Fn(usize, usize) -> i128) -> Table {
        let width = self.exprs.len();
        let mut table = Table::with_capacity(width + types.len(), self.count);
        for group in 0..self.count {
            let key =
                self.exprs.iter().map(|key| key.ty).zip(self.keys[group * width..].iter().copied());
            let values = types.iter().enumerate().map(|(column, &ty)| (ty, value(group, column)));
            table.push(key.chain(values).map(|(ty, bits)| Value::from_bits(ty, bits as u128)));
        }
        table
    }
}
