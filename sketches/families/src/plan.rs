//! A lowered program: what the switch runs, and how the collector reads what it leaves.

use flowgauge_lang::{Family, Node, Type, Value};
use flowgauge_pipeline::{self as pipeline, Cells, RegisterId, ReportId, Snapshot, mask, signed};
use serde::{Deserialize, Serialize};

use crate::encoding::{Encoding, from_words, to_words};
use crate::family::count_min::Readout;
use crate::family::fingerprint::Prints;
use crate::family::{Row, bloom, count_sketch, coupons, hyperloglog, linear_counting};
use crate::{Design, Shape};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub design: Design,
    /// The sketches in the switch. A slot that another family absorbed has none.
    pub sketches: Vec<Sketch>,
    /// One for each `reduce` and each `groupby` that does not emit, inputs first.
    pub tables: Vec<Decoder>,
    /// A target may rewrite it, keeping the ids of its registers and reports.
    pub pipeline: pipeline::Program,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sketch {
    pub slot: usize,
    pub name: String,
    /// As built: a sketch without a key has one cell, and a state's cells suit its update.
    pub shape: Shape,
    pub(crate) rows: Vec<Row>,
    pub(crate) reader: Reader,
    pub(crate) encoding: Encoding,
    /// Whether a full cell loses something that an answer depends on.
    pub(crate) minds_saturation: bool,
}

/// How a sketch's rows give a key's stored number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reader {
    Set,
    Counters,
    Cells(Readout),
    CountSketch,
    LinearCounting,
    HyperLogLog,
    Coupons { skipped_bits: u8, coupons: Vec<Row> },
    Fingerprint { prints: Prints, is_signed: bool },
}

/// How to read one table from a snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decoder {
    /// The log of its keys, if it nominates any.
    pub report: Option<ReportId>,

    /// For each column after the keys, the position of its sketch, if an answer depends on it.
    pub(crate) columns: Vec<Option<usize>>,
    /// The sketches of which one reads above 0 for each key that has a row.
    pub(crate) witnesses: Vec<usize>,
}

impl Plan {
    /// For each sketch of the snapshot's window, its slot and what it holds: the sum of a row of
    /// counters, or else the number of distinct keys.
    pub fn loads(&self, snapshot: &Snapshot) -> Vec<(usize, u64)> {
        self.sketches_in(snapshot).map(|sketch| (sketch.slot, sketch.load(snapshot))).collect()
    }

    pub fn sketches_in(&self, snapshot: &Snapshot) -> impl Iterator<Item = &Sketch> {
        let is_in = |sketch: &&Sketch| snapshot.registers.contains_key(&sketch.rows[0].register);
        self.sketches.iter().filter(is_in)
    }
}

impl Sketch {
    pub fn registers(&self) -> impl Iterator<Item = RegisterId> {
        let beside: &[Row] = match &self.reader {
            Reader::Coupons { coupons, .. } => coupons,
            Reader::Fingerprint { prints, .. } => &prints.rows,
            _ => &[],
        };
        self.rows.iter().chain(beside).map(|row| row.register)
    }

    /// One bank of its registers, some of which an equal sketch may share.
    pub fn bytes(&self, pipeline: &pipeline::Program) -> u64 {
        self.registers().map(|register| pipeline[register].bank_bytes()).sum()
    }

    pub fn load(&self, snapshot: &Snapshot) -> u64 {
        let cells = self.rows[0].cells(snapshot);
        match &self.reader {
            Reader::Counters => cells.sum(),
            Reader::HyperLogLog => hyperloglog::read(&self.rows, snapshot) as u64,
            Reader::Fingerprint { prints, .. } => {
                prints.rows.iter().map(|row| row.cells(snapshot).occupied() as u64).sum()
            }
            _ => linear_counting::values_in(cells) as u64,
        }
    }

    /// The cells that ran out of bits while an answer depended on their value.
    pub fn saturated_cells(&self, snapshot: &Snapshot) -> usize {
        if !self.minds_saturation {
            return 0;
        }
        let full = |cells: &Cells| {
            let greatest = mask(cells.width());
            match self.reader {
                Reader::HyperLogLog => 0,
                Reader::LinearCounting if cells.occupied() < cells.len() => 0,
                Reader::CountSketch | Reader::Fingerprint { is_signed: true, .. } => {
                    cells.count(greatest / 2) + cells.count(greatest / 2 + 1)
                }
                Reader::Coupons { .. } => cells.count(self.shape.bits.into()),
                _ => cells.count(greatest),
            }
        };
        self.rows.iter().map(|row| full(row.cells(snapshot))).sum()
    }

    fn stored(&self, snapshot: &Snapshot, key: &[(u64, u8)]) -> i128 {
        let least = || Readout::LEAST.read(&self.rows, snapshot, key);
        match &self.reader {
            Reader::Set => bloom::contains(&self.rows, snapshot, key).into(),
            Reader::Counters => least().into(),
            Reader::Cells(readout) => readout.read(&self.rows, snapshot, key).into(),
            Reader::CountSketch => count_sketch::read(&self.rows, snapshot, key),
            Reader::LinearCounting => linear_counting::read(&self.rows, snapshot).round() as i128,
            Reader::HyperLogLog => hyperloglog::read(&self.rows, snapshot).round() as i128,
            Reader::Coupons { skipped_bits, .. } => {
                coupons::estimate(least(), &self.shape, *skipped_bits).into()
            }
            Reader::Fingerprint { prints, is_signed } => {
                let cell = prints.read(&self.rows, snapshot, key);
                if *is_signed { signed(cell, self.shape.bits as u8).into() } else { cell.into() }
            }
        }
    }

    fn value(&self, stored: i128, ty: Type) -> Value {
        let corrected = stored - i128::from(self.shape.bias);
        let corrected = match ty {
            Type::Int(_) => corrected,
            // An empty cell is certain, and so is that a cell in use holds something.
            _ if stored <= 0 => 0,
            _ => corrected.max(1),
        };
        self.encoding.decode(corrected, ty)
    }

    /// Whether reading it stays within the registers of `pipeline` that belong to one window.
    fn suits(&self, pipeline: &pipeline::Program) -> bool {
        let sign_bits = u8::from(self.reader == Reader::CountSketch);
        let fits = |row: &Row| {
            let hashed = row.hash.map_or(0, |hash| hash.bits.saturating_sub(sign_bits));
            hashed <= pipeline[row.register].index_bits
        };
        let windows: Option<Vec<_>> = (self.registers())
            .map(|id| pipeline.registers.get(id.index()).map(|register| register.window))
            .collect();
        let in_one_window = windows.is_some_and(|all| all.iter().all(|&window| window == all[0]));
        let prints_fit = || match &self.reader {
            Reader::Fingerprint { prints, .. } => {
                prints.rows.len() == self.rows.len()
                    && prints.rows.iter().all(fits)
                    && prints.hash.is_none_or(|hash| hash.bits <= 16)
            }
            _ => true,
        };
        let most_bits = if self.shape.family == Family::Coupons { 1024 } else { 64 };
        !self.rows.is_empty()
            && (1..=most_bits).contains(&self.shape.bits)
            && (most_bits == 64 || matches!(self.reader, Reader::Coupons { .. }))
            && in_one_window
            && self.rows.iter().all(fits)
            && prints_fit()
    }
}

impl Decoder {
    /// The keys in its log, in order of arrival.
    pub fn nominated(&self, node: &Node, snapshot: &Snapshot) -> Vec<Vec<Value>> {
        let types = key_types(node);
        let log = self.report.and_then(|report| snapshot.reports.get(&report));
        log.into_iter().flat_map(|log| &log.keys).map(|words| from_words(&types, words)).collect()
    }

    /// The values after `key` in its row, or `None` if nothing shows that the key had a packet.
    pub fn values(
        &self,
        plan: &Plan,
        node: &Node,
        snapshot: &Snapshot,
        (key, is_nominated): (&[Value], bool),
    ) -> Option<Vec<Value>> {
        let words = to_words(&key_types(node), key)?;
        let stored = |sketch: usize| plan.sketches[sketch].stored(snapshot, &words);
        if !is_nominated && self.witnesses.iter().all(|&sketch| stored(sketch) == 0) {
            return None;
        }
        let columns = self.columns.iter().zip(&node.columns[key.len()..]);
        let values = columns.map(|(sketch, column)| {
            sketch.map_or(column.missing, |at| plan.sketches[at].value(stored(at), column.ty))
        });
        Some(values.collect())
    }

    /// Whether it can read `node` from the snapshots of `plan`, which may come from a file.
    pub fn suits(&self, plan: &Plan, node: &Node) -> bool {
        let is_own =
            |window: pipeline::WindowId| plan.pipeline[window].micros == node.window.micros;
        let is_sketch = |&at: &usize| {
            let sketch = plan.sketches.get(at);
            sketch.is_some_and(|sketch| is_own(plan.pipeline[sketch.rows[0].register].window))
        };
        let is_report = |id: ReportId| plan.pipeline.reports.get(id.index()).is_some();
        plan.sketches.iter().all(|sketch| sketch.suits(&plan.pipeline))
            && self.columns.len() + key_types(node).len() == node.columns.len()
            && self.columns.iter().flatten().chain(&self.witnesses).all(is_sketch)
            && self.report.is_none_or(is_report)
    }
}

fn key_types(node: &Node) -> Vec<Type> {
    node.columns.iter().filter(|column| column.is_key).map(|column| column.ty).collect()
}
