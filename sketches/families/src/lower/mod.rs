//! Lowers a program to the pipeline IR, with the sketches that a design chose.

mod action;
mod aggregate;
mod expr;
mod function;
mod operators;

use std::collections::BTreeMap;

use flowgauge_lang::{Diagnostic, Family, NodeId, Op, Query, Span};
use flowgauge_pipeline::{Builder, MAX_INDEX_BITS, Origin, ReportId, ValueId, mask};

use crate::analysis::keys_of;
use crate::family::{Place, Row, bloom, counts_values};
use crate::plan::Reader;
use crate::{Analysis, Decoder, Design, KeyLog, KeyTable, Part, Plan, Role, Shape, Sketch};
use expr::{Lowered, Scope};

const MOST_ROWS: u32 = 16;
const COUPONS: std::ops::RangeInclusive<u32> = 2..=1024;

/// Builds the switch's program and the collector's decoders. `design` must have a shape for each
/// slot of `analysis` and a log for each of its tables.
pub fn lower(analysis: &Analysis<'_>, design: &Design) -> Result<Plan, Diagnostic> {
    let mut lowering = Lowering {
        analysis,
        design,
        builder: Builder::new(),
        streams: BTreeMap::new(),
        sketches: Vec::new(),
        reached: BTreeMap::new(),
    };
    for window in analysis.program.windows() {
        lowering.builder.window(window.micros);
    }
    let tables = analysis.tables.iter().zip(&design.logs);
    let tables = tables.map(|(table, log)| lowering.table(table, log)).collect::<Lowered<_>>()?;
    let Lowering { sketches, builder, .. } = lowering;
    let pipeline = builder.finish();
    if let (Err(invalid), Some(query)) = (pipeline.validate(), analysis.program.queries.last()) {
        return Err(Diagnostic::new(query.span, invalid.to_string())
            .help("use fewer or smaller sketches, or split the file"));
    }
    Ok(Plan { design: design.clone(), sketches, tables, pipeline })
}

struct Lowering<'a, 'p> {
    analysis: &'a Analysis<'p>,
    design: &'a Design,
    builder: Builder,
    streams: BTreeMap<NodeId, Scope<'p>>,
    sketches: Vec<Sketch>,
    /// For each slot with a guard, whether the packet's key has passed it.
    reached: BTreeMap<usize, ValueId>,
}

/// Sketches of one purpose hash equal keys alike, so that a switch computes each hash once.
#[derive(Clone, Copy)]
enum Purpose {
    Sets,
    Values,
    Prints,
    Seen,
}

impl<'a, 'p> Lowering<'a, 'p> {
    fn stream(&mut self, id: NodeId) -> Lowered<Scope<'p>> {
        if let Some(scope) = self.streams.get(&id) {
            return Ok(scope.clone());
        }
        let node = &self.analysis.program[id];
        let mut scope = match node.op {
            Op::Emit { input, .. } => self.function(id, input)?,
            Op::Where { input, .. } | Op::Distinct { input, .. } => self.stream(input)?,
            _ => Scope::of_all_packets(&mut self.builder),
        };
        self.attribute(id, node.span);
        match &node.op {
            Op::Where { condition, .. } => scope.restrict(&mut self.builder, condition)?,
            Op::Distinct { keys, .. } if let Some(slot) = self.analysis.slot(id, Part::Keys) => {
                scope.guard = self.set(slot, &scope, keys)?;
            }
            Op::Emit { when, outputs, .. } => {
                for (position, output) in outputs.iter().enumerate() {
                    let value = scope.wide(&mut self.builder, output)?;
                    scope.emitted.insert((id, position), value);
                }
                scope.restrict(&mut self.builder, when)?;
                scope.states.clear();
                scope.tested.clear();
            }
            _ => {}
        }
        self.streams.insert(id, scope.clone());
        Ok(scope)
    }

    fn table(&mut self, table: &KeyTable, log: &KeyLog) -> Lowered<Decoder> {
        let (id, analysis) = (table.node, self.analysis);
        let node = &analysis.program[id];
        let (input, keys) = (node.op.inputs()[0], keys_of(&node.op));
        let scope = self.arrivals(table, input)?;
        self.attribute(id, node.span);
        if let Op::Reduce { aggregates, .. } = &node.op {
            for &slot in &table.slots {
                if let Part::Value(position) = analysis.slots[slot].part {
                    self.aggregate(slot, (input, keys), &aggregates[position])?;
                }
            }
        } else {
            self.function(id, input)?;
            self.attribute(id, node.span);
        }
        if let Some(slot) = analysis.slot(id, Part::Keys) {
            self.set(slot, &scope, keys)?;
        }
        let report = self.nominate(table, log, &scope)?;
        Ok(self.decoder(table, report))
    }

    fn decoder(&self, table: &KeyTable, report: Option<ReportId>) -> Decoder {
        let (analysis, node) = (self.analysis, &self.analysis.program[table.node]);
        let sketch_of = |slot: usize| self.sketches.iter().position(|sketch| sketch.slot == slot);
        let column =
            |position| analysis.slot(table.node, Part::Value(position)).and_then(sketch_of);
        let columns: Vec<_> =
            (0..node.columns.len() - keys_of(&node.op).len()).map(column).collect();
        let is_witness =
            |slot: &usize| matches!(analysis.slots[*slot].role, Role::Count | Role::Presence);
        let witnesses = match table.slots.iter().copied().find(is_witness).and_then(sketch_of) {
            Some(witness) => vec![witness],
            None => columns.iter().flatten().copied().collect(),
        };
        Decoder { report, columns, witnesses }
    }

    /// The packets that give the table its keys. A `distinct` that all its sketches have absorbed
    /// is passed over, since it changes no key.
    fn arrivals(&mut self, table: &KeyTable, input: NodeId) -> Lowered<Scope<'p>> {
        let program = self.analysis.program;
        let absorbs = |&slot: &usize| {
            let feeder =
                self.analysis.slots[slot].feeder.map(|feeder| &self.analysis.slots[feeder]);
            self.absorbs_feeder(slot) && feeder.is_some_and(|feeder| feeder.node == input)
        };
        match program[input].op {
            Op::Distinct { input, .. }
                if !table.slots.is_empty() && table.slots.iter().all(absorbs) =>
            {
                self.stream(input)
            }
            _ => self.stream(input),
        }
    }

    /// Adds the table's filter of keys seen and its key report, if anything nominates its keys.
    fn nominate(
        &mut self,
        table: &KeyTable,
        log: &KeyLog,
        scope: &Scope<'p>,
    ) -> Lowered<Option<ReportId>> {
        let passed: Vec<_> =
            table.slots.iter().filter_map(|slot| self.reached.get(slot)).copied().collect();
        let guard = match passed[..] {
            [] if table.first_sight => scope.guard,
            [] => return Ok(None),
            _ => self.builder.any(&passed),
        };
        let node = &self.analysis.program[table.node];
        let shape = Shape::new(Family::Bloom, log.seen_rows, log.seen_width, 1);
        check_sizes(&shape, node.span)?;
        let query = &self.analysis.program.queries[table.queries[0]].name;
        let name = format!("{query}_seen");
        let key = scope.key(&mut self.builder, keys_of(&node.op))?;
        let window = self.builder.window(node.window.micros);
        let guard = self.builder.name(guard, &format!("{query}_nominated"));
        let place = Place { name: &name, window, guard, key: &key, seed: self.seed(Purpose::Seen) };
        let seen = bloom::build(&mut self.builder, place, &shape);
        let name = format!("{query}_keys");
        Ok(Some(self.builder.report(&name, window, seen.output, &key, log.capacity)))
    }

    /// The design's shape for a slot, checked, and without the sizes that mean nothing there.
    fn shape(&self, slot: usize) -> Lowered<Shape> {
        let (mut shape, slot) = (self.design.shapes[slot], &self.analysis.slots[slot]);
        let span = self.analysis.program[slot.node].span;
        if !slot.families.contains(&shape.family) {
            let message = format!("`{}` cannot hold `{}`", shape.family.name(), slot.name);
            return Err(
                Diagnostic::new(span, message).help(format!("use `{}`", slot.families[0].name()))
            );
        }

        if slot.key_bits == 0 && !counts_values(shape.family) {
            (shape.rows, shape.width) = (1, 1);
        }
        shape.conservative &=
            shape.family == Family::CountMin && shape.rows > 1 && !slot.has_fixed_bits();
        shape.evicting &= shape.family == Family::Fingerprint && slot.can_evict;
        shape.bits = match shape.family {
            Family::Bloom | Family::LinearCounting => 1,
            Family::HyperLogLog => 8,
            _ if slot.has_fixed_bits() => slot.input_bits.into(),
            // A signed cell cannot saturate on an amount that it cannot hold.
            _ if shape.family == Family::CountSketch || slot.role == Role::SignedSum => {
                let sign = u32::from(slot.role != Role::SignedSum && slot.input_bits < 32);
                shape.bits.max(u32::from(slot.input_bits) + sign).max(2)
            }
            _ => shape.bits,
        };
        check_sizes(&shape, span).map(|()| shape)
    }

    /// The stored number at which a slot nominates a key.
    fn threshold(&self, slot: usize, shape: &Shape) -> Option<u64> {
        let slot = &self.analysis.slots[slot];
        let value = shape.nominate_at.filter(|_| slot.can_nominate).or(slot.threshold)?;
        Some(if value <= 1 { 1 } else { value.saturating_add_signed(shape.bias).max(1) })
    }

    fn seed(&self, purpose: Purpose) -> u64 {
        u64::from(self.design.draw) << 2 | purpose as u64
    }

    fn place<'k>(
        &mut self,
        slot: usize,
        purpose: Purpose,
        guard: ValueId,
        key: &'k [ValueId],
    ) -> Place<'k>
    where
        'a: 'k,
    {
        let slot = &self.analysis.slots[slot];
        let window = self.builder.window(self.analysis.program[slot.node].window.micros);
        Place { name: &slot.name, window, guard, key, seed: self.seed(purpose) }
    }

    fn record(&mut self, index: usize, shape: Shape, rows: Vec<Row>, reader: Reader) {
        let slot = &self.analysis.slots[index];
        let greatest = match reader {
            Reader::Coupons { .. } => u64::MAX,
            Reader::CountSketch => mask(shape.bits as u8 - 1),
            _ => mask(shape.bits as u8),
        };
        let is_enough = slot
            .ceiling
            .is_some_and(|ceiling| ceiling.saturating_add_signed(shape.bias) <= greatest);
        let is_counter = matches!(slot.role, Role::Count | Role::Sum | Role::SignedSum);
        let minds_saturation = is_counter && !is_enough;
        let (name, encoding) = (slot.name.clone(), slot.encoding);
        self.sketches.push(Sketch {
            slot: index,
            name,
            shape,
            rows,
            reader,
            encoding,
            minds_saturation,
        });
    }

    /// Credits what is built next to the text at `span`, in the first query that needs `node`.
    fn attribute(&mut self, node: NodeId, span: Span) {
        let program = self.analysis.program;
        let needs_it = |query: &&Query| program.needed_by([query.output]).contains(&node);
        let query = program.queries.iter().find(needs_it);
        self.builder.at(Origin {
            query: query.map_or_else(String::new, |query| query.name.clone()),
            file: program.sources.file(span).name.clone(),
            line: program.sources.line(span) as u32,
            text: program.sources.excerpt(span),
        });
    }
}

fn check_sizes(shape: &Shape, span: Span) -> Lowered<()> {
    let is_coupons = shape.family == Family::Coupons;
    let cells = u64::from(shape.width) * u64::from(if is_coupons { shape.bits } else { 1 });
    let (found, help) = if !(1..=MOST_ROWS).contains(&shape.rows) {
        (format!("{} rows", shape.rows), format!("use 1 to {MOST_ROWS} rows"))
    } else if !shape.width.is_power_of_two() || cells > 1 << MAX_INDEX_BITS {
        let help = format!("use a power of two, with at most 2^{MAX_INDEX_BITS} cells in a row");
        (format!("a width of {}", shape.width), help)
    } else if is_coupons && !(shape.bits.is_power_of_two() && COUPONS.contains(&shape.bits)) {
        let help = format!("use a power of two from {} to {}", COUPONS.start(), COUPONS.end());
        (format!("{} coupons in a cell", shape.bits), help)
    } else if !is_coupons && !(1..=64).contains(&shape.bits) {
        (format!("cells of {} bits", shape.bits), "use 1 to 64 bits".to_owned())
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(span, format!("a sketch cannot have {found}")).help(help))
}
