//! Network namespaces, which keep a test's daemons off the host's addresses.

use std::ffi::OsStr;
use std::process::{self, Command};
use std::sync::atomic::{AtomicU32, Ordering};

/// A namespace with loopback up. Dropping it deletes it, with the interfaces inside.
pub struct Netns {
    name: String,
}

impl Netns {
    /// Panics unless `need(&[Judge::Netns])` holds.
    pub fn create() -> Self {
        Self::try_new().expect("cannot make a network namespace")
    }

    pub(crate) fn try_new() -> Option<Self> {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("flowgauge-{}-{}", process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        Command::new("ip")
            .args(["netns", "add", &name])
            .output()
            .ok()
            .filter(|run| run.status.success())?;
        let netns = Self { name };
        netns.ip("link set lo up");
        Some(netns)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A command that runs `program` inside, under the child's own process id.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("ip");
        command.args(["netns", "exec", &self.name]).arg(program);
        command
    }

    /// Runs `ip` inside with these space-separated arguments, and panics if it fails.
    pub fn ip(&self, arguments: &str) {
        let run = Command::new("ip")
            .args(["-n", &self.name])
            .args(arguments.split_whitespace())
            .output()
            .unwrap();
        assert!(run.status.success(), "ip {arguments}: {}", String::from_utf8_lossy(&run.stderr));
    }

    /// Joins this namespace to `other` by a veth pair, with both ends up.
    pub fn connect(&self, interface: &str, other: &Self, other_interface: &str) {
        self.ip(&format!(
            "link add name {interface} type veth peer name {other_interface} netns {}",
            other.name
        ));
        self.ip(&format!("link set dev {interface} up"));
        other.ip(&format!("link set dev {other_interface} up"));
    }
}

impl Drop for Netns {
    fn drop(&mut self) {
        let _ = Command::new("ip").args(["netns", "delete", &self.name]).output();
    }
}
