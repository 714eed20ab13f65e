//! Volume-weighted sampling, with the error bound of Li et al. (NSDI 2024).

use rand::SeedableRng;
use rand_distr::{Binomial, Distribution};
use rand_pcg::Pcg64;

use super::volumes::{PER_BPS, saturate};
use super::{Catalogue, Volumes};
use crate::Error;
use crate::workers::Workers;

/// Every load is within `max(absolute_bps, relative × load)` of the truth, with probability `confidence`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorBound {
    pub absolute_bps: f64,
    pub relative: f64,
    pub confidence: f64,
}

impl Volumes {
    /// The draws per snapshot that keep `loads` loads (links × scenarios × snapshots) within `bound` together.
    pub fn draws(&self, bound: ErrorBound, loads: f64) -> u64 {
        let total_bps = self.offered.iter().copied().max().unwrap_or(0) as f64 / PER_BPS;
        let tail = (2.0 * loads.max(1.0) / (1.0 - bound.confidence)).ln();
        let draws =
            2.0 * total_bps / bound.absolute_bps * (1.0 / bound.relative + 1.0 / 3.0) * tail;
        draws.ceil().clamp(1.0, 1e18) as u64
    }

    /// Draws classes in proportion to their volume, and gives each draw an equal part of its snapshot's total.
    pub fn sample(&self, draws: u64) -> Result<Self, Error> {
        let (old, classes) = (&self.catalogue, self.partitions()?);
        let mut urns: Vec<_> = self.offered.iter().map(|&volume| Urn { volume, draws }).collect();
        let mut rng = Pcg64::seed_from_u64(u64::MAX);
        let deal = |totals: Vec<i64>| -> Vec<Urn> {
            let urns = urns.iter_mut().zip(totals);
            urns.map(|(urn, volume)| Urn { volume, draws: urn.take(volume, &mut rng) }).collect()
        };
        let dealt: Vec<_> = self.block_totals()?.into_iter().map(deal).collect();

        let (entries, routers) = (old.entries.clone(), old.routers.clone());
        let mut catalogue = Catalogue::new(&classes, old.timeline.clone(), entries, routers);
        catalogue.records = old.records;
        Self::assemble(catalogue, classes, |block, emit| {
            let (mut urns, mut rng) = (dealt[block].clone(), Pcg64::seed_from_u64(block as u64));
            self.visit_rows(block, |origin, row| {
                let cells = urns.iter_mut().zip(row).zip(&self.offered);
                let sampled = cells.map(|((urn, &volume), &total)| {
                    (i128::from(urn.take(volume, &mut rng)) * i128::from(total) / i128::from(draws))
                        as i64
                });
                emit(origin, &sampled.collect::<Vec<_>>());
            })
        })
    }

    fn block_totals(&self) -> Result<Vec<Vec<i64>>, Error> {
        let workers = Workers::All.run(self.catalogue.blocks(), Vec::new, |found, block| {
            let mut totals = vec![0; self.timeline().len()];
            self.visit_rows(block, |_, row| saturate(&mut totals, row))?;
            found.push((block, totals));
            Ok(())
        })?;
        let mut found = workers.concat();
        found.sort_unstable();
        Ok(found.into_iter().map(|(_, totals)| totals).collect())
    }
}

/// Draws that are yet to be placed in some volume. One binomial after another deals out a multinomial sample.
#[derive(Clone)]
struct Urn {
    volume: i64,
    draws: u64,
}

impl Urn {
    fn take(&mut self, volume: i64, rng: &mut Pcg64) -> u64 {
        if self.draws == 0 || volume == 0 {
            return 0;
        }
        let share = Binomial::new(self.draws, volume as f64 / self.volume as f64);
        let drawn = share.map_or(self.draws, |share| share.sample(rng));
        self.volume -= volume;
        self.draws -= drawn;
        drawn
    }
}
