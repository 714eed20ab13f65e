//! Serves the latest rows, and the collector's own health, to Prometheus.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::anyhow;
use flowgauge_exact::Table;
use flowgauge_lang::{Column, Value};
use itertools::Itertools;
use tiny_http::{Header, Response, Server};

/// A bare port is on loopback.
pub fn listen_address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.parse().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    on_loopback
        .or_else(|_| text.parse())
        .map_err(|_| "expected a port, or an IP address and a port")
}

/// The figures, shared with the thread that serves them.
#[derive(Clone, Default)]
pub struct Metrics(Arc<Mutex<Figures>>);

#[derive(Default)]
pub struct Figures {
    pub is_up: bool,
    pub packets: u64,
    pub unmeasured: Duration,
    /// By the kind of warning.
    pub warnings: BTreeMap<&'static str, u64>,
    /// By the name of the query.
    pub answers: BTreeMap<String, Answer>,
}

/// A query's last window.
pub struct Answer {
    pub window: u64,
    pub columns: Vec<Column>,
    pub table: Table,
}

impl Metrics {
    /// Serves until the process ends, and returns the address that it got.
    pub fn serve(&self, address: SocketAddr) -> anyhow::Result<String> {
        let server = Server::http(address)
            .map_err(|cause| anyhow!("cannot serve metrics on {address}: {cause}"))?;
        let bound = server.server_addr().to_string();
        let text = Header::from_bytes("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            .expect("the header is a constant");
        let metrics = self.clone();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let response = match request.url().split('?').next() {
                    Some("/metrics") => Response::from_string(metrics.with(|all| all.to_string())),
                    _ => Response::from_string("See /metrics.\n").with_status_code(404),
                };
                // A scraper that hangs up has only itself to answer to.
                let _ = request.respond(response.with_header(text.clone()));
            }
        });
        Ok(bound)
    }

    pub fn with<T>(&self, visit: impl FnOnce(&mut Figures) -> T) -> T {
        visit(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let alone = |value: f64| [(String::new(), value)];
        let help = "Whether the collector can reach the switch.";
        family(f, "switch_up", help, alone(u8::from(self.is_up).into()))?;
        let help = "Packets that the program has seen since the switch started.";
        family(f, "packets_total", help, alone(self.packets as f64))?;
        let help = "Time that no window covers, because the switch was away.";
        family(f, "gap_seconds_total", help, alone(self.unmeasured.as_secs_f64()))?;
        let warnings =
            self.warnings.iter().map(|(kind, &n)| (format!("kind=\"{kind}\""), n as f64));
        family(f, "warnings_total", "Warnings about windows.", warnings)?;

        let answers =
            || self.answers.iter().map(|(name, last)| (format!("query=\"{name}\""), last));
        let numbers = answers().map(|(query, last)| (query, last.window as f64));
        family(f, "window", "The number of the query's last window.", numbers)?;
        let sizes = answers().map(|(query, last)| (query, last.table.len() as f64));
        family(f, "rows", "Rows in the query's last window.", sizes)?;

        let rows = || {
            answers().flat_map(|(query, last)| {
                last.table.rows().map(move |row| (last.labels(&query, row), last, row))
            })
        };
        let help = "1 for each key in the query's last window.";
        family(f, "row", help, rows().map(|(labels, ..)| (labels, 1.0)))?;
        let values = rows().flat_map(|(labels, last, row)| {
            let cells = last.columns.iter().zip(row).filter(|(column, _)| !is_label(column));
            cells.filter_map(move |(column, value)| {
                Some((format!("{labels},column=\"{}\"", column.name), value.as_f64()?))
            })
        });
        family(f, "value", "A column of a row in the query's last window.", values)
    }
}

impl Answer {
    fn labels(&self, query: &str, row: &[Value]) -> String {
        let mut names: Vec<String> = Vec::new();
        let cells = self.columns.iter().zip(row).filter(|(column, _)| is_label(column));
        let keys = cells.map(|(column, value)| {
            let mut name = column.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            while names.contains(&name) {
                name.push('_');
            }
            names.push(name.clone());
            format!("key_{name}=\"{}\"", value.show(column.ty))
        });
        std::iter::once(query.to_owned()).chain(keys).join(",")
    }
}

fn is_label(column: &Column) -> bool {
    column.is_key || column.ty.is_address()
}

/// Prints the samples of one metric, each with its labels.
fn family(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (String, f64)>,
) -> fmt::Result {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    writeln!(f, "# HELP flowgauge_{name} {help}\n# TYPE flowgauge_{name} {kind}")?;
    samples.into_iter().try_for_each(|(labels, value)| match labels.as_str() {
        "" => writeln!(f, "flowgauge_{name} {value}"),
        _ => writeln!(f, "flowgauge_{name}{{{labels}}} {value}"),
    })
}
