//! An output folder whose files appear together, and which never overwrites a user's file.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;
use xxhash_rust::xxh3::Xxh3;

use crate::write::{parent, staging};
use crate::{Error, replace};

/// Lists the digest and name of each file that we wrote, which is how we know our own.
const MANIFEST: &str = ".flowgauge-files";
const MANIFEST_HEADER: &str = "flowgauge files 1";

type Manifest = BTreeSet<(String, String)>;

/// Files are staged out of sight and move in on [`OutDir::commit`]. Dropping it changes nothing.
pub struct OutDir {
    path: PathBuf,
    staged: TempDir,
    names: BTreeSet<String>,
    ours: Manifest,
}

impl OutDir {
    /// Prepares to write the folder `path`, which need not exist.
    pub fn new(path: &Path) -> Result<Self, Error> {
        let nearest = path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        let staged = staging().tempdir_in(nearest).map_err(Error::writing(path))?;
        let listed = fs::read_to_string(path.join(MANIFEST)).unwrap_or_default();
        let entries = listed.strip_prefix(MANIFEST_HEADER).unwrap_or_default().lines();
        let ours = entries
            .filter_map(|line| line.split_once(' '))
            .map(|(d, n)| (d.into(), n.into()))
            .collect();
        Ok(Self { path: path.into(), staged, names: BTreeSet::new(), ours })
    }

    /// Fails now, ahead of long work, if `commit` would refuse to overwrite one of `names`.
    pub fn check(&self, names: &[&str]) -> Result<(), Error> {
        names.iter().try_for_each(|name| self.may_replace(name, None))
    }

    /// Stages the file `name`, a relative path.
    pub fn write(&mut self, name: &str, content: impl AsRef<[u8]>) -> Result<(), Error> {
        self.create(name)?
            .write_all(content.as_ref())
            .map_err(Error::writing(&self.path.join(name)))
    }

    /// Stages the file `name` for the caller to fill before `commit`.
    pub fn create(&mut self, name: &str) -> Result<File, Error> {
        let staged = self.staged.path().join(name);
        self.names.insert(name.into());
        fs::create_dir_all(parent(&staged))
            .and_then(|()| File::create(&staged))
            .map_err(Error::writing(&self.path.join(name)))
    }

    /// Moves the staged files in, and removes those of an earlier run that this one did not write.
    pub fn commit(self) -> Result<(), Error> {
        let mut written = Manifest::new();
        for name in &self.names {
            let staged = self.staged.path().join(name);
            let digest =
                File::open(&staged).and_then(|file| file.sync_all()).and_then(|()| digest(&staged));
            let digest = digest.map_err(Error::writing(&self.path.join(name)))?;
            self.may_replace(name, Some(&digest))?;
            written.insert((digest, name.clone()));
        }
        // Until every file has moved, the manifest vouches for the old ones and the new.
        self.list(self.ours.union(&written))?;
        for name in &self.names {
            let path = self.path.join(name);
            fs::create_dir_all(parent(&path))
                .and_then(|()| fs::rename(self.staged.path().join(name), &path))
                .map_err(Error::writing(&path))?;
        }
        for (known, name) in self.ours.iter().filter(|(_, name)| !self.names.contains(name)) {
            let path = self.path.join(name);
            let inside =
                Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
            if inside && digest(&path).is_ok_and(|found| found == *known) {
                fs::remove_file(&path).map_err(Error::writing(&path))?;
            }
        }
        self.list(written.iter())
    }

    fn may_replace(&self, name: &str, new_digest: Option<&str>) -> Result<(), Error> {
        let path = self.path.join(name);
        match digest(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Ok(found)
                if new_digest == Some(&found)
                    || self.ours.contains(&(found.clone(), name.into())) =>
            {
                Ok(())
            }
            Ok(_) => Err(Error::Foreign { path }),
            Err(cause) => Err(Error::Write { path, cause }),
        }
    }

    fn list<'a>(&self, entries: impl Iterator<Item = &'a (String, String)>) -> Result<(), Error> {
        let path = self.path.join(MANIFEST);
        let lines: String = entries.map(|(digest, name)| format!("{digest} {name}\n")).collect();
        replace(&path, |out| {
            write!(out, "{MANIFEST_HEADER}\n{lines}").map_err(Error::writing(&path))
        })
    }
}

fn digest(path: &Path) -> io::Result<String> {
    checksum(path).map(|sum| format!("{sum:032x}"))
}

/// The 128-bit XXH3 of a file's bytes.
pub fn checksum(path: &Path) -> io::Result<u128> {
    let mut hasher = Xxh3::new();
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    while let chunk @ [_, ..] = file.fill_buf()? {
        let length = chunk.len();
        hasher.update(chunk);
        file.consume(length);
    }
    Ok(hasher.digest128())
}
