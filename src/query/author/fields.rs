//! `query fields`.

use anyhow::ensure;
use flowgauge_packets::{Field, Kind};

use crate::console;

#[derive(clap::Args)]
pub struct Fields {
    /// List only the fields whose name holds this
    word: Option<String>,
}

impl Fields {
    pub fn run(self) -> anyhow::Result<()> {
        let word = self.word.unwrap_or_default().to_lowercase();
        let fields = Field::ALL.iter().filter(|field| field.name().contains(&word));
        let lines: String = fields
            .map(|&field| format!("{field:22} {:9} {}\n", kind(field), field.doc()))
            .collect();
        ensure!(!lines.is_empty(), "no field's name holds `{word}`");
        console::print(lines)
    }
}

fn kind(field: Field) -> String {
    match field.kind() {
        Kind::Number => format!("u{}", field.bits()),
        other => format!("{other:?}").to_lowercase(),
    }
}
