//! `query explain`.

use std::path::PathBuf;

use flowgauge_families::{Analysis, explain};

use super::Settings;
use crate::console;
use crate::query::run::Compiled;

#[derive(clap::Args)]
pub struct Explain {
    /// A query file, or a folder that `query compile` wrote
    #[arg(value_name = "FILE|DIR")]
    input: PathBuf,
    /// Print the switch's program in its intermediate form instead
    #[arg(long)]
    ir: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Explain {
    pub fn run(self) -> anyhow::Result<()> {
        let Compiled { file, program, .. } =
            Compiled::open_or_compile(&self.input, &self.settings)?;
        if self.ir {
            return console::print(&file.plan.pipeline);
        }
        let analysis = Analysis::of(&program).map_err(|error| program.error(error))?;
        console::print(explain(&analysis, &file.plan))
    }
}
