//! Signs in a snapshot that its rows are less accurate than planned.

use std::fmt;

use flowgauge_families::Plan;
use flowgauge_pipeline::Snapshot;

/// Loads vary from window to window, and plans leave some margin for that.
const OVERLOAD: f64 = 1.5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// More keys were nominated than the table's log holds.
    LostReports { table: String, lost: u64 },
    /// Counters ran out of bits while an answer depended on their value.
    Saturated { sketch: String, cells: usize },
    /// A sketch holds much more than its sizes were chosen for.
    Overfull { sketch: String, load: u64, tuned: u64 },
}

impl Health {
    pub(crate) fn of(plan: &Plan, snapshot: &Snapshot) -> Vec<Self> {
        let mut notes = Vec::new();
        for (&report, log) in snapshot.reports.iter().filter(|(_, log)| log.lost > 0) {
            let table = plan.pipeline[report].origin;
            notes.push(Self::LostReports {
                table: plan.pipeline[table].query.clone(),
                lost: log.lost,
            });
        }
        for sketch in plan.sketches_in(snapshot) {
            let cells = sketch.saturated_cells(snapshot);
            if cells > 0 {
                notes.push(Self::Saturated { sketch: sketch.name.clone(), cells });
            }
            if let Some(tuned) = sketch.shape.tuned_load
                && let load = sketch.load(snapshot)
                && load as f64 > OVERLOAD * tuned as f64
            {
                notes.push(Self::Overfull { sketch: sketch.name.clone(), load, tuned });
            }
        }
        notes
    }
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LostReports { table, lost } => {
                write!(
                    f,
                    "{table}: the key log was full and lost {lost} reports, so rows may be missing"
                )
            }
            Self::Saturated { sketch, cells } => {
                write!(f, "{sketch}: {cells} counters saturated, so values may be too low")
            }
            Self::Overfull { sketch, load, tuned } => {
                write!(
                    f,
                    "{sketch}: the sketch is fuller than it was tuned for ({load} against {tuned})"
                )
            }
        }
    }
}
