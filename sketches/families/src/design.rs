//! The choices that turn an analysis into a plan: what a tuner searches and an experiment sweeps.

use flowgauge_lang::Family;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Design {
    /// One for each of [`Analysis::slots`](crate::Analysis::slots).
    pub shapes: Vec<Shape>,
    /// One for each of [`Analysis::tables`](crate::Analysis::tables). A table that nominates no
    /// key ignores its own.
    pub logs: Vec<KeyLog>,
    /// Picks the CRC polynomials.
    pub draw: u32,
}

/// One sketch's family and sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    #[serde(serialize_with = "write_family", deserialize_with = "read_family")]
    pub family: Family,
    pub rows: u32,
    /// The cells of a row: a power of two.
    pub width: u32,
    /// The bits of a counter, or the coupons of a cell.
    pub bits: u32,
    /// Whether each row of a Count-Min sketch stays below the rows before it. It costs a stage a
    /// row.
    pub conservative: bool,
    /// Whether a key takes fingerprinted cells from their owners, where its slot
    /// [can](crate::Slot::can_evict). The rows then run side by side, and need to hold only the
    /// keys that come between two packets of one key.
    #[serde(default)]
    pub evicting: bool,
    /// How far the sketch reads too high. The switch's guard and the collector both allow for it.
    pub bias: i64,
    /// Nominates keys at this value, in place of the guard that the query implies.
    pub nominate_at: Option<u64>,
    /// The greatest [load](crate::Plan::loads) that the sizes were chosen for.
    pub tuned_load: Option<u64>,
}

impl Shape {
    pub fn new(family: Family, rows: u32, width: u32, bits: u32) -> Self {
        Self {
            family,
            rows,
            width,
            bits,
            conservative: false,
            evicting: false,
            bias: 0,
            nominate_at: None,
            tuned_load: None,
        }
    }

    pub(crate) fn index_bits(&self) -> u8 {
        self.width.ilog2() as u8
    }
}

/// How a table's keys reach the collector: a Bloom filter of keys seen, then a bounded log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeyLog {
    pub seen_rows: u32,
    pub seen_width: u32,
    pub capacity: u32,
}

fn write_family<S: Serializer>(family: &Family, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(family.name())
}

fn read_family<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Family, D::Error> {
    let name = String::deserialize(deserializer)?;
    Family::named(&name).ok_or_else(|| de::Error::custom(format!("unknown family `{name}`")))
}
