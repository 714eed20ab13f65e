//! Spares a check the parsing of route tables that have been read before.

use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use flowgauge_model::Injected;
use xxhash_rust::xxh3::Xxh3Default;

/// External routes, by a digest of everything that they were read from.
pub trait RouteCache: Debug + Send + Sync {
    fn find(&self, digest: u64) -> Option<Arc<Injected>>;
    fn remember(&self, digest: u64, routes: &Arc<Injected>);
}

/// `None` if a file cannot be read, or not twice; the parser then has its say.
pub(crate) fn digest(context: &impl Hash, files: &[PathBuf]) -> Option<u64> {
    let mut hasher = Xxh3Default::new();
    context.hash(&mut hasher);
    for path in files {
        path.is_file().then(|| flowgauge_files::checksum(path).ok())??.hash(&mut hasher);
    }
    Some(hasher.finish())
}
