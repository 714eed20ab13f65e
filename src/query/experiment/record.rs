//! The programs that an experiment runs, and the record of its inputs.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{bail, ensure};
use flowgauge_experiment::{Capture, Record};
use flowgauge_files::Error;
use flowgauge_lang::Program;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::arguments::Experiment;
use super::journal::hex;

impl Experiment {
    /// The file with only the chosen query, and with `value` for the swept `const`.
    pub fn program(&self, value: Option<&str>) -> anyhow::Result<Program> {
        let mut settings = self.file.settings.clone();
        let swept = self.sweep.as_ref().zip(value);
        settings
            .values
            .extend(swept.map(|(constant, value)| (constant.name.clone(), value.to_owned())));
        let mut program = settings.load(&self.file.path)?;
        let names = program.queries.iter().map(|query| &query.name).join(", ");
        program.queries.retain(|query| self.query.as_ref().is_none_or(|name| *name == query.name));
        if program.queries.len() != 1 {
            bail!("choose one query of {} with --query: {names}", self.file.path.display());
        }
        Ok(program)
    }

    pub fn record(&self) -> anyhow::Result<Record> {
        let program = self.program(None)?;
        let number = |(name, value): (&String, &String)| {
            Some((value.clone(), self.program(Some(value)).ok()?.constant(name)?.as_f64()?))
        };
        let values = self.sweep.iter().flat_map(|c| c.values.iter().map(|value| (&c.name, value)));
        Ok(Record {
            flowgauge_version: env!("CARGO_PKG_VERSION").to_owned(),
            command: self.command_line()?,
            query: program.queries[0].name.clone(),
            sources: program.sources,
            captures: self.trace.iter().map(|path| capture(path)).try_collect()?,
            seeds: self.seeds(),
            key_log: self.key_log,
            constant: self.sweep.as_ref().map(|constant| constant.name.clone()),
            numbers: values.map(number).collect(),
        })
    }
}

fn capture(path: &Path) -> anyhow::Result<Capture> {
    ensure!(
        path.is_file() || !(path.exists() || path.as_os_str() == "-"),
        "an experiment reads its capture more than once, so `{}` must be a file",
        path.display()
    );
    let mut file =
        BufReader::with_capacity(1 << 20, File::open(path).map_err(Error::reading(path))?);
    let mut digest = Sha256::new();
    while let chunk @ [_, ..] = file.fill_buf().map_err(Error::reading(path))? {
        digest.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(Capture { name: path.display().to_string(), sha256: hex(&digest.finalize()) })
}
