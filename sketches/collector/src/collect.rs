//! Reads the nominated keys from a snapshot, and runs the rest of each query on them.

use std::collections::BTreeMap;

use flowgauge_exact::{Table, Value, answer};
use flowgauge_families::{Decoder, Plan};
use flowgauge_lang::{Age, NodeId, Program};
use flowgauge_pipeline::{Snapshot, WindowId};

use crate::Health;
use crate::keys::{Member, members};

/// One window of the queries that have its length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collected {
    /// Each query's position in the program, and its rows.
    pub answers: Vec<(usize, Table)>,
    /// Reasons to doubt them.
    pub health: Vec<Health>,
}

/// Answers the queries of the snapshot's window. Without the snapshot of the window before,
/// `previous(..)` is null.
pub fn collect(
    program: &Program,
    plan: &Plan,
    snapshot: &Snapshot,
    previous: Option<&Snapshot>,
) -> Collected {
    let micros = plan.pipeline[snapshot.window].micros;
    let queries =
        program.queries.iter().enumerate().filter(|(_, query)| query.window.micros == micros);
    let rows = |table| estimate(program, plan, table, snapshot, previous);
    Collected {
        answers: queries.map(|(index, query)| (index, rows(query.output))).collect(),
        health: Health::of(plan, snapshot),
    }
}

/// The rows of any table that one of the program's queries needs, as the collector sees them.
pub fn estimate(
    program: &Program,
    plan: &Plan,
    table: NodeId,
    snapshot: &Snapshot,
    previous: Option<&Snapshot>,
) -> Table {
    let decoders = aggregates(program).into_iter().zip(&plan.tables).collect();
    let reading = Reading { program, plan, decoders, members: members(program, table) };
    answer(program, table, previous.is_some(), &mut |node, age| match (age, previous) {
        (Age::Previous, Some(previous)) => reading.table(node, previous, Some(snapshot)),
        _ => reading.table(node, snapshot, None),
    })
}

/// The tables that a switch fills, in the order of a plan's decoders.
pub(crate) fn aggregates(program: &Program) -> Vec<NodeId> {
    program.nodes().into_iter().filter(|&id| program[id].op.is_aggregate()).collect()
}

struct Reading<'a> {
    program: &'a Program,
    plan: &'a Plan,
    decoders: BTreeMap<NodeId, &'a Decoder>,
    members: Vec<Member>,
}

impl Reading<'_> {
    /// Reads a table at its own keys, its peers' keys, and those that a `later` window asks about.
    fn table(&self, id: NodeId, snapshot: &Snapshot, later: Option<&Snapshot>) -> Table {
        let node = &self.program[id];
        let mut is_nominated = BTreeMap::new();
        if !node.columns.iter().any(|column| column.is_key) {
            is_nominated.insert(Vec::new(), false);
        }
        for own in self.members.iter().filter(|member| member.node == id) {
            for peer in self.members.iter().filter(|peer| peer.group == own.group) {
                for (asking, is_own_log) in [(Some(snapshot), peer == own), (later, false)] {
                    let keys =
                        asking.map_or(Vec::new(), |asking| self.nominated(peer.node, asking));
                    for key in keys.iter().filter_map(|key| own.key_from(peer, key)) {
                        *is_nominated.entry(key).or_default() |= is_own_log;
                    }
                }
            }
        }
        let rows =
            is_nominated.into_iter().filter_map(|(key, is_nominated): (Vec<Value>, bool)| {
                let values =
                    self.decoders[&id].values(self.plan, node, snapshot, (&key, is_nominated))?;
                Some(key.into_iter().chain(values))
            });
        Table::from_rows(node.columns.len(), rows)
    }

    fn nominated(&self, id: NodeId, snapshot: &Snapshot) -> Vec<Vec<Value>> {
        self.decoders[&id].nominated(&self.program[id], snapshot)
    }
}

/// Collects window after window, keeping the last of each length for `previous(..)`.
pub struct Collector<'a> {
    program: &'a Program,
    plan: &'a Plan,
    last: BTreeMap<WindowId, (u64, Snapshot)>,
}

impl<'a> Collector<'a> {
    pub fn new(program: &'a Program, plan: &'a Plan) -> Self {
        Self { program, plan, last: BTreeMap::new() }
    }

    /// Answers window `number`. The numbers skipped since the last call were empty windows.
    pub fn window(&mut self, number: u64, snapshot: Snapshot) -> Collected {
        let previous = self.last.remove(&snapshot.window).map(|(earlier, kept)| {
            let follows = earlier.checked_add(1) == Some(number);
            if follows { kept } else { Snapshot::empty(&self.plan.pipeline, snapshot.window) }
        });
        let collected = collect(self.program, self.plan, &snapshot, previous.as_ref());
        self.last.insert(snapshot.window, (number, snapshot));
        collected
    }

    /// Marks a gap in which the switch was not read, so that nothing is compared across it.
    pub fn forget(&mut self) {
        self.last.clear();
    }
}
