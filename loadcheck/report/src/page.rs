//! Lines, lists and tables for a terminal.

use itertools::Itertools;

use crate::words::{count, printable};

/// The most items that a list shows.
const LISTED: usize = 20;

/// The parameters of ANSI's graphic renditions.
#[derive(Clone, Copy)]
pub enum Ink {
    Plain = 0,
    Bold = 1,
    Faint = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

pub struct Page {
    text: String,
    colours: bool,
}

impl Page {
    pub fn new(colours: bool) -> Self {
        Self { text: String::new(), colours }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn height(&self) -> usize {
        self.text.lines().count()
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    pub fn line(&mut self, indent: usize, pieces: &[(Ink, &str)]) {
        let piece = |&(ink, text): &(Ink, &str)| match (self.colours, ink) {
            (false, _) | (_, Ink::Plain) => printable(text),
            (true, _) => format!("\x1b[{}m{}\x1b[0m", ink as u8, printable(text)),
        };
        let line = " ".repeat(indent) + &pieces.iter().map(piece).join(" ");
        self.text += line.trim_end();
        self.text.push('\n');
    }

    pub fn heading(&mut self, title: &str) {
        self.blank();
        self.line(0, &[(Ink::Bold, title)]);
    }

    pub fn more(&mut self, indent: usize, all: usize, shown: usize, noun: &str) {
        if all > shown {
            let more = format!("and {}; --format json lists all", count(all - shown, noun));
            self.line(indent, &[(Ink::Faint, &more)]);
        }
    }

    pub fn list(&mut self, title: &str, items: impl ExactSizeIterator<Item = String>) {
        let all = items.len();
        if all > 0 {
            self.heading(title);
            items.take(LISTED).for_each(|item| self.line(2, &[(Ink::Plain, &item)]));
            self.more(2, all, LISTED, "other");
        }
    }

    /// Rows of cells, aligned to the left, or to the right where `right` says so.
    pub fn table(&mut self, right: &[bool], rows: Vec<Vec<(Ink, String)>>) {
        let width =
            |column: usize| rows.iter().map(|row| printable(&row[column].1).chars().count()).max();
        let widths: Vec<usize> = (0..right.len()).filter_map(width).collect();
        for row in &rows {
            let cells = row.iter().zip(&widths).zip(right).filter(|((_, width), _)| **width > 0);
            let cells: Vec<(Ink, String)> = cells
                .map(|(((ink, text), &width), &right)| match (printable(text), right) {
                    (text, true) => (*ink, format!("{text:>width$} ")),
                    (text, false) => (*ink, format!("{text:<width$} ")),
                })
                .collect();
            self.line(
                2,
                &cells.iter().map(|(ink, text)| (*ink, text.as_str())).collect::<Vec<_>>(),
            );
        }
    }
}
