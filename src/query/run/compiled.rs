//! A folder that `query compile` wrote, or a query file compiled on the spot.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use flowgauge_codegen::{Target, v1model};
use flowgauge_collector::PlanFile;
use flowgauge_families::Profile;
use flowgauge_files::read_text;
use flowgauge_lang::Program;
use flowgauge_tuner::{Goal, from_bounds};

use crate::query::author::Settings;

const PLAN: &str = "plan.json";
const FILE_BYTES: u64 = 64 << 20;

pub struct Compiled {
    pub file: PlanFile,
    pub program: Program,
    folder: Option<PathBuf>,
}

impl Compiled {
    /// Whether `path` is a folder or its plan, and so no query file.
    pub fn is_at(path: &Path) -> bool {
        path.is_dir() || path.ends_with(PLAN)
    }

    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let folder = if path.ends_with(PLAN) { path.with_file_name("") } else { path.to_owned() };
        let plan = folder.join(PLAN);
        ensure!(
            plan.exists(),
            "{} has no {PLAN}: name a folder that `flowgauge query compile` wrote",
            path.display()
        );
        let (file, program) = PlanFile::from_json(&read_text(&plan, FILE_BYTES)?)
            .with_context(|| format!("cannot use {}", plan.display()))?;
        Ok(Self { file, program, folder: Some(folder) })
    }

    /// Opens a folder, or compiles a query file as `query compile` does with no trace.
    pub fn open_or_compile(path: &Path, settings: &Settings) -> anyhow::Result<Self> {
        if Self::is_at(path) {
            ensure!(
                settings.values.is_empty(),
                "the constants of {} are compiled in: give --set to `flowgauge query compile`",
                path.display()
            );
            return Self::open(path);
        }
        let program = settings.load(path)?;
        let plan = from_bounds(&program, Profile::default(), Goal::default())?.plan;
        let file = PlanFile::new(&program, plan, Target::Bmv2.name(), None);
        Ok(Self { file, program, folder: None })
    }

    /// The program for BMv2: the folder's own, or the same pipeline printed for BMv2 if the
    /// folder's is for another target.
    pub fn p4(&self) -> anyhow::Result<String> {
        match &self.folder {
            Some(folder) if self.file.target == Target::Bmv2.name() => {
                Ok(read_text(&folder.join("program.p4"), FILE_BYTES)?)
            }
            _ => Ok(v1model::print(&self.file.plan.pipeline)),
        }
    }
}
