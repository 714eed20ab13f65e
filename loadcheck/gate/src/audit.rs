//! Compares computed loads with interface counters.

use std::collections::BTreeMap;
use std::ops::Range;

use flowgauge_engine::{Analysis, Series, Timeline};
use flowgauge_model::DirectedLink;
use flowgauge_verdict::{Audit, AuditedLink, FORMAT_VERSION};

use crate::Error;

/// The mean rate that a counter showed for some time.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub link: DirectedLink,
    /// In seconds since 1970. Without it, the rate is for the whole time of the flows.
    pub span: Option<Range<i64>>,
    pub bps: f64,
}

/// Sums of rates, each weighted by the time that it lasted.
#[derive(Default)]
struct Sums {
    weight: f64,
    measured: f64,
    computed: f64,
}

pub fn audit(
    analysis: &Analysis,
    measurements: &[Measurement],
    doubts: Vec<String>,
) -> Result<Audit, Error> {
    let (network, loads) = (analysis.network(), analysis.loads());
    let spans = spans(analysis.volumes().timeline());
    let mut sums: BTreeMap<DirectedLink, Sums> = BTreeMap::new();
    for measurement in measurements {
        for (weight, computed) in
            overlaps(&spans, loads.link(measurement.link), measurement.span.as_ref())
        {
            let sums = sums.entry(measurement.link).or_default();
            sums.weight += weight;
            sums.measured += weight * measurement.bps;
            sums.computed += weight * computed;
        }
    }
    let audited = |(&link, sums): (&DirectedLink, &Sums)| {
        let (measured_bps, computed_bps) =
            (sums.measured / sums.weight, sums.computed / sums.weight);
        let larger = measured_bps.max(computed_bps);
        AuditedLink {
            id: network[link.link()].id.clone(),
            from: network[network.from(link)].name.clone(),
            to: network[network.to(link)].name.clone(),
            measured_bps,
            computed_bps,
            agreement: if larger > 0.0 { measured_bps.min(computed_bps) / larger } else { 1.0 },
        }
    };
    let mut links: Vec<AuditedLink> = sums.iter().map(audited).collect();
    let difference = |link: &AuditedLink| (link.computed_bps - link.measured_bps).abs();
    links.sort_by(|a, b| difference(b).total_cmp(&difference(a)));
    let total = |part: fn(&AuditedLink) -> f64| links.iter().map(part).sum::<f64>();
    let measured = total(|link| link.measured_bps);
    if measured == 0.0 {
        return Err(Error("the counters show no traffic during the time of the flows".into()));
    }
    let unmeasured = network.directed_links().filter(|link| !sums.contains_key(link));
    Ok(Audit {
        format_version: FORMAT_VERSION,
        agreement: total(|link| link.measured_bps * link.agreement) / measured,
        computed_over_measured: total(|link| link.computed_bps) / measured,
        unmeasured_links: unmeasured.filter(|&link| loads.link(link).peak().1 > 0.0).count(),
        links,
        doubts,
    })
}

/// The time that each snapshot covers. Empty if the flows have no times.
fn spans(timeline: &Timeline) -> Vec<Range<i64>> {
    let starts = (0..timeline.len()).filter_map(|snapshot| timeline.start(snapshot));
    starts.map(|start| start..start + i64::from(timeline.seconds().max(1))).collect()
}

/// The computed rates during `span`, each with how long it applies.
fn overlaps(snapshots: &[Range<i64>], load: Series, span: Option<&Range<i64>>) -> Vec<(f64, f64)> {
    let Some(span) = span else { return vec![(1.0, load.mean())] };
    if snapshots.is_empty() {
        return vec![((span.end - span.start) as f64, load.mean())];
    }
    let first = snapshots.partition_point(|snapshot| snapshot.end <= span.start);
    let during = (first..snapshots.len()).take_while(|&at| snapshots[at].start < span.end);
    let seconds = |at: usize| snapshots[at].end.min(span.end) - snapshots[at].start.max(span.start);
    during.map(|at| (seconds(at) as f64, load.bps(at))).collect()
}
