//! The flags that choose a check's snapshots.

use std::num::{NonZeroU32, NonZeroUsize};

use flowgauge_engine::Volumes;
use flowgauge_units::Period;

const MINUTE: NonZeroU32 = NonZeroU32::new(60).unwrap();

#[derive(clap::Args, Clone, Copy, Default, PartialEq)]
pub struct Snapshots {
    /// The length of a snapshot, such as 5m [default: 1m, or the times of the rates in the file]
    #[arg(long, value_name = "LENGTH", value_parser = whole_seconds)]
    bin: Option<NonZeroU32>,
    /// Keep only this many snapshots: those with the most traffic in all
    #[arg(long, value_name = "COUNT")]
    busiest: Option<NonZeroUsize>,
}

fn whole_seconds(text: &str) -> anyhow::Result<NonZeroU32> {
    let Period(length) = text.parse()?;
    let seconds = u32::try_from(length.as_secs()).ok().filter(|_| length.subsec_nanos() == 0);
    seconds
        .and_then(NonZeroU32::new)
        .ok_or_else(|| anyhow::anyhow!("a snapshot lasts a whole number of seconds"))
}

impl Snapshots {
    /// The seconds over which records' bytes are summed as they are read.
    pub fn bin(self) -> NonZeroU32 {
        self.bin.unwrap_or(MINUTE)
    }

    /// Volumes that already have these snapshots come back as they are.
    pub fn apply(self, mut volumes: Volumes) -> Result<Volumes, flowgauge_engine::Error> {
        if let Some(seconds) = self.bin {
            volumes = volumes.rebin(seconds)?;
        }
        match self.busiest {
            Some(count) => volumes.busiest(count),
            None => Ok(volumes),
        }
    }
}
