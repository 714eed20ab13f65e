//! Holds one scenario against the properties. A sweep calls this millions of times, so it looks
//! only at what the scenario changes, and at the base and the waivers only once a bound is broken.

use std::cell::OnceCell;

use flowgauge_engine::{Scenario, Series};
use flowgauge_model::DirectedLink;
use flowgauge_verdict::Unit;

use crate::findings::{High, Key, Place, Reading, Sighting, Standing, StateFindings, rank};
use crate::gauge::{Gauge, Moment};
use crate::rules::{Clause, Rule};
use crate::state::{Entry, State, Terms};
use crate::{Measure, Waiver};

pub(crate) struct Judge<'a> {
    pub terms: &'a Terms<'a>,
    pub state: &'a State<'a>,
}

impl Judge<'_> {
    /// The findings with nothing failed.
    pub fn intact(&self) -> StateFindings {
        let mut findings = StateFindings::default();
        let hearing = self.hearing(self.state.intact.moment(), Place::INTACT);
        let whole = self.state.standing_entries.iter().filter(|entry| entry.clause.link.is_none());
        let links =
            self.state.link_entries.iter().flatten().filter(|entry| !self.state.is_calm(entry));
        for entry in links.chain(whole) {
            hearing.hear(
                &mut findings,
                entry,
                entry.clause.link.map(|link| hearing.moment.link(link)),
            );
        }
        findings
    }

    fn hearing<'h>(&'h self, moment: Moment<'h>, place: Place) -> Hearing<'h> {
        Hearing { terms: self.terms, state: self.state, moment, place, in_base: OnceCell::new() }
    }
}

impl flowgauge_engine::Judge for Judge<'_> {
    type Findings = StateFindings;

    fn judge(&self, findings: &mut StateFindings, index: u64, scenario: &Scenario) {
        let place = Place { size: scenario.failures().len() as u32, index };
        if !scenario.unconverged().is_empty() {
            return findings.record_unconverged(place, 1);
        }
        let outage = scenario.outage();
        let moment =
            Moment { analysis: self.state.intact.analysis, scenario: Some(scenario), outage };
        let hearing = self.hearing(moment, place);
        // A bundle that loses members fills up even if its load stays the same.
        let is_degraded = |link: DirectedLink| {
            outage.degraded.binary_search_by_key(&link.link(), |&(id, _)| id).is_ok()
        };
        let degraded = outage.degraded.iter().flat_map(|(link, _)| link.directions());
        let changed = scenario.changed().filter(|&(link, _)| !is_degraded(link));
        for (link, load) in changed.chain(degraded.map(|link| (link, moment.link(link)))) {
            if !moment.is_down(link) {
                hearing.hear_link(findings, link, load, is_degraded(link));
            }
        }
        for entry in &self.state.standing_entries {
            if !entry.clause.link.is_some_and(|link| moment.is_down(link)) {
                hearing.hear(findings, entry, entry.clause.link.map(|link| moment.link(link)));
            }
        }
        hearing.find_busiest_spared_link(findings);
    }

    fn merge(&self, into: &mut StateFindings, other: StateFindings) {
        into.merge(other);
    }
}

/// The judging of one scenario.
struct Hearing<'a> {
    terms: &'a Terms<'a>,
    state: &'a State<'a>,
    moment: Moment<'a>,
    place: Place,
    /// The same failures in the base; `None` if it has none of the failed elements.
    in_base: OnceCell<Option<Result<Scenario<'a>, flowgauge_engine::Error>>>,
}

impl Hearing<'_> {
    #[inline]
    fn hear_link(
        &self,
        findings: &mut StateFindings,
        link: DirectedLink,
        load: Series,
        is_degraded: bool,
    ) {
        let peak = self.terms.clock.peak_load(load).0;
        let high = High { utilization: peak / self.moment.capacity_bps(link), place: self.place };
        findings.raise(link, high);
        findings.raise_busiest(high, link);
        for entry in &self.state.link_entries[link.index()] {
            if !entry.lingers && (is_degraded || peak > entry.calm_bps) {
                self.hear(findings, entry, Some(load));
            }
        }
    }

    /// The busiest link may be one that the scenario does not touch.
    fn find_busiest_spared_link(&self, findings: &mut StateFindings) {
        for &(link, intact) in &self.state.by_utilization {
            let utilization = self.moment.utilization(link, &self.terms.clock);
            findings.raise_busiest(High { utilization, place: self.place }, link);
            if utilization >= intact {
                break;
            }
        }
    }

    #[inline]
    fn hear(&self, findings: &mut StateFindings, entry: &Entry, load: Option<Series>) {
        let clause = &entry.clause;
        let failed = self.place != Place::INTACT;
        let Some(limit) = clause.limit(failed) else { return };
        let gauge = self.state.gauge(self.terms, clause, self.moment, load);
        let Some((reading, is_certain)) = self.breach(&gauge, clause, limit) else { return };
        let rule = &self.terms.rulebook.rules[clause.rule];
        if failed
            && entry.intact_breach.is_some_and(|intact| !rule.is_beyond(reading.value, intact))
        {
            return;
        }
        let base_value = self.base_value(rule, clause, limit);
        let mut waivers = self.terms.policy.waivers.iter();
        let standing = match waivers.position(|waiver| self.covers(waiver, rule, clause, &reading))
        {
            Some(waiver) => Standing::Waived(waiver),
            None if base_value.is_some_and(|base| !rule.is_beyond(reading.value, base)) => {
                Standing::Existing
            }
            None if is_certain => Standing::New,
            None => Standing::Uncertain,
        };
        let badness = rank(rule.sign() * reading.value);
        findings.record(
            Key { rule: clause.rule, link: clause.link, standing },
            Sighting { reading, limit, badness, place: self.place, base_value },
        );
    }

    /// The reading if it may break `limit`, and whether it does so beyond any sampling error.
    #[inline]
    fn breach(&self, gauge: &Gauge, clause: &Clause, limit: f64) -> Option<(Reading, bool)> {
        let clock = &self.terms.clock;
        // One lost flow in the sample proves a loss, whatever the error in its size.
        match self.terms.sampling.filter(|_| clause.link.is_some() || limit != 0.0) {
            None => gauge.beyond(limit, clock).map(|reading| (reading, true)),
            Some(error) => {
                gauge.leaning(error, 1.0).beyond(limit, clock)?;
                Some((
                    gauge.read(clock)?,
                    gauge.leaning(error, -1.0).beyond(limit, clock).is_some(),
                ))
            }
        }
    }

    /// What `clause` measures in the base when the same elements fail.
    fn base_value(&self, rule: &Rule, clause: &Clause, limit: f64) -> Option<f64> {
        let base = self.terms.base.as_ref()?;
        // A bound that demands a change cannot be excused by the base's not having changed.
        if matches!(rule.property.measure, Measure::Change { .. }) && rule.is_beyond(0.0, limit) {
            return None;
        }
        let scenario = self.in_base.get_or_init(|| {
            let members = self.state.members(self.place).into_iter();
            let failures: Vec<_> =
                members.filter_map(|at| self.state.elements_in_base[at].clone()).collect();
            (!failures.is_empty()).then(|| base.analysis.fail(&failures))
        });
        let moment = match scenario {
            Some(Ok(scenario)) if scenario.unconverged().is_empty() => {
                Moment { scenario: Some(scenario), outage: scenario.outage(), ..base.moment() }
            }
            // A base whose loads are unknown excuses nothing.
            Some(_) => return None,
            None => base.moment(),
        };
        let link = match clause.link {
            Some(link) => {
                Some(self.state.in_base[link.index()].filter(|&link| !moment.is_down(link))?)
            }
            None => None,
        };
        let before = || link.map(|link| base.moment().link(link));
        let gauge = Gauge::new(rule, moment, link.map(|link| (link, moment.link(link))), before);
        gauge.read(&self.terms.clock).map(|reading| reading.value)
    }

    fn covers(&self, waiver: &Waiver, rule: &Rule, clause: &Clause, reading: &Reading) -> bool {
        let is_on_link = match clause.link {
            Some(link) => waiver.links.selects(self.state.network(), link),
            None => waiver.links.selects_all(),
        };
        let is_at_step = || self.state.step.as_ref().is_some_and(|step| waiver.steps.matches(step));
        let is_in_scenario = || {
            let mut failed = self.state.members(self.place).into_iter();
            failed.any(|at| waiver.failures.matches(&self.state.elements[at].name))
        };
        let goes_too_far = waiver.up_to.is_some_and(|up_to| match up_to.unit {
            Unit::Bps => rule.is_beyond(reading.bps, up_to.value),
            Unit::Ratio => rule.is_beyond(reading.bps / reading.whole_bps, up_to.value),
        });
        is_on_link
            && !goes_too_far
            && waiver.properties.admits(&rule.property.name)
            && (waiver.steps.is_empty() || is_at_step())
            && (waiver.failures.is_empty() || is_in_scenario())
    }
}
