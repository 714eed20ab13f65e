//! A `groupby`'s function, over one window's packets.
//!
//! What depends only on the packet is computed in columns. What depends on a state must go one
//! packet at a time, and runs as a list of steps over numbered slots.

use flowgauge_lang::{Expr, ExprKind, Function, Type};
use hashbrown::HashMap;

use crate::Table;
use crate::keys::Groups;
use crate::vector::{Operation, Selection, Stream, wrap};

pub(crate) struct Machine<'p> {
    function: &'p Function,
    groups: Groups<'p>,
    /// Each group's states, end to end.
    states: Vec<i128>,
    code: Code<'p>,
    updates: Vec<usize>,
    /// The slots of the condition and the outputs.
    emit: Option<(usize, Vec<usize>)>,
}

/// The states are the first slots.
#[derive(Default)]
struct Code<'p> {
    slots: Vec<i128>,
    inputs: Vec<(usize, &'p Expr)>,
    steps: Vec<(usize, Step)>,
    known: HashMap<&'p Expr, usize>,
}

enum Step {
    Not(usize),
    Wrap(usize, Type),
    Binary(Operation, usize, usize),
    If(usize, usize, usize),
}

impl<'p> Machine<'p> {
    pub fn new(function: &'p Function, emit: Option<(&'p Expr, &'p [Expr])>) -> Self {
        let mut code = Code { slots: vec![0; function.states.len()], ..Code::default() };
        let updates = function.states.iter().map(|state| code.slot(&state.update)).collect();
        let emit = emit.map(|(when, outputs)| {
            (code.slot(when), outputs.iter().map(|output| code.slot(output)).collect())
        });
        let groups = Groups::new(&function.keys);
        Self { function, groups, states: Vec::new(), code, updates, emit }
    }

    /// Updates the states, and returns the packets that were emitted.
    pub fn feed(&mut self, selection: &Selection<'_>) -> Stream {
        let known = self.groups.count();
        let groups = self.groups.assign(selection, &mut Vec::new());
        let initial = self.function.states.iter().map(|state| state.initial.to_bits() as i128);
        (known..self.groups.count()).for_each(|_| self.states.extend(initial.clone()));

        let inputs = self.code.inputs.iter().map(|&(slot, expr)| (slot, selection.eval(expr)));
        let inputs: Vec<_> = inputs.collect();
        let outputs = self.emit.as_ref().map_or(0, |(_, outputs)| outputs.len());
        let mut emitted = Stream { packets: Vec::new(), outputs: vec![Vec::new(); outputs] };
        let width = self.updates.len();
        for (place, &group) in groups.iter().enumerate() {
            let states = &mut self.states[group as usize * width..][..width];
            self.code.slots[..width].copy_from_slice(states);
            inputs.iter().for_each(|(slot, values)| self.code.slots[*slot] = values[place]);
            self.code.run();
            let slots = &self.code.slots;
            states.iter_mut().zip(&self.updates).for_each(|(state, &slot)| *state = slots[slot]);
            if let Some((when, outputs)) = &self.emit
                && slots[*when] != 0
            {
                emitted.packets.push(selection.packets[place]);
                emitted
                    .outputs
                    .iter_mut()
                    .zip(outputs)
                    .for_each(|(to, &slot)| to.push(slots[slot]));
            }
        }
        emitted
    }

    pub fn finish(&self) -> Table {
        let types: Vec<_> = self.function.states.iter().map(|state| state.ty).collect();
        self.groups.table(&types, |group, state| self.states[group * types.len() + state])
    }
}

impl<'p> Code<'p> {
    /// The slot that holds the expression's value after [`Self::run`].
    fn slot(&mut self, expr: &'p Expr) -> usize {
        if let Some(&slot) = self.known.get(expr) {
            return slot;
        }
        let step = match &expr.kind {
            ExprKind::State(state) => return *state,
            _ if !reads_state(expr) => None,
            ExprKind::Not(operand) => Some(Step::Not(self.slot(operand))),
            ExprKind::Wrap(operand) => Some(Step::Wrap(self.slot(operand), expr.ty)),
            ExprKind::Binary(op, left, right) => {
                let operation = Operation::new(*op, left.ty, expr.ty);
                Some(Step::Binary(operation, self.slot(left), self.slot(right)))
            }
            ExprKind::If(condition, then, otherwise) => {
                Some(Step::If(self.slot(condition), self.slot(then), self.slot(otherwise)))
            }
            _ => None,
        };
        let slot = self.slots.len();
        self.slots.push(expr.as_const().map_or(0, |value| value.to_bits() as i128));
        match step {
            Some(step) => self.steps.push((slot, step)),
            None if expr.as_const().is_none() => self.inputs.push((slot, expr)),
            None => {}
        }
        self.known.insert(expr, slot);
        slot
    }

    fn run(&mut self) {
        let slots = &mut self.slots;
        for (slot, step) in &self.steps {
            slots[*slot] = match *step {
                Step::Not(a) => slots[a] ^ 1,
                Step::Wrap(a, ty) => wrap(slots[a], ty),
                Step::Binary(operation, a, b) => operation.apply(slots[a], slots[b]),
                Step::If(condition, a, b) => slots[if slots[condition] != 0 { a } else { b }],
            };
        }
    }
}

fn reads_state(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::State(_)) || expr.operands().into_iter().any(reads_state)
}
