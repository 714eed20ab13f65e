//! `flowgauge load`: its commands, grouped by the job that they do.

pub mod check;
pub mod inspect;
pub mod scale;

use crate::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Check(check::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
    #[command(flatten)]
    Scale(scale::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Check(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::Scale(command) => command.run(),
        }
    }
}
