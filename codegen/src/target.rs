//! The switches that a program can be compiled for, and what a program costs on each.

use crate::tofino::{Chip, Lack, Refusal};
use flowgauge_pipeline::{Origin, Program, Register};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    #[default]
    Bmv2,
    Tofino,
    Tofino2,
}

/// The bounds that a search for sketch sizes should keep within. [`Target::estimate`] has the
/// last word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub stages: Option<u32>,
    /// How many registers the whole pipeline has room for.
    pub salus: Option<u32>,
    /// The widths of a cell, or of each half of a pair.
    pub cell_widths: &'static [u8],
    /// The most that one bank of one register may hold.
    pub register_bank_bytes: u64,
    /// Registers take memory in units of this size, for both banks together.
    pub block_bytes: u64,
}

/// What a program takes, as `plan.json` states it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    /// One bank of every register.
    pub bank_bytes: u64,
    /// Both banks, and the key logs on a target that has them.
    pub total_bytes: u64,
    pub salus: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stages: Option<u32>,
    /// The 16 KiB blocks of SRAM that registers take, with their spares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sram_blocks: Option<u32>,
}

/// Why a target cannot run a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: query `{}` does not fit {target}: {problem}\nhelp: {help}", origin.query)]
pub struct Unfit {
    pub target: Target,
    pub origin: Box<Origin>,
    /// The resource that ran out, or the operation that the target lacks.
    pub problem: String,
    pub help: String,
    /// Whether fewer or smaller registers could fit. If not, the query itself must change.
    pub is_size: bool,
}

/// A program as a target runs it.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The program that was printed. It leaves the same registers and reports as the one given.
    pub program: Program,
    pub resources: Resources,
    /// Names and contents: `program.p4`, and whatever the target's control plane needs.
    pub files: Vec<(&'static str, String)>,
}

impl Target {
    pub const ALL: [Target; 3] = [Target::Bmv2, Target::Tofino, Target::Tofino2];

    pub fn name(self) -> &'static str {
        match self {
            Target::Bmv2 => "bmv2",
            Target::Tofino => "tofino",
            Target::Tofino2 => "tofino2",
        }
    }

    fn chip(self) -> Option<Chip> {
        match self {
            Target::Bmv2 => None,
            Target::Tofino => Some(Chip::Tofino),
            Target::Tofino2 => Some(Chip::Tofino2),
        }
    }

    pub fn limits(self) -> Limits {
        self.chip().map_or(BMV2_LIMITS, Chip::limits)
    }

    /// What `program` takes in at most `stages`, quickly enough to ask for each candidate of a
    /// search. [`Target::compile`] accepts whatever this accepts, in no more stages.
    pub fn estimate(self, program: &Program, stages: Option<u32>) -> Result<Resources, Unfit> {
        let estimated =
            self.chip().map_or_else(|| on_bmv2(program), |it| it.estimate(program, stages));
        estimated.map_err(|refusal| self.unfit(program, refusal))
    }

    /// Rewrites what the target lacks, places `program` in at most `stages`, and prints it.
    pub fn compile(self, program: &Program, stages: Option<u32>) -> Result<Compiled, Unfit> {
        let Some(chip) = self.chip() else {
            let resources = self.estimate(program, stages)?;
            let files = vec![("program.p4", crate::v1model::print(program))];
            return Ok(Compiled { program: program.clone(), resources, files });
        };
        chip.compile(program, stages).map_err(|refusal| self.unfit(program, refusal))
    }

    fn unfit(self, program: &Program, Refusal { lack, origin }: Refusal) -> Unfit {
        let Lack { problem, help, is_size } = lack;
        let origin = Box::new(program.origins.get(origin.index()).cloned().unwrap_or_default());
        Unfit { target: self, origin, problem, help: help.into(), is_size }
    }
}

const BMV2_LIMITS: Limits = Limits {
    stages: None,
    salus: None,
    cell_widths: &[1, 8, 16, 32, 64],
    register_bank_bytes: 4 << 20,
    block_bytes: 1,
};

/// BMv2 takes about 130 bytes of memory for each word of a register.
const BMV2_MAX_WORDS: u64 = 1 << 25;

fn on_bmv2(program: &Program) -> Result<Resources, Refusal> {
    // Cells of one bit are packed 32 to a word.
    let words = |register: &Register| match register.cell_bits() {
        1 => 2 * register.bank_bytes().div_ceil(4),
        _ => (2 * register.cells() as u64) << u32::from(register.paired),
    };
    let needed: u64 = program.registers.iter().map(words).sum();
    match program.registers.iter().max_by_key(|register| words(register)) {
        Some(largest) if needed > BMV2_MAX_WORDS => Err(Refusal {
            origin: largest.origin,
            lack: Lack {
                problem: format!(
                    "it needs {needed} register words, and {BMV2_MAX_WORDS} fill 4 GiB"
                ),
                help: "ask for less accuracy, or a shorter window",
                is_size: true,
            },
        }),
        _ => Ok(Resources {
            bank_bytes: program.bank_bytes(),
            total_bytes: 2 * (program.bank_bytes() + program.key_log_bytes()),
            salus: program.registers.len() as u32,
            stages: None,
            sram_blocks: None,
        }),
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|target| target.name().eq_ignore_ascii_case(text));
        known.ok_or_else(|| format!("`{text}` is no target: use bmv2, tofino or tofino2"))
    }
}
