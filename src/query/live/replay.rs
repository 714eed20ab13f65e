//! The installed P4 tools, and the replay of a capture with them.

use std::sync::Once;

use anyhow::Context;
use bmv2_runtime::{Compiler, Helper, Network, SimpleSwitch};
use flowgauge_driver::{Replay, Replayed};
use flowgauge_packets::Reader;
use flowgauge_pipeline::{Program, Snapshot};

use crate::console;

/// p4c and `simple_switch`. Several threads may replay at once, each on a switch of its own.
pub struct Bmv2 {
    pub compiler: Compiler,
    pub switch: SimpleSwitch,
}

impl Bmv2 {
    /// The error says how to install what is missing.
    pub fn find() -> anyhow::Result<Self> {
        Ok(Self { compiler: Compiler::find(helper()?)?, switch: SimpleSwitch::find(helper()?)? })
    }

    /// Compiles `p4`, the text of `program`, and replays `capture` through it. `closed` gets the
    /// number and the registers of each window that had a packet.
    pub fn replay(
        &self,
        p4: &str,
        program: &Program,
        capture: &mut Reader,
        closed: impl FnMut(u64, Snapshot) -> anyhow::Result<()>,
    ) -> anyhow::Result<Replayed> {
        let replay = Replay::start(&self.switch, &self.compiler.compile(p4)?, program)?;
        if replay.network() == Network::Shared {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                console::warn(
                    "this system lets us make no network namespace, so while the replay runs, \
                     simple_switch's Thrift port is open on every address, without authentication. \
                     To close it, allow unprivileged user namespaces or run as root",
                );
            });
        }
        replay.run(capture, closed)
    }
}

/// This program's hidden `query switch-helper` command.
pub fn helper() -> anyhow::Result<Helper> {
    let program = std::env::current_exe().context("cannot find this program's own file")?;
    Ok(Helper::new(program, &["query", "switch-helper", "--"]))
}
