//! An audit for a terminal.

use flowgauge_units::{Rate, Share};
use flowgauge_verdict::{Audit, AuditedLink};

use crate::page::{Ink, Page};
use crate::words::count;

/// A difference of more than this in the sum of all loads is not a matter of routing.
const SYSTEMATIC: f64 = 0.03;

/// Lists at most `worst` links.
pub fn audit_text(audit: &Audit, worst: usize, colours: bool) -> String {
    let mut page = Page::new(colours);
    let agreement = format!("Agreement: {}", Share(audit.agreement));
    let over =
        format!("over {}, weighted by measured load", count(audit.links.len(), "link direction"));
    page.line(0, &[(Ink::Bold, &agreement), (Ink::Plain, &over)]);
    let ratio = Share(audit.computed_over_measured);
    page.line(
        0,
        &[(Ink::Plain, &format!("In all, the computed load is {ratio} of the measured."))],
    );
    if (ratio.0 - 1.0).abs() > SYSTEMATIC {
        let advice = "If most links differ alike, check `sampling_rate`, `overhead_bytes` and the exporters.";
        page.line(0, &[(Ink::Faint, advice)]);
    }
    if audit.unmeasured_links > 0 {
        let unmeasured = count(audit.unmeasured_links, "loaded direction");
        page.line(0, &[(Ink::Yellow, &format!("Left out for want of a counter: {unmeasured}."))]);
    }
    page.list("The flows may be incomplete, because", audit.doubts.iter().cloned());
    page.heading("Largest differences");
    let header = ["link", "direction", "measured", "computed", "agreement"]
        .map(|title| (Ink::Faint, title.to_owned()));
    let rows = std::iter::once(header.into()).chain(audit.links.iter().take(worst).map(row));
    page.table(&[false, false, true, true, true], rows.collect());
    page.into_text()
}

fn row(link: &AuditedLink) -> Vec<(Ink, String)> {
    let cells = [
        link.id.clone(),
        format!("{} → {}", link.from, link.to),
        Rate(link.measured_bps).to_string(),
        Rate(link.computed_bps).to_string(),
        Share(link.agreement).to_string(),
    ];
    cells.map(|cell| (Ink::Plain, cell)).into()
}
