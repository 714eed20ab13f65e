//! Replacing one file, so that a kill or a full disk leaves the earlier one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::path::Path;

use crate::Error;

/// Writes `path` through a temporary file beside it, which takes its place only when complete.
pub fn replace<T, E: From<Error>>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<T, E>,
) -> Result<T, E> {
    let writing = Error::writing(path);
    let folder = parent(path);
    fs::create_dir_all(folder).map_err(&writing)?;
    // `File::create_new` leaves the permissions to the umask; tempfile's own are private.
    let staged = staging().make_in(folder, |name| File::create_new(name)).map_err(&writing)?;
    let mut out = BufWriter::with_capacity(1 << 16, staged.as_file());
    let value = write(&mut out)?;
    out.into_inner().map_err(|error| writing(error.into_error()))?.sync_all().map_err(&writing)?;
    staged.persist(path).map_err(|error| writing(error.error))?;
    Ok(value)
}

/// Fails if something is at `path`, unless `is_ours` recognises its first 4 KiB.
pub fn refuse_foreign(path: &Path, is_ours: impl FnOnce(&[u8]) -> bool) -> Result<(), Error> {
    let mut head = Vec::new();
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Ok(found) if !found.is_file() => return Err(Error::Foreign { path: path.into() }),
        _ => File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head)),
    }
    .map_err(Error::writing(path))?;
    // An empty file, as `mktemp` leaves, holds nothing to lose.
    if head.is_empty() || is_ours(&head) {
        Ok(())
    } else {
        Err(Error::Foreign { path: path.into() })
    }
}

pub(crate) fn staging() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".flowgauge-partial-");
    builder
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
