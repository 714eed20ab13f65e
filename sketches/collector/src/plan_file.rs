//! The format of `plan.json`.
//!
//! It holds the query's text and the very IR that was printed as P4, so a later release reads the
//! registers of a deployed program even if it would lower the query in another way.

use flowgauge_families::Plan;
use flowgauge_lang::{Diagnostics, Program, Sources};
use flowgauge_pipeline::Invalid;
use serde::{Deserialize, Serialize};

use crate::collect::aggregates;

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanFile {
    pub format_version: u64,
    pub target: String,
    pub resources: Resources,
    /// How the sizes were chosen. It is for people, and running a plan does not read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<serde_json::Value>,
    pub sources: Sources,
    pub plan: Plan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    /// The state of one window: sketches and filters of keys seen.
    pub bank_bytes: u64,
    /// Both banks of the registers and of the key logs.
    pub total_bytes: u64,
    /// Stateful ALUs: one for each register.
    pub salus: u32,
    /// Only Tofino targets have them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stages: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it is not a plan: {0}")]
    Syntax(serde_json::Error),
    #[error("its format_version is {0}, and this release reads version {FORMAT_VERSION}")]
    Version(u64),
    #[error(transparent)]
    Pipeline(#[from] Invalid),
    #[error("its query does not compile: {0}")]
    Query(Diagnostics),
    #[error(
        "its sketches do not match its query; compile the query again instead of editing the plan"
    )]
    Mismatch,
}

impl Resources {
    fn of(plan: &Plan, stages: Option<u32>) -> Self {
        let bank_bytes = plan.pipeline.bank_bytes();
        let total_bytes = 2 * (bank_bytes + plan.pipeline.key_log_bytes());
        Self { bank_bytes, total_bytes, salus: plan.pipeline.registers.len() as u32, stages }
    }
}

impl PlanFile {
    pub fn new(program: &Program, plan: Plan, target: &str, stages: Option<u32>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            target: target.to_owned(),
            resources: Resources::of(&plan, stages),
            tuning: None,
            sources: program.sources.clone(),
            plan,
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a plan has only strings as keys") + "\n"
    }

    /// Reads and checks a plan, and compiles its query.
    pub fn from_json(text: &str) -> Result<(Self, Program), OpenError> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let Versioned { format_version } = serde_json::from_str(text).map_err(OpenError::Syntax)?;
        if format_version != FORMAT_VERSION {
            return Err(OpenError::Version(format_version));
        }
        let file: Self = serde_json::from_str(text).map_err(OpenError::Syntax)?;
        file.plan.pipeline.validate()?;
        if file.sources.files.is_empty() {
            return Err(OpenError::Mismatch);
        }
        let program = file.sources.compile().map_err(OpenError::Query)?;
        if !suits(&file.plan, &program) {
            return Err(OpenError::Mismatch);
        }
        Ok((file, program))
    }
}

fn suits(plan: &Plan, program: &Program) -> bool {
    let tables = aggregates(program);
    let lengths = plan.pipeline.windows.iter().map(|window| window.micros);
    lengths.eq(program.windows().iter().map(|window| window.micros))
        && tables.len() == plan.tables.len()
        && tables.iter().zip(&plan.tables).all(|(&id, decoder)| decoder.suits(plan, &program[id]))
}
