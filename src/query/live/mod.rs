//! The commands that work with a running BMv2.

mod collect;
mod deploy;
mod metrics;
pub mod replay;

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::sync::mpsc::{self, Receiver};

use anyhow::Context;

use crate::Status;

/// BMv2's own default.
const DEFAULT_THRIFT_PORT: u16 = 9090;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start BMv2 with compiled queries on given interfaces, or configure a running one
    Deploy(deploy::Deploy),
    /// Print a running switch's rows as each window closes
    Collect(collect::Collect),
    /// Start a P4 tool on behalf of another flowgauge process
    #[command(hide = true)]
    SwitchHelper { arguments: Vec<OsString> },
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Deploy(deploy) => deploy.run()?,
            Self::Collect(collect) => collect.run()?,
            Self::SwitchHelper { arguments } => replay::helper()?.serve(&arguments)?,
        }
        Ok(Status::Holds)
    }
}

/// A bare port is on loopback, and a bare host has BMv2's default port.
fn switch_address(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(match text.parse::<u16>() {
        Ok(port) => format!("{}:{port}", Ipv4Addr::LOCALHOST),
        Err(_) if text.contains(':') => text.to_owned(),
        Err(_) => format!("{text}:{DEFAULT_THRIFT_PORT}"),
    })
}

/// Gets a message at Ctrl-C or SIGTERM. A second one ends the process at once.
fn interruptions() -> anyhow::Result<Receiver<()>> {
    const INTERRUPTED: i32 = 130;
    let (sender, receiver) = mpsc::channel();
    let mut is_repeat = false;
    let handler = move || {
        if std::mem::replace(&mut is_repeat, true) || sender.send(()).is_err() {
            std::process::exit(INTERRUPTED);
        }
    };
    ctrlc::set_handler(handler).context("cannot watch for Ctrl-C")?;
    Ok(receiver)
}
