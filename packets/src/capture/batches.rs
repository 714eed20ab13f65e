//! Splits a capture into batches at the ends of windows.

use std::mem;
use std::time::Duration;

use super::{Error, Reader};
use crate::{Batch, Field};

/// Large enough to hide the cost of a call, and small enough to stay in cache.
const MAX_PACKETS: usize = 1 << 14;

/// See [`Reader::batches`].
pub struct Batches<'a> {
    reader: &'a mut Reader,
    fields: Vec<Field>,
    windows: Vec<Duration>,
    open: Batch,
    /// When the first of the open windows ends.
    end: Duration,
}

impl<'a> Batches<'a> {
    pub(super) fn new(reader: &'a mut Reader, fields: &[Field], windows: &[Duration]) -> Self {
        Batches {
            reader,
            fields: fields.to_vec(),
            windows: windows.to_vec(),
            open: Batch::new(fields, Duration::ZERO),
            end: Duration::ZERO,
        }
    }

    fn next_batch(&mut self) -> Result<Option<Batch>, Error> {
        while let Some(packet) = self.reader.next_packet()? {
            if packet.clock < self.end && self.open.len() < MAX_PACKETS {
                self.open.push(&packet);
                continue;
            }
            let mut next = Batch::new(&self.fields, packet.clock);
            next.reserve(self.open.len());
            next.push(&packet);
            self.end = first_end(&self.windows, packet.clock);
            let full = mem::replace(&mut self.open, next);
            if !full.is_empty() {
                return Ok(Some(full));
            }
        }
        let last = mem::replace(&mut self.open, Batch::new(&self.fields, Duration::ZERO));
        Ok(Some(last).filter(|last| !last.is_empty()))
    }
}

fn first_end(windows: &[Duration], clock: Duration) -> Duration {
    let end = |length: &Duration| {
        let elapsed = clock.as_nanos() % length.as_nanos().max(1);
        (clock - Duration::from_nanos(elapsed as u64)).saturating_add(*length)
    };
    windows.iter().map(end).min().unwrap_or(Duration::MAX)
}

impl Iterator for Batches<'_> {
    type Item = Result<Batch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}
