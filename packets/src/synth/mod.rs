//! Seeded captures that look like a backbone link, with events that can be switched on.
//!
//! Connections arrive at random between hosts of Zipf popularity. Each is a small state machine
//! that waits in a calendar for its next packet, so a trace of any length streams in little memory.

mod background;
mod connection;
mod event;
mod frame;

use std::io::{self, Read};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_pcg::Pcg64Mcg;

use self::background::Background;
use self::connection::Connection;
pub use self::event::{Event, EventKind};
pub use self::frame::FILE_HEADER;
use self::frame::Frame;
use crate::Reader;

type Random = Pcg64Mcg;

const MICROS: f64 = 1e6;
const SLOT_MICROS: u64 = 1 << 10;
const SLOTS: usize = 1 << 12;
/// No connection waits longer than the calendar reaches.
const MAX_GAP_MICROS: u32 = 4_000_000;
/// Traffic runs this long before the capture starts, so that the first window is like the rest.
const WARM_UP_MICROS: u64 = 4_000_000;

/// What to generate. Equal values give equal bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// Decides the hosts' addresses as well as their traffic.
    pub seed: u64,
    pub duration: Duration,
    /// New connections a second.
    pub rate: f64,
    /// The number of clients, and of servers.
    pub hosts: u32,
    /// The Zipf exponents of their popularity.
    pub client_skew: f64,
    pub server_skew: f64,
    /// The share of connections that use IPv6.
    pub ipv6_share: f64,
    /// Leaves out the background's replies, as asymmetric routing does.
    pub one_way: bool,
    pub events: Vec<Event>,
}

impl Default for Trace {
    /// A small link on which nothing stands out.
    fn default() -> Trace {
        Trace {
            seed: 1,
            duration: Duration::from_secs(10),
            rate: 200.0,
            hosts: 20_000,
            client_skew: 0.85,
            server_skew: 0.9,
            ipv6_share: 0.0,
            one_way: false,
            events: Vec::new(),
        }
    }
}

impl Trace {
    /// 17 million packets in 50 half-second windows of 150,000 flows.
    pub fn backbone() -> Trace {
        Trace {
            duration: Duration::from_secs(25),
            rate: 180_000.0,
            hosts: 500_000,
            one_way: true,
            ..Trace::default()
        }
    }

    /// The bytes of a pcap file that holds each packet's headers.
    pub fn pcap(&self) -> Generator {
        let mut seeds = Random::seed_from_u64(self.seed);
        let end = WARM_UP_MICROS.saturating_add(self.duration.as_micros() as u64);
        let background = Source::Background(Background::new(self, seeds.random()));
        let sources = [background].into_iter().chain(self.events.iter().map(|&e| Source::Event(e)));
        Generator {
            streams: sources.map(|source| Stream::new(source, seeds.random())).collect(),
            now: 0,
            end,
            frames: Vec::new(),
            bytes: FILE_HEADER.to_vec(),
            bytes_read: 0,
            packets: 0,
        }
    }

    pub fn reader(&self) -> Reader {
        Reader::from_read("the generated trace", self.pcap()).expect("it begins as a pcap does")
    }
}

enum Source {
    Background(Background),
    Event(Event),
}

/// One source's connections. Each source has its own random numbers, so that switching an event on
/// leaves the other packets as they were.
struct Stream {
    source: Source,
    random: Random,
    /// In microseconds, as all times here are.
    next_arrival: f64,
    opened: u64,
    calendar: Vec<Vec<Connection>>,
}

impl Stream {
    fn new(source: Source, seed: u64) -> Stream {
        let next_arrival = match &source {
            Source::Background(background) if background.rate > 0.0 => 0.0,
            Source::Background(_) => f64::INFINITY,
            Source::Event(event) => event.first_arrival(),
        };
        let random = Random::seed_from_u64(seed);
        Stream { source, random, next_arrival, opened: 0, calendar: vec![Vec::new(); SLOTS] }
    }

    /// Opens the connection that is due, and works out when the next one is.
    fn arrive(&mut self) -> Connection {
        let now = self.next_arrival as u64;
        let (connection, gap) = match &self.source {
            Source::Background(background) => {
                let gap = self.random.sample::<f64, _>(Exp1) * MICROS / background.rate;
                (background.open(now, &mut self.random), gap)
            }
            Source::Event(event) => event.open(now, self.opened, &mut self.random),
        };
        self.opened += 1;
        self.next_arrival += gap;
        connection
    }

    /// Sends every packet of the slot that begins at `start`.
    fn run_slot(&mut self, start: u64, frames: &mut Vec<Frame>) {
        let end = start + SLOT_MICROS;
        let slot = |time: u64| (time / SLOT_MICROS) as usize % SLOTS;
        let mut due = std::mem::take(&mut self.calendar[slot(start)]);
        while self.next_arrival < end as f64 {
            due.push(self.arrive());
        }
        for mut connection in due {
            while connection.is_open() && connection.due < end {
                connection.step(&mut self.random, frames);
            }
            if connection.is_open() {
                self.calendar[slot(connection.due)].push(connection);
            }
        }
    }
}

/// A capture that is generated as it is read.
pub struct Generator {
    streams: Vec<Stream>,
    now: u64,
    end: u64,
    frames: Vec<Frame>,
    bytes: Vec<u8>,
    bytes_read: usize,
    packets: u64,
}

impl Generator {
    /// The packets generated so far.
    pub fn packets(&self) -> u64 {
        self.packets
    }

    /// How much of the trace's duration has been generated.
    pub fn elapsed(&self) -> Duration {
        Duration::from_micros(self.now.min(self.end).saturating_sub(WARM_UP_MICROS))
    }

    fn run_slot(&mut self) {
        for stream in &mut self.streams {
            stream.run_slot(self.now, &mut self.frames);
        }
        self.now += SLOT_MICROS;
        self.frames.retain(|frame| (WARM_UP_MICROS..self.end).contains(&frame.time));
        let mut order: Vec<_> =
            self.frames.iter().enumerate().map(|(index, frame)| (frame.time, index)).collect();
        order.sort_unstable();
        for (time, index) in order {
            self.frames[index].write(time - WARM_UP_MICROS, &mut self.bytes);
        }
        self.packets += self.frames.len() as u64;
        self.frames.clear();
    }
}

impl Read for Generator {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.bytes_read == self.bytes.len() && self.now < self.end {
            self.bytes.clear();
            self.bytes_read = 0;
            self.run_slot();
        }
        let count = (&self.bytes[self.bytes_read..]).read(buffer)?;
        self.bytes_read += count;
        Ok(count)
    }
}
