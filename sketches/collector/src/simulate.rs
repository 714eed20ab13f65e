//! Runs a plan over batches of packets in the simulator, closing each window as it ends.

use std::time::Duration;

use flowgauge_families::Plan;
use flowgauge_packets::Batch;
use flowgauge_pipeline::{Simulator, Snapshot, WindowId};

/// Hands `closed` the number and the snapshot of each window that had packets, the last one
/// included. No batch may straddle the end of a window.
pub fn simulate<E>(
    plan: &Plan,
    batches: impl IntoIterator<Item = Result<Batch, E>>,
    mut closed: impl FnMut(u64, Snapshot) -> Result<(), E>,
) -> Result<(), E> {
    let pipeline = &plan.pipeline;
    let mut simulator = Simulator::new(pipeline);
    let mut open: Vec<(WindowId, u64)> = Vec::new();
    for batch in batches {
        let batch = batch?;
        let number =
            |window: WindowId| batch.window(Duration::from_micros(pipeline[window].micros));
        for &(window, ended) in open.iter().filter(|&&(window, old)| number(window) != old) {
            closed(ended, simulator.close(window))?;
        }
        open = pipeline.window_ids().map(|window| (window, number(window))).collect();
        simulator.run(&batch);
    }
    open.into_iter().try_for_each(|(window, last)| closed(last, simulator.close(window)))
}
