//! Reading files as users bring them, and writing them whole or not at all.
//!
//! Internal to flowgauge: the stable interface is the command line and its file formats.

mod folder;
mod read;
mod write;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

pub use folder::{OutDir, checksum};
pub use read::{Input, open, open_text, peek, read_text, text_of};
pub use write::{refuse_foreign, replace};

/// A file that could not be read or written. Every message names it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{}:{line}: this is not UTF-8 text; save the file as UTF-8", path.display())]
    NotText { path: PathBuf, line: usize },
    #[error("{} is over the size limit of {} MiB for such a file", path.display(), limit >> 20)]
    TooLarge { path: PathBuf, limit: u64 },
    #[error(
        "{} was not written by flowgauge, or was edited since, and is left as it is; move it or \
         choose another place for the output",
        path.display()
    )]
    Foreign { path: PathBuf },
}

impl Error {
    /// For `map_err` on a read from `path`.
    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read { path: path.into(), cause }
    }

    /// For `map_err` on a write to `path`.
    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause }
    }
}

/// A user's text as a CSV cell that no spreadsheet takes for a formula. Not for numbers.
pub fn csv_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}
