//! Parallel loops in which each thread keeps one large accumulator.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use crate::Error;

/// How many threads share a loop.
#[derive(Clone, Copy)]
pub(crate) enum Workers {
    /// For work that is itself one item of a parallel loop.
    One,
    All,
}

impl Workers {
    /// Hands out `0..items` in order, and returns each worker's state. Rayon's `fold` would make a state for
    /// every split of the range, and ours hold a row for each link.
    pub(crate) fn run<S: Send>(
        self,
        items: usize,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize) -> Result<(), Error> + Sync,
    ) -> Result<Vec<S>, Error> {
        self.run_while(|| true, items, start, work)
    }

    /// Stops handing out items once `go_on` is false. Those that were done are the first ones.
    pub(crate) fn run_while<S: Send>(
        self,
        go_on: impl Fn() -> bool + Sync,
        items: usize,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize) -> Result<(), Error> + Sync,
    ) -> Result<Vec<S>, Error> {
        let (next, items) = (AtomicU64::new(0), items as u64);
        let worker = |_| {
            let mut state = start();
            while go_on() {
                let item = next.fetch_add(1, Ordering::Relaxed);
                if item >= items {
                    break;
                }
                work(&mut state, item as usize)
                    .inspect_err(|_| next.store(items, Ordering::Relaxed))?;
            }
            Ok(state)
        };
        let threads = match self {
            Self::One => items.min(1),
            Self::All => items.min(rayon::current_num_threads() as u64),
        };
        if threads > 1 {
            (0..threads).into_par_iter().map(worker).collect()
        } else {
            (0..threads).map(worker).collect()
        }
    }
}
