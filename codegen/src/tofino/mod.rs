//! Compiles the switch IR for Tofino and Tofino 2.
//!
//! ```text
//! program --rewrite--> only what the chip has --lower--> tables --placement--> stages --print--> P4
//! ```

mod dump;
mod fields;
mod lower;
mod placement;
mod print;
mod resources;
mod rewrite;
mod rows;
mod salu;
mod tables;
mod terms;
#[cfg(test)]
mod tests;
mod trim;
mod wires;

pub use dump::{Dump, DumpError};

use crate::{Compiled, Limits, Resources};
use flowgauge_pipeline::{OriginId, Program};
use placement::{Placement, Problem};
use tables::Machine;

const SIMPLIFY: &str = "simplify the query, or compile fewer queries together";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Chip {
    Tofino,
    Tofino2,
}

/// Something that a program needs and the chip does not have.
#[derive(Clone, Debug)]
pub(crate) struct Lack {
    pub problem: String,
    pub help: &'static str,
    /// Whether smaller sketches could do without it.
    pub is_size: bool,
}

pub(crate) struct Refusal {
    pub lack: Lack,
    pub origin: OriginId,
}

impl Lack {
    fn new(problem: impl Into<String>, help: &'static str) -> Self {
        Self { problem: problem.into(), help, is_size: false }
    }

    fn of_size(problem: String, help: &'static str) -> Self {
        Self { problem, help, is_size: true }
    }

    fn at(self, origin: OriginId) -> Refusal {
        Refusal { lack: self, origin }
    }
}

impl Chip {
    fn stages(self) -> u32 {
        match self {
            Chip::Tofino => 12,
            Chip::Tofino2 => 20,
        }
    }

    /// How many comparisons one instruction of a stateful ALU makes.
    fn comparisons(self) -> usize {
        match self {
            Chip::Tofino => 2,
            Chip::Tofino2 => 4,
        }
    }

    pub fn limits(self) -> Limits {
        Limits {
            stages: Some(self.stages()),
            salus: Some(resources::SALUS_PER_STAGE * self.stages()),
            cell_widths: salu::CELL_WIDTHS,
            register_bank_bytes: resources::MAX_BANK_BYTES,
            block_bytes: resources::BLOCK_BYTES,
        }
    }

    pub fn estimate(self, program: &Program, stages: Option<u32>) -> Result<Resources, Refusal> {
        Ok(Placed::new(self, program, stages, |problem, _| problem.greedy())?.resources())
    }

    pub fn compile(self, program: &Program, stages: Option<u32>) -> Result<Compiled, Refusal> {
        let placed = Placed::new(self, program, stages, Problem::best)?;
        let files = print::files(&placed);
        Ok(Compiled { resources: placed.resources(), program: placed.program, files })
    }
}

/// A rewritten program, its tables and their stages.
struct Placed {
    chip: Chip,
    program: Program,
    machine: Machine,
    placement: Placement,
}

impl Placed {
    fn new(
        chip: Chip,
        program: &Program,
        stages: Option<u32>,
        place: fn(&Problem, u32) -> Placement,
    ) -> Result<Self, Refusal> {
        resources::check_reports(program)?;
        let program = rewrite::rewrite(program, chip)?;
        let mut machine = lower::lower(&program, chip);
        machine.trim();
        resources::check_digest(&machine, &program)?;
        resources::check_registers(&program)?;
        resources::check_containers(&machine)?;
        let mut demands = Vec::new();
        for table in &machine.tables {
            let demand = resources::demand(table, &machine, &program);
            if let Some(resource) = placement::exceeded(&demand) {
                let problem = format!("one table needs more {} than a stage has", resource.name());
                return Err(Lack::new(problem, SIMPLIFY).at(table.origin));
            }
            demands.push(demand);
        }
        let problem = Problem::new(demands, machine.dependencies());
        let limit = stages.unwrap_or(u32::MAX).min(chip.stages());
        let placed = Self { chip, program, machine, placement: place(&problem, limit) };
        if placed.placement.stages() > limit {
            Err(placed.too_long(&problem, limit))
        } else {
            Ok(placed)
        }
    }

    fn too_long(&self, problem: &Problem, limit: u32) -> Refusal {
        let (table, cause) = match (problem.longest_chain(), problem.scarcest()) {
            (Some((table, length)), _) if length > limit => {
                (Some(table), format!("{length} of its steps each need the one before"))
            }
            (_, (resource, _)) => {
                let last = (0..self.machine.tables.len()).max_by_key(|&it| self.placement.0[it]);
                (last, format!("the stages run out of {}", resource.name()))
            }
        };
        let needed = self.placement.stages();
        let (allowed, help) = match self.chip {
            _ if limit < self.chip.stages() => ("`--stages` allows", "allow more stages"),
            Chip::Tofino => {
                ("the chip has", "use `--target tofino2`, or compile fewer queries together")
            }
            Chip::Tofino2 => ("the chip has", SIMPLIFY),
        };
        let problem = format!("it needs {needed} stages and {allowed} {limit}, because {cause}");
        let origin = table.map_or(OriginId(0), |table| self.machine.tables[table].origin);
        Lack::of_size(problem, help).at(origin)
    }

    fn resources(&self) -> Resources {
        let program = &self.program;
        Resources {
            bank_bytes: program.bank_bytes(),
            total_bytes: 2 * program.bank_bytes(),
            salus: program.registers.len() as u32,
            stages: Some(self.placement.stages()),
            sram_blocks: Some(program.registers.iter().map(resources::blocks).sum()),
        }
    }
}
