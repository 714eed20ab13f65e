//! A place in a program that needs a sketch, and the families that can fill it.

use flowgauge_lang::{Diagnostic, Expr, Family, Node, NodeId, Pin, Program, Type};

use super::is_signed;
use crate::encoding::{Encoding, key_bits};
use crate::family::counts_values;

/// Which of an operator's sketches a slot is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    /// The keys that a `distinct` has passed, or that a table has a row for.
    Keys,
    /// The values that the `count_distinct` at this position has counted.
    Counted(usize),
    /// The aggregate or the state at this position.
    Value(usize),
}

/// What a sketch is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Pass the first packet of each key.
    Distinct,
    /// Tell the collector whether a key had any packet, where no count does.
    Presence,
    Count,
    /// A sum of values that are never negative, or a state that is only added to.
    Sum,
    SignedSum,
    /// A minimum or a maximum.
    Extreme,
    /// Any other state of a user function.
    State,
}

#[derive(Clone, Debug)]
pub struct Slot {
    pub node: NodeId,
    pub part: Part,
    /// The column or the state that it holds, after the first query that uses it.
    pub name: String,
    pub role: Role,
    /// The families that may fill it, the usual choice first.
    pub families: Vec<Family>,
    pub pin: Pin,
    /// Positions in the program's queries.
    pub queries: Vec<usize>,
    /// The length of its key, which is 0 if it has none.
    pub key_bits: u32,
    /// The value up to which it must be right, if larger values all give one answer.
    pub ceiling: Option<u64>,
    /// The value at which it nominates a key.
    pub threshold: Option<u64>,
    /// Whether a threshold on it can nominate keys.
    pub can_nominate: bool,
    /// Whether it is a state that packets only overwrite, and that no answer shows.
    pub can_evict: bool,
    /// The width of what one packet adds or stores.
    pub input_bits: u8,
    /// For a count of distinct values, the slot that passes each value once.
    pub feeder: Option<usize>,
    /// The column of the operator's table that it fills.
    pub(crate) column: Option<usize>,
    pub(crate) encoding: Encoding,
}

impl Slot {
    pub(super) fn new(node: NodeId, part: Part, name: &str, role: Role, keys: &[Expr]) -> Self {
        let key_bits = key_bits(keys.iter().map(|key| key.ty));
        let families = match role {
            Role::Distinct => vec![Family::Bloom, Family::CountingBloom],
            Role::Presence => vec![Family::Bloom],
            Role::SignedSum if key_bits == 0 => vec![Family::CountSketch],
            _ if key_bits == 0 => vec![Family::CountMin],
            Role::Count | Role::Sum => {
                vec![Family::CountMin, Family::CountSketch, Family::Fingerprint]
            }
            Role::SignedSum => vec![Family::CountSketch, Family::Fingerprint],
            Role::Extreme => vec![Family::CountMin, Family::Fingerprint],
            Role::State => vec![Family::Fingerprint, Family::CountMin],
        };
        Self {
            node,
            part,
            name: name.to_owned(),
            role,
            families,
            pin: Pin::default(),
            queries: Vec::new(),
            key_bits,
            ceiling: None,
            threshold: None,
            can_nominate: key_bits > 0 && !matches!(role, Role::Distinct | Role::Presence),
            can_evict: false,
            input_bits: 1,
            feeder: None,
            column: None,
            encoding: Encoding::PLAIN,
        }
    }

    /// Makes it hold values of type `ty`.
    pub(super) fn holding(self, ty: Type, encoding: Encoding) -> Self {
        // The search for guards reckons in floating point.
        let is_exact = match encoding {
            Encoding::Above(base) => base.unsigned_abs() < 1 << 52 && (base >= 0 || is_signed(ty)),
            Encoding::Below(base) => base < 1 << 52,
        };
        let can_nominate = self.can_nominate && is_exact && !ty.is_address();
        Self { input_bits: ty.bits() as u8, encoding, can_nominate, ..self }
    }

    /// Makes it count what `feeder` passes, which other families can do without one.
    pub(super) fn fed_by(mut self, feeder: usize) -> Self {
        self.feeder = Some(feeder);
        if self.key_bits == 0 {
            self.families.splice(..0, [Family::HyperLogLog, Family::LinearCounting]);
        } else {
            self.families.push(Family::Coupons);
        }
        self
    }

    /// Whether the query decides the width of its cells, and [`Shape::bits`](crate::Shape) not.
    pub fn has_fixed_bits(&self) -> bool {
        matches!(self.role, Role::Extreme | Role::State | Role::Presence)
    }

    /// The narrowest cells in which `family` can reach the ceiling, or else the threshold.
    pub fn least_bits(&self, family: Family, bias: i64) -> u32 {
        let goal = self.ceiling.max(self.threshold).unwrap_or(1).saturating_add_signed(bias).max(1);
        let is_signed = family == Family::CountSketch || self.role == Role::SignedSum;
        match family {
            Family::Bloom | Family::LinearCounting => 1,
            Family::CountingBloom => 2,
            Family::HyperLogLog => 8,
            Family::Coupons => 16,
            _ if self.has_fixed_bits() => self.input_bits.into(),
            _ => (goal.ilog2() + 1 + u32::from(is_signed)).max(self.input_bits.into()).min(64),
        }
    }
}

/// Applies an operator's `@sketch` to one of its slots. One that names no family fits any slot.
pub(super) fn apply_pins(node: &Node, slot: &mut Slot) {
    let names_it = |pin: &&Pin| pin.family.is_some_and(|family| slot.families.contains(&family));
    let unnamed = node.pins.iter().find(|pin| pin.family.is_none());
    let unnamed = unnamed.filter(|_| !matches!(slot.part, Part::Counted(_)));
    slot.pin = node.pins.iter().find(names_it).or(unnamed).copied().unwrap_or_default();
    if let Some(family) = slot.pin.family {
        slot.families = vec![family];
    }
}

/// A pin on a pipeline reaches all of its operators, so it is wrong only if none can use it.
pub(super) fn check_pins(program: &Program, slots: &[Slot]) -> Result<(), Diagnostic> {
    let is_taken = |pin: &&Pin| slots.iter().any(|slot| slot.pin == **pin);
    let is_free =
        |slot: &&Slot| slot.pin.family.is_none() && !matches!(slot.part, Part::Counted(_));
    for slot in slots.iter().filter(is_free) {
        let node = &program[slot.node];
        let mut untaken = node.pins.iter().filter(|pin| !is_taken(pin));
        let Some(family) = untaken.find_map(|pin| pin.family) else { continue };
        let reason = match slot.key_bits {
            0 => ", which has no key",
            _ if counts_values(family) => ", which has a key",
            _ => "",
        };
        let names: Vec<_> = slot.families.iter().map(|it| format!("`{}`", it.name())).collect();
        let message = format!("`{}` cannot hold `{}`{reason}", family.name(), slot.name);
        return Err(Diagnostic::new(node.span, message).help(format!("use {}", names.join(" or "))));
    }
    Ok(())
}
