//! What `query compile` says when it is done, or when it cannot be.

use std::path::Path;

use anyhow::{Error, anyhow};
use flowgauge_codegen::Resources;
use flowgauge_tuner::{Basis, Compilation, Misfit, Tally, Verdict, percent};
use flowgauge_units::ByteSize;
use itertools::Itertools;

pub fn summary(compilation: &Compilation, folder: &Path) -> String {
    let evidence = match &compilation.basis {
        Basis::Bounds(profile) => {
            format!("sized from error bounds for {profile} a second; --trace tunes on real traffic")
        }
        Basis::Trace { verdicts, .. } => verdicts.iter().map(evidence).join("\n"),
    };
    let (target, resources) = (compilation.goal.target, resources(&compilation.resources));
    format!("{evidence}\nwrote {} for {target}: {resources}\n", folder.display())
}

fn evidence(verdict: &Verdict) -> String {
    let (all, held_out) = (verdict.all(), verdict.held_out());
    let (low, high) = held_out.interval();
    let unseen = match held_out {
        Tally { windows: 0, .. } => "none held out".to_owned(),
        Tally { windows, held, .. } => {
            format!(
                "{held} of {windows} held out (90% interval {} to {})",
                percent(low),
                percent(high)
            )
        }
    };
    let bank = ByteSize(verdict.chosen.resources.bank_bytes);
    format!("{}: {bank}; holds in {} of {} windows, {unseen}", verdict.query, all.held, all.windows)
}

fn resources(resources: &Resources) -> String {
    let (bank, total) = (ByteSize(resources.bank_bytes), ByteSize(resources.total_bytes));
    let stages = resources.stages.map(|stages| format!(", {stages} stages")).unwrap_or_default();
    format!("{bank} a bank, {total} in all, {} stateful ALUs{stages}", resources.salus)
}

/// The error for a program that fits at no size that was tried.
pub fn no_room(misfit: &Misfit, has_trace: bool) -> Error {
    match has_trace {
        true => {
            anyhow!("the intent cannot be met, and even the smallest sketches do not fit: {misfit}")
        }
        false => anyhow!(
            "the intent cannot be met at the sizes that error bounds ask for: {misfit}\n\
             help: --trace usually finds much smaller sizes, and --profile states lighter traffic"
        ),
    }
}

/// The error for a plan that misses an intent, with the best accuracy reached and what stopped it.
pub fn shortfall(compilation: &Compilation) -> Option<Error> {
    let Basis::Trace { verdicts, binding } = &compilation.basis else { return None };
    let missed = verdicts.iter().filter(|verdict| !verdict.is_met()).map(best_reached).join("\n");
    let limit = match binding {
        Some(Misfit::Memory { needed, allowed }) => {
            format!("--memory {allowed}; the plan that the search prefers takes {needed} in all")
        }
        Some(Misfit::Target(unfit)) => format!("{}: {}", unfit.target, unfit.problem),
        None => {
            let row = ByteSize(compilation.goal.target.limits().register_bank_bytes);
            let target = compilation.goal.target;
            format!(
                "the sizes that @sketch pins, or else {target}'s largest register ({row} a bank)"
            )
        }
    };
    (!missed.is_empty()).then(|| {
        anyhow!("the accuracy intent cannot be met\n{missed}\n  the limit that binds is {limit}")
    })
}

fn best_reached(verdict: &Verdict) -> String {
    let Tally { windows, held, precision, recall, error } = verdict.all();
    let error = verdict.intent.error.map(|_| format!(", error {}", percent(error)));
    format!(
        "  {}: at best, with {}, mean precision {}, recall {}{}\n    \
         all bounds held in {held} of {windows} windows and are forecast to in {}, against {} asked",
        verdict.query,
        ByteSize(verdict.chosen.resources.bank_bytes),
        percent(precision),
        percent(recall),
        error.unwrap_or_default(),
        percent(verdict.chosen.confidence),
        percent(verdict.intent.confidence),
    )
}
