//! Prints each window's rows as it closes, whichever engine or switch gave them.

use std::io::{self, Write};

use flowgauge_exact::Table;
use flowgauge_files::csv_text;
use flowgauge_lang::{Column, Program, Query, Type, Value};
use itertools::Itertools;

#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// Aligned columns, for people
    #[default]
    Table,
    /// One JSON object a row
    Jsonl,
    /// One header, with the columns of all queries
    Csv,
}

pub struct Printer<'a> {
    program: &'a Program,
    format: Format,
    out: &'a mut (dyn Write + Send),
    /// The query of the last row, once there is one.
    last: Option<usize>,
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a Program, format: Format, out: &'a mut (dyn Write + Send)) -> Self {
        Self { program, format, out, last: None }
    }

    /// Prints the rows that the program's query number `query` has in one window.
    pub fn window(&mut self, query: usize, window: u64, rows: &Table) -> io::Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let definition = &self.program.queries[query];
        match self.format {
            Format::Table => self.table(definition, window, rows, self.last != Some(query)),
            Format::Jsonl => self.jsonl(definition, window, rows),
            Format::Csv => self.csv(definition, window, rows),
        }?;
        self.last = Some(query);
        self.out.flush()
    }

    /// Gives a CSV with no rows its header, and tells a person that there were none.
    pub fn finish(self) -> io::Result<()> {
        match self.format {
            Format::Csv if self.last.is_none() => self.csv_header(),
            Format::Table if self.last.is_none() => {
                crate::console::note("no rows in any window");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn table(&mut self, query: &Query, window: u64, rows: &Table, is_new: bool) -> io::Result<()> {
        let columns = self.program.columns(query);
        if is_new {
            let gap = if self.last.is_some() { "\n" } else { "" };
            let names = line(columns, columns.iter().map(|column| column.name.clone()));
            writeln!(self.out, "{gap}{}\nwindow  {names}", query.name)?;
        }
        for row in rows.rows() {
            let cells = row.iter().zip(columns).map(|(value, column)| match value {
                Value::Null => "-".to_owned(),
                Value::Ratio(number) => format!("{number:.4}"),
                _ => value.show(column.ty),
            });
            writeln!(self.out, "{window:6}  {}", line(columns, cells))?;
        }
        Ok(())
    }

    fn jsonl(&mut self, query: &Query, window: u64, rows: &Table) -> io::Result<()> {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let (name, columns) = (quoted(&query.name), self.program.columns(query));
        let keys: Vec<_> = columns.iter().map(|column| quoted(&column.name)).collect();
        for row in rows.rows() {
            let members = keys.iter().zip(row).zip(columns).format_with(
                ", ",
                |((key, value), column), write| {
                    let mark = if matches!(value, Value::Address(_)) { "\"" } else { "" };
                    write(&format_args!("{key}: {mark}{}{mark}", value.show(column.ty)))
                },
            );
            writeln!(self.out, r#"{{"query": {name}, "window": {window}, "row": {{{members}}}}}"#)?;
        }
        Ok(())
    }

    fn csv(&mut self, query: &Query, window: u64, rows: &Table) -> io::Result<()> {
        if self.last.is_none() {
            Printer::new(self.program, self.format, self.out).csv_header()?;
        }
        let columns = self.program.columns(query);
        let place = |name| columns.iter().position(|column| column.name == name);
        let places: Vec<_> = all_names(self.program).map(place).collect();
        let mut writer = csv::Writer::from_writer(&mut *self.out);
        for row in rows.rows() {
            let cells = places.iter().map(|place| match *place {
                Some(place) if !row[place].is_null() => row[place].show(columns[place].ty),
                _ => String::new(),
            });
            writer
                .write_record([query.name.clone(), window.to_string()].into_iter().chain(cells))?;
        }
        writer.flush()
    }

    fn csv_header(self) -> io::Result<()> {
        let names = all_names(self.program).map(|name| match name {
            "window" => "row.window".to_owned(),
            _ => csv_text(name).into_owned(),
        });
        let mut writer = csv::Writer::from_writer(self.out);
        writer.write_record(["query", "window"].map(String::from).into_iter().chain(names))?;
        writer.flush()
    }
}

fn all_names(program: &Program) -> impl Iterator<Item = &str> {
    let columns = program.queries.iter().flat_map(|query| program.columns(query));
    columns.map(|column| column.name.as_str()).unique()
}

/// Widths follow from the types, so that windows line up without waiting for the last.
fn line(columns: &[Column], cells: impl Iterator<Item = String>) -> String {
    let padded = columns.iter().zip(cells).map(|(column, cell)| {
        let usual = match column.ty {
            Type::Ipv4(32) => 15,
            Type::Ipv4(_) | Type::Mac => 18,
            Type::Ipv6(_) => 39,
            Type::Bool | Type::Uint(..=16) => 5,
            Type::Uint(_) | Type::Int(_) | Type::Ratio => 10,
        };
        let width = column.name.len().max(usual);
        if column.ty.is_number() { format!("{cell:>width$}") } else { format!("{cell:width$}") }
    });
    padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
}
