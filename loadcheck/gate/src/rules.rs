//! Properties, taken apart into single bounds and laid over one network's links.

use std::sync::LazyLock;

use flowgauge_model::{DirectedLink, Network};
use flowgauge_verdict::{Kind, Side, Unit};

use crate::{Bounds, Limit, Loss, Measure, Property};

/// Splits are rounded, so loads that differ by less than this share count as equal.
pub(crate) const TOLERANCE: f64 = 1e-9;

/// One side of one property.
#[derive(Debug)]
pub(crate) struct Rule<'a> {
    /// The position in [`Rulebook::properties`].
    pub number: usize,
    pub property: &'a Property,
    pub side: Side,
    pub unit: Unit,
}

impl Rule<'_> {
    /// Multiplying by this makes worse values higher, on either side.
    pub fn sign(&self) -> f64 {
        match self.side {
            Side::Max => 1.0,
            Side::Min => -1.0,
        }
    }

    /// Whether `value` is beyond `other`, by more than rounding.
    #[inline]
    pub fn is_beyond(&self, value: f64, other: f64) -> bool {
        self.sign() * (value - other) > TOLERANCE * other.abs()
    }

    pub fn kind(&self) -> Kind {
        match (&self.property.measure, self.unit) {
            (Measure::Load, Unit::Ratio) => Kind::Utilization,
            (Measure::Load, Unit::Bps) => Kind::Load,
            (Measure::Change { .. }, _) => Kind::Change,
            (Measure::Lost(_), _) => Kind::Lost,
            (Measure::Loop, _) => Kind::Loop,
        }
    }
}

/// A rule where it applies: on one direction of a link, or to the whole network.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clause {
    /// The position in [`Rulebook::rules`].
    pub rule: usize,
    pub link: Option<DirectedLink>,
    pub intact: Option<f64>,
    pub under_failure: Option<f64>,
}

impl Clause {
    pub fn limit(&self, failed: bool) -> Option<f64> {
        if failed { self.under_failure } else { self.intact }
    }
}

/// The properties that hold where the user's own say nothing.
pub(crate) static DEFAULTS: LazyLock<[Property; 3]> = LazyLock::new(|| {
    [
        Property::at_most("within capacity", Measure::Load, Limit::ratio(1.0)),
        Property::at_most("no lost traffic", Measure::Lost(Loss::USUAL.into()), Limit::NOTHING),
        Property::at_most("no loops", Measure::Loop, Limit::NOTHING),
    ]
});

#[derive(Debug)]
pub(crate) struct Rulebook<'a> {
    /// The user's, and then the defaults.
    pub properties: Vec<&'a Property>,
    pub rules: Vec<Rule<'a>>,
    /// How many of the properties are the user's.
    stated: usize,
}

impl<'a> Rulebook<'a> {
    pub fn new(stated: &'a [Property]) -> Self {
        let properties: Vec<_> = stated.iter().chain(&*DEFAULTS).collect();
        let mut rules = Vec::new();
        for (number, &property) in properties.iter().enumerate() {
            for side in [Side::Max, Side::Min] {
                // Nought is the same in any unit, so the other limit's unit decides.
                let limits =
                    [property.intact, property.under_failure].map(|bounds| on_side(bounds, side));
                let limit = limits.into_iter().flatten().min_by_key(|limit| limit.value == 0.0);
                rules.extend(limit.map(|limit| Rule { number, property, side, unit: limit.unit }));
            }
        }
        Self { properties, rules, stated: stated.len() }
    }

    /// The clauses for a direction of a link, or for the whole network.
    pub fn clauses(&self, network: &Network, link: Option<DirectedLink>) -> Vec<Clause> {
        let mut clauses: Vec<Clause> = Vec::new();
        for (index, rule) in self.rules.iter().enumerate() {
            let property = rule.property;
            let applies = match link {
                Some(link) => {
                    property.measure.is_per_link() && property.links.selects(network, link)
                }
                None => !property.measure.is_per_link(),
            };
            if !applies {
                continue;
            }
            let limit = |bounds| on_side(bounds, rule.side).map(|limit| limit.value);
            let mut clause = Clause {
                rule: index,
                link,
                intact: limit(property.intact),
                under_failure: limit(property.under_failure),
            };
            if rule.number >= self.stated {
                for stated in clauses.iter().filter(|other| self.replaces(other, rule)) {
                    clause.intact = clause.intact.filter(|_| stated.intact.is_none());
                    clause.under_failure =
                        clause.under_failure.filter(|_| stated.under_failure.is_none());
                }
            }
            if clause.intact.or(clause.under_failure).is_some() {
                clauses.push(clause);
            }
        }
        clauses
    }

    fn replaces(&self, stated: &Clause, default: &Rule) -> bool {
        let stated = &self.rules[stated.rule];
        let same_subject = match (&stated.property.measure, &default.property.measure) {
            // A tolerance for unknown ingresses alone says nothing of what the network loses.
            (Measure::Lost(losses), Measure::Lost(_)) => losses[..] != [Loss::UnknownIngress],
            (a, b) => a == b,
        };
        same_subject && stated.side == default.side
    }
}

fn on_side(bounds: Bounds, side: Side) -> Option<Limit> {
    match side {
        Side::Max => bounds.max,
        Side::Min => bounds.min,
    }
}
