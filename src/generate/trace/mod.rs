//! `flowgauge gen trace`: a seeded capture, with events that can be switched on.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use flowgauge_packets::synth::{Event, EventKind, FILE_HEADER, Trace};
use flowgauge_units::{Decimal, Period, Share, parse_number};
use itertools::Itertools;

use crate::{Status, console};

/// Open connections take about 100 bytes each, so this bounds memory.
const MAX_RATE: f64 = 10_000_000.0;
const MAX_DURATION_DAYS: u64 = 7;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a backbone-like capture, with attacks if asked
    #[command(after_help = after_help())]
    Trace(Options),
}

#[derive(clap::Args)]
pub struct Options {
    /// The pcap file to write, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// The size and shape of the traffic, which the other flags adjust
    #[arg(long, value_enum, default_value = "small")]
    preset: Preset,
    /// Decides the hosts and their traffic
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The length of the capture, such as 30s
    #[arg(long)]
    duration: Option<Period>,
    /// New connections a second
    #[arg(long, value_parser = parse_rate)]
    rate: Option<f64>,
    /// The number of clients, and of servers
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    hosts: Option<u32>,
    /// The Zipf exponent of both sides' popularity [default: 0.85 and 0.9]
    #[arg(long, value_parser = parse_skew)]
    skew: Option<f64>,
    /// The share of connections that use IPv6, such as 30%
    #[arg(long, value_name = "SHARE")]
    ipv6: Option<Share>,
    /// Whether the servers' packets cross the link too
    #[arg(long, value_name = "BOOL")]
    replies: Option<bool>,
    /// An event to add: NAME[,rate=N][,from=TIME][,to=TIME][,ipv6]; `all` is one of each
    #[arg(long = "event", visible_alias = "attack", value_name = "EVENT", value_parser = parse_events)]
    events: Vec<Events>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Preset {
    /// 10 s of 200 connections a second, in both directions
    Small,
    /// 25 s and 17 million packets, with 150,000 flows in each half second, in one direction
    Backbone,
}

/// What one `--event` asks for.
#[derive(Clone)]
struct Events(Vec<Event>);

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        let Self::Trace(options) = self;
        let trace = options.trace()?;
        let packets = if options.out == Path::new("-") {
            console::stream(|out| write(&trace, out))?
        } else {
            flowgauge_files::refuse_foreign(&options.out, |head| head.starts_with(&FILE_HEADER))?;
            flowgauge_files::replace(&options.out, |out| {
                write(&trace, out)
                    .with_context(|| format!("cannot write {}", options.out.display()))
            })?
        };
        console::note(format_args!("wrote {packets} packets to {}", options.out.display()));
        for event in &trace.events {
            let (name, culprit, victim) = (event.kind.name(), event.culprit(), event.victim());
            console::note(format_args!("  {name}: culprit {culprit}, victim {victim}"));
        }
        Ok(Status::Holds)
    }
}

impl Options {
    fn trace(&self) -> anyhow::Result<Trace> {
        let preset = match self.preset {
            Preset::Small => Trace::default(),
            Preset::Backbone => Trace::backbone(),
        };
        let trace = Trace {
            seed: self.seed,
            duration: self.duration.map_or(preset.duration, |period| period.0),
            rate: self.rate.unwrap_or(preset.rate),
            hosts: self.hosts.unwrap_or(preset.hosts),
            client_skew: self.skew.unwrap_or(preset.client_skew),
            server_skew: self.skew.unwrap_or(preset.server_skew),
            ipv6_share: self.ipv6.map_or(preset.ipv6_share, |share| share.0),
            one_way: self.replies.map_or(preset.one_way, |replies| !replies),
            events: self.events.iter().flat_map(|events| events.0.clone()).collect(),
        };
        ensure!(trace.ipv6_share <= 1.0, "--ipv6 cannot be above 100%");
        ensure!(
            trace.duration.as_secs() <= MAX_DURATION_DAYS * 86_400,
            "--duration is past the limit of {MAX_DURATION_DAYS} days"
        );
        for event in trace.events.iter().filter(|event| event.from >= trace.duration) {
            console::warn(format_args!("{} starts after the capture ends", event.kind.name()));
        }
        Ok(trace)
    }
}

/// Writes the capture and gives its number of packets.
fn write(trace: &Trace, out: &mut (impl Write + ?Sized)) -> anyhow::Result<u64> {
    let progress = console::progress("milliseconds", trace.duration.as_millis() as u64);
    let mut generator = trace.pcap();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match generator.read(&mut buffer)? {
            0 => return Ok(generator.packets()),
            count => out.write_all(&buffer[..count])?,
        }
        progress.set_position(generator.elapsed().as_millis() as u64);
    }
}

fn parse_rate(text: &str) -> anyhow::Result<f64> {
    let rate = parse_number(text, Decimal::default())?;
    ensure!((0.0..=MAX_RATE).contains(&rate), "a rate is from 0 to {MAX_RATE} a second");
    Ok(rate)
}

fn parse_skew(text: &str) -> anyhow::Result<f64> {
    let skew = parse_number(text, Decimal::default())?;
    ensure!((0.0..=4.0).contains(&skew), "a Zipf exponent is from 0 to 4");
    Ok(skew)
}

fn parse_events(text: &str) -> anyhow::Result<Events> {
    let text = text.to_lowercase();
    let mut words = text.split(',').map(str::trim);
    let name = words.next().unwrap_or_default().replace('_', "-");
    let kinds = EventKind::ALL.iter().filter(|kind| name == "all" || kind.name() == name);
    let mut events: Vec<Event> = kinds.map(|&kind| kind.into()).collect();
    if events.is_empty() {
        let names = EventKind::ALL.iter().map(|kind| kind.name()).join(", ");
        bail!("`{name}` is not an event; the events are {names}");
    }
    for setting in words {
        events.iter_mut().try_for_each(|event| apply(setting, event))?;
    }
    Ok(Events(events))
}

fn apply(setting: &str, event: &mut Event) -> anyhow::Result<()> {
    match setting.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
        Some(("rate", value)) => event.rate = parse_rate(value)?,
        Some(("from", value)) => event.from = value.parse::<Period>()?.0,
        Some(("to", value)) => event.to = Some(value.parse::<Period>()?.0),
        None if setting == "ipv6" => event.ipv6 = true,
        _ => bail!("`{setting}` is not one of rate=N, from=TIME, to=TIME and ipv6"),
    }
    Ok(())
}

fn after_help() -> String {
    let describe = |kind: &EventKind| {
        format!("  {:<17}{:>6}  {}", kind.name(), kind.default_rate(), kind.doc())
    };
    format!(
        "Events, with how often a second each happens:\n{}\n\nExamples:\n  \
         flowgauge gen trace --out attack.pcap --event ddos --event port-scan,from=2s,to=6s\n  \
         flowgauge gen trace --out backbone.pcap --preset backbone --seed 2",
        EventKind::ALL.iter().map(describe).join("\n")
    )
}
