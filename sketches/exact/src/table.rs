//! Rows of values, stored end to end.

use flowgauge_lang::Value;

/// One window's rows. Names and types are in the columns of the node that gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    width: usize,
    values: Vec<Value>,
}

impl Table {
    /// An empty table of `width` columns, of which there is at least one.
    pub fn new(width: usize) -> Self {
        Self { width, values: Vec::new() }
    }

    pub(crate) fn with_capacity(width: usize, rows: usize) -> Self {
        Self { width, values: Vec::with_capacity(width * rows) }
    }

    pub fn from_rows<R>(width: usize, rows: impl IntoIterator<Item = R>) -> Self
    where
        R: IntoIterator<Item = Value>,
    {
        let mut table = Self::new(width);
        rows.into_iter().for_each(|row| table.push(row));
        table
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Value>) {
        let before = self.values.len();
        self.values.extend(row);
        debug_assert_eq!(self.values.len() - before, self.width);
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, Value> {
        self.values.chunks_exact(self.width)
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }
}
