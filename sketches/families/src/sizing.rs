//! Sizes sketches from their error bounds, for a traffic profile.

use std::f64::consts::E;

use flowgauge_lang::{Family, Intent, Pin};

use crate::analysis::keys_of;
use crate::family::{bloom, counts_values, fingerprint, hyperloglog, linear_counting};
use crate::profile::Load;
use crate::{Analysis, Design, KeyLog, KeyTable, Profile, Shape, Slot};

/// A query's tolerance is spread over its sketches and its filter of keys seen.
const SOURCES_OF_ERROR: f64 = 5.0;
/// Each value that a `distinct` misses can take a key below its threshold, so it gets less.
const DISTINCT_MARGIN: f64 = 10.0;
const LEAST_TOLERANCE: f64 = 1e-4;
const LEAST_WIDTH: u32 = 1 << 10;
const MOST_WIDTH: u32 = 1 << 24;

const LEAST_LOG: f64 = 1024.0;
const SEEN_ROWS: u32 = 2;
const COUPONS: u32 = 128;

/// What a target allows one sketch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// One bank of one row.
    pub row_bytes: u64,
    pub rows: u32,
    pub cell_bits: u32,
    /// Whether a counter must have 8, 16, 32 or 64 bits.
    pub whole_bytes: bool,
    pub log_capacity: u32,
}

/// Limits that suit a software switch.
impl Default for Limits {
    fn default() -> Self {
        Self {
            row_bytes: 1 << 22,
            rows: 8,
            cell_bits: 64,
            whole_bytes: true,
            log_capacity: 1 << 16,
        }
    }
}

/// Gives each slot its usual family, at the least size that the bounds allow. Pins override both,
/// and `limits` override the bounds.
pub fn size(analysis: &Analysis<'_>, profile: &Profile, limits: &Limits) -> Design {
    let sizer = Sizer { analysis, profile, limits };
    Design {
        shapes: analysis.slots.iter().map(|slot| sizer.shape(slot)).collect(),
        logs: analysis.tables.iter().map(|table| sizer.log(table)).collect(),
        draw: 0,
    }
}

struct Sizer<'a> {
    analysis: &'a Analysis<'a>,
    profile: &'a Profile,
    limits: &'a Limits,
}

impl Sizer<'_> {
    fn shape(&self, slot: &Slot) -> Shape {
        let family = slot.families[0];
        let load = self.profile.load(self.analysis.program, slot);
        let tolerance = self.tolerance(&slot.queries);
        let rows = slot.pin.rows.unwrap_or_else(|| usual_rows(family).min(self.limits.rows));
        let bits = slot.pin.bits.unwrap_or_else(|| self.bits(slot, family, load));
        let cell_bits = match family {
            Family::Fingerprint => bits.next_power_of_two().max(fingerprint::PRINT_BITS.into()),
            _ if slot.has_fixed_bits() && family != Family::Bloom => {
                bits.next_power_of_two().max(8)
            }
            _ => bits,
        };
        let shape = |width| Shape::new(family, rows, width, bits);
        if let Some(width) = slot.pin.width {
            return shape(width);
        }
        let holds = |width, times: f64| {
            let load = Load { keys: load.keys * times, total: load.total * times };
            is_enough(slot, shape(width), load, tolerance)
        };
        let width = least_width(|width| holds(width, 1.0)).min(self.widest(cell_bits));
        // Where each key can have a cell to itself, one row is exact.
        let exact =
            [Family::CountMin, Family::Bloom].into_iter().find(|it| slot.families.contains(it));
        if let Some(family) = exact.filter(|_| slot.pin.rows.is_none() && !counts_values(family))
            && let Some(width) = self.cell_for_each_key(slot.key_bits, rows * width, cell_bits)
        {
            return Shape::new(family, 1, width, bits);
        }
        let planned = match family {
            Family::CountMin if !slot.has_fixed_bits() => Some(load.total),
            Family::LinearCounting => Some(load.total),
            Family::HyperLogLog => None,
            _ => Some(load.keys),
        };
        // A width at either limit has room for more than the profile, or for less.
        let mut multiples = (-24..=10).rev().map(|power| f64::from(power).exp2());
        let room = multiples.find(|&times| holds(width, times));
        let tuned_load = planned.zip(room).map(|(load, times)| (load * times) as u64);
        Shape { tuned_load, ..shape(width) }
    }

    fn bits(&self, slot: &Slot, family: Family, load: Load) -> u32 {
        let least = slot.least_bits(family, 0);
        let bits = match family {
            Family::Bloom | Family::LinearCounting | Family::HyperLogLog => return least,
            Family::Coupons => return COUPONS,
            _ if slot.has_fixed_bits() => return least,
            Family::CountingBloom => least,
            // Signed cells go down as well as up, so one that has filled is wrong afterwards.
            Family::CountMin | Family::Fingerprint if slot.ceiling.is_some() => least,
            // One key may have all of the total, and a profile is only a guess.
            _ => least.max(32).max((4.0 * load.total).log2().ceil() as u32),
        };
        let bits = if self.limits.whole_bytes { bits.next_power_of_two().max(8) } else { bits };
        bits.min(self.limits.cell_bits)
    }

    fn log(&self, table: &KeyTable) -> KeyLog {
        let program = self.analysis.program;
        let keys = self.profile.distinct(program, table.node, keys_of(&program[table.node].op));
        let passing = |&slot: &usize| {
            let slot = &self.analysis.slots[slot];
            let threshold = slot.threshold? as f64;
            Some(if slot.has_fixed_bits() {
                keys
            } else {
                self.profile.load(program, slot).total / threshold
            })
        };
        let guarded: f64 = table.slots.iter().filter_map(passing).sum();
        let expected = if table.first_sight { 2.0 * keys } else { guarded.min(keys) };
        let wanted = expected.max(LEAST_LOG).log2().ceil().min(table.key_bits.into()).exp2();
        let capacity = (wanted as u32).min(self.limits.log_capacity);
        let missable = self.tolerance(&table.queries) / SOURCES_OF_ERROR;
        let is_enough = |width| bloom::share_missed(capacity.into(), SEEN_ROWS, width) <= missable;
        // A table of keys alone has no other sketch for its `@sketch` to mean.
        let pin = program[table.node].pins.first().filter(|_| table.slots.is_empty());
        let Pin { rows, width, .. } = pin.copied().unwrap_or_default();
        let seen_width = width.unwrap_or_else(|| least_width(is_enough).min(self.widest(1)));
        match self.cell_for_each_key(table.key_bits, SEEN_ROWS * seen_width, 1) {
            Some(seen_width) if pin.is_none() => KeyLog { seen_rows: 1, seen_width, capacity },
            _ => KeyLog { seen_rows: rows.unwrap_or(SEEN_ROWS), seen_width, capacity },
        }
    }

    /// The strictest bound that any of these queries asks for, as a share that may go wrong.
    fn tolerance(&self, queries: &[usize]) -> f64 {
        let shares = |intent: Intent| {
            [intent.precision.map(|p| 1.0 - p), intent.recall.map(|r| 1.0 - r), intent.error]
        };
        let intents = queries.iter().map(|&query| self.analysis.program.queries[query].intent);
        intents.flat_map(shares).flatten().reduce(f64::min).unwrap_or(0.05).max(LEAST_TOLERANCE)
    }

    fn widest(&self, cell_bits: u32) -> u32 {
        let mut cells = self.limits.row_bytes * 8 / u64::from(cell_bits.max(1));
        // The default profile is a guess, and no row gets a whole stage or gigabytes on its word.
        if *self.profile == Profile::default() {
            cells = (cells / 4).min(if cell_bits == 1 { 1 << 22 } else { 1 << 18 });
        }
        1 << cells.clamp(1, MOST_WIDTH.into()).ilog2()
    }

    /// The number of possible keys, if it is at most `cells` and fits in a row.
    fn cell_for_each_key(&self, key_bits: u32, cells: u32, cell_bits: u32) -> Option<u32> {
        1_u32.checked_shl(key_bits).filter(|&keys| keys <= cells.min(self.widest(cell_bits)))
    }
}

fn least_width(is_enough: impl Fn(u32) -> bool) -> u32 {
    let mut widths = (LEAST_WIDTH.ilog2()..MOST_WIDTH.ilog2()).map(|bits| 1 << bits);
    widths.find(|&width| is_enough(width)).unwrap_or(MOST_WIDTH)
}

fn usual_rows(family: Family) -> u32 {
    match family {
        Family::LinearCounting | Family::HyperLogLog => 1,
        Family::Fingerprint | Family::Coupons => 2,
        Family::Bloom | Family::CountingBloom | Family::CountMin | Family::CountSketch => 3,
    }
}

fn is_enough(slot: &Slot, shape: Shape, load: Load, tolerance: f64) -> bool {
    let Shape { family, rows, width, .. } = shape;
    let missable = tolerance / SOURCES_OF_ERROR;
    // The chance that a key shares its cell in one row.
    let shared = -(-load.keys / f64::from(width)).exp_m1();
    match family {
        Family::Bloom | Family::CountingBloom => {
            bloom::share_missed(load.keys, rows, width) <= missable / DISTINCT_MARGIN
        }
        Family::Fingerprint => fingerprint::share_missed(load.keys, rows, width) <= missable,
        Family::LinearCounting => {
            linear_counting::standard_error(load.total, width) <= tolerance / 3.0
        }
        Family::HyperLogLog => hyperloglog::standard_error(width) <= tolerance / 3.0,
        Family::CountMin | Family::Coupons => {
            let scale = slot.threshold.or(slot.ceiling).filter(|_| !slot.has_fixed_bits());
            let overcount = E * load.total / f64::from(width);
            let is_negligible = scale.is_some_and(|scale| overcount <= missable * scale as f64);
            is_negligible || shared.powi(rows as i32) <= missable
        }
        // The median is exact unless half of the rows are shared.
        Family::CountSketch => (2.0 * shared).powf(f64::from(rows.div_ceil(2))) <= tolerance,
    }
}
