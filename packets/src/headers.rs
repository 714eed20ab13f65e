//! Finds a packet's outermost headers, however early the capture cut it.

use crate::Parts;

/// What a packet's bytes begin with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    Ethernet,
    LinuxCooked,
    LinuxCooked2,
    Loopback,
    RawIp,
    /// PPP or Cisco HDLC, as on packet-over-SONET links.
    Serial,
}

impl Link {
    /// From a capture's LINKTYPE number.
    pub fn from_number(number: u16) -> Option<Link> {
        Some(match number {
            1 => Link::Ethernet,
            113 => Link::LinuxCooked,
            276 => Link::LinuxCooked2,
            0 | 108 => Link::Loopback,
            12 | 14 | 101 | 228 | 229 => Link::RawIp,
            9 | 50 | 104 => Link::Serial,
            _ => return None,
        })
    }
}

/// Where a packet's headers begin. An offset means something only if `parts` has that header.
/// An Ethernet header is at 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Headers {
    pub parts: Parts,
    /// The outer tag's priority and VLAN.
    pub vlan: u16,
    /// The top label.
    pub mpls: u16,
    /// IPv4 or IPv6.
    pub network: u16,
    /// TCP, UDP or ICMP, after any IP options or extension headers.
    pub transport: u16,
    /// `ip.dst`, which is the end of the route in a packet with a source route still to follow.
    pub ip_dst: u16,
    /// `ip.len`. Where segmentation offload left 0 in the header, it comes from the frame's length.
    pub ip_len: u16,
    /// `tcp.len`, if `parts` has [`Parts::TCP_LEN`].
    pub tcp_len: u16,
}

const IPV4: u16 = 0x0800;
const IPV6: u16 = 0x86dd;
const MPLS: u16 = 0x8847;
/// Anything lower in an EtherType's place is an 802.3 length.
const FIRST_ETHER_TYPE: u16 = 1501;

/// What the link layer carries.
enum Carried {
    /// An IP header, at this offset.
    Ip(usize),
    Other,
}

/// A walk over one packet, inlined whole so that its findings stay in registers.
/// Each step gives `None` if the bytes end or make no sense.
struct Walk<'a> {
    data: &'a [u8],
    original_len: usize,
    found: Headers,
}

impl Headers {
    /// The headers, and whether the walk reached IP or a protocol that has no fields here.
    #[inline(always)]
    pub(crate) fn find(link: Link, data: &[u8], original_len: u32) -> (Headers, bool) {
        // Offsets have 16 bits, and no header lies deeper.
        let data = &data[..data.len().min(usize::from(u16::MAX))];
        let mut walk =
            Walk { data, original_len: original_len as usize, found: Headers::default() };
        let parsed = match walk.link(link) {
            Some(Carried::Ip(at)) => walk.ip(at).is_some(),
            Some(Carried::Other) => true,
            None => false,
        };
        (walk.found, parsed)
    }
}

impl Walk<'_> {
    #[inline(always)]
    fn bytes<const COUNT: usize>(&self, at: usize) -> Option<[u8; COUNT]> {
        self.data.get(at..)?.first_chunk().copied()
    }

    #[inline(always)]
    fn word(&self, at: usize) -> Option<u16> {
        self.bytes(at).map(u16::from_be_bytes)
    }

    #[inline(always)]
    fn link(&mut self, link: Link) -> Option<Carried> {
        match link {
            Link::Ethernet => {
                let ether_type = self.word(12)?;
                self.found.parts |= Parts::ETH;
                if ether_type >= FIRST_ETHER_TYPE {
                    self.found.parts |= Parts::ETH_TYPE;
                }
                self.tagged(ether_type, 14)
            }
            Link::LinuxCooked => self.cooked(self.word(14)?, 16),
            Link::LinuxCooked2 => self.cooked(self.word(0)?, 20),
            Link::Loopback => {
                // The address family is in the byte order of the capturing host, and below 256.
                let family: [u8; 4] = self.bytes(0)?;
                match family {
                    [low, 0, 0, high] if matches!(low | high, 2 | 10 | 24 | 28 | 30) => {
                        Some(Carried::Ip(4))
                    }
                    // Some systems put an EtherType there instead.
                    _ => self.cooked(self.word(2)?, 4),
                }
            }
            Link::RawIp => Some(Carried::Ip(0)),
            Link::Serial => self.serial(),
        }
    }

    #[inline(always)]
    fn cooked(&mut self, protocol: u16, at: usize) -> Option<Carried> {
        if protocol < FIRST_ETHER_TYPE { Some(Carried::Other) } else { self.tagged(protocol, at) }
    }

    #[inline(always)]
    fn serial(&mut self) -> Option<Carried> {
        let at = match self.bytes(0)? {
            [0x0f | 0x8f, _] => return self.cooked(self.word(2)?, 4),
            [0xff, 0x03] => 2,
            _ => 0,
        };
        self.ppp(at)
    }

    #[inline(always)]
    fn ppp(&mut self, at: usize) -> Option<Carried> {
        match self.word(at)? {
            0x0021 | 0x0057 => Some(Carried::Ip(at + 2)),
            0x0281 => self.labels(at + 2),
            _ => Some(Carried::Other),
        }
    }

    /// Follows an EtherType through any VLAN tags.
    #[inline(always)]
    fn tagged(&mut self, mut ether_type: u16, mut at: usize) -> Option<Carried> {
        loop {
            match ether_type {
                IPV4 | IPV6 => return Some(Carried::Ip(at)),
                MPLS | 0x8848 => return self.labels(at),
                // A PPPoE session.
                0x8864 => return self.ppp(at + 6),
                0x8100 | 0x88a8 | 0x9100 => {
                    self.word(at)?;
                    if !self.found.parts.contains(Parts::VLAN) {
                        self.found.parts |= Parts::VLAN;
                        self.found.vlan = at as u16;
                    }
                    ether_type = self.word(at + 2)?;
                    at += 4;
                }
                // An 802.3 frame can carry an EtherType in a SNAP header.
                ..FIRST_ETHER_TYPE if self.bytes(at) == Some([0xaa, 0xaa, 3, 0, 0, 0]) => {
                    ether_type = self.word(at + 6)?;
                    at += 8;
                }
                _ => return Some(Carried::Other),
            }
        }
    }

    #[inline(always)]
    fn labels(&mut self, mut at: usize) -> Option<Carried> {
        let mut label: [u8; 4] = self.bytes(at)?;
        self.found.parts |= Parts::MPLS;
        self.found.mpls = at as u16;
        while label[2] & 1 == 0 {
            at += 4;
            label = self.bytes(at)?;
        }
        // MPLS does not name its payload. Routers and Wireshark go by the first four bits.
        match self.data.get(at + 4)? >> 4 {
            4 | 6 => Some(Carried::Ip(at + 4)),
            _ => Some(Carried::Other),
        }
    }

    #[inline(always)]
    fn ip(&mut self, at: usize) -> Option<()> {
        self.found.network = at as u16;
        match self.data.get(at)? >> 4 {
            4 => self.ipv4(at),
            6 => self.ipv6(at),
            _ => None,
        }
    }

    #[inline(always)]
    fn ipv4(&mut self, at: usize) -> Option<()> {
        let header: [u8; 20] = self.bytes(at)?;
        let header_len = usize::from(header[0] & 0xf) * 4;
        let total_len = match u16::from_be_bytes([header[2], header[3]]) {
            0 => self.original_len.saturating_sub(at).min(u16::MAX.into()),
            stated => stated.into(),
        };
        if header_len < 20 || total_len < header_len {
            return None;
        }
        self.found.parts |= Parts::IP;
        self.found.ip_len = total_len as u16;
        self.found.ip_dst = (at + 16) as u16;
        if header_len > 20
            && let Some(last_hop) = end_of_source_route(self.data, at + 20, at + header_len)
        {
            self.found.ip_dst = last_hop as u16;
        }
        let fragment = u16::from_be_bytes([header[6], header[7]]);
        if fragment & 0x1fff == 0 {
            self.transport(header[9], at + header_len, at + total_len, fragment & 0x2000 != 0);
        }
        Some(())
    }

    #[inline(always)]
    fn ipv6(&mut self, at: usize) -> Option<()> {
        let header: [u8; 40] = self.bytes(at)?;
        self.found.parts |= Parts::IPV6;
        let end = match u16::from_be_bytes([header[4], header[5]]) {
            0 => self.original_len,
            payload_len => at + 40 + usize::from(payload_len),
        };
        let (mut next, mut at, mut fragmented) = (header[6], at + 40, false);
        while let Some([after, size, offset_high, offset_low]) = self.bytes(at) {
            at += match next {
                // Hop-by-hop options, routing and destination options.
                0 | 43 | 60 => (usize::from(size) + 1) * 8,
                44 if offset_high != 0 || offset_low >> 3 != 0 => return Some(()),
                44 => {
                    fragmented = offset_low & 1 != 0;
                    8
                }
                // Authentication.
                51 => (usize::from(size) + 2) * 4,
                _ => break,
            };
            next = after;
        }
        self.transport(next, at, end, fragmented);
        Some(())
    }

    /// Notes how much there is of the header at `at`, in an IP packet that ends at `end`.
    #[inline(always)]
    fn transport(&mut self, protocol: u8, at: usize, end: usize, fragmented: bool) {
        let captured = end.min(self.data.len()).saturating_sub(at);
        self.found.transport = at as u16;
        self.found.parts |= match (protocol, captured) {
            (6, 16..) => {
                let header_len = usize::from(self.data[at + 12] >> 4) * 4;
                let on_wire = end.min(self.original_len.max(self.data.len())) - at;
                if fragmented || header_len < 20 || header_len > on_wire {
                    Parts::TCP_PORTS | Parts::TCP
                } else {
                    self.found.tcp_len = (end - at - header_len).min(u16::MAX.into()) as u16;
                    Parts::TCP_PORTS | Parts::TCP | Parts::TCP_LEN
                }
            }
            (6, 4..) => Parts::TCP_PORTS,
            (17, 6..) => Parts::UDP_PORTS | Parts::UDP,
            (17, 4..) => Parts::UDP_PORTS,
            (1, 2..) => Parts::ICMP,
            (58, 2..) => Parts::ICMPV6,
            _ => Parts::NONE,
        };
    }
}

/// Where the options from `at` to `end` name the final destination, if they do.
#[cold]
fn end_of_source_route(data: &[u8], mut at: usize, end: usize) -> Option<usize> {
    loop {
        at += match *data.get(at..end)? {
            [1, ..] => 1,
            // A loose or strict route.
            [131 | 137, length @ 7..=255, next_hop, ..] => {
                let route_end = at + usize::from(length);
                let is_pending = (4..=length).contains(&next_hop) && next_hop % 4 == 0;
                return (is_pending && route_end <= end).then_some(route_end - 4);
            }
            [2..=255, length @ 2..=255, ..] => usize::from(length),
            _ => return None,
        };
    }
}
