//! `flowgauge gen`: seeded inputs for trials and benchmarks.

#[cfg(feature = "query")]
pub mod trace;
#[cfg(feature = "load")]
pub mod wan;

use crate::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    #[cfg(feature = "query")]
    #[command(flatten)]
    Trace(trace::Command),
    #[cfg(feature = "load")]
    #[command(flatten)]
    Wan(wan::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            #[cfg(feature = "query")]
            Self::Trace(command) => command.run(),
            #[cfg(feature = "load")]
            Self::Wan(command) => command.run(),
        }
    }
}
