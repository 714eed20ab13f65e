//! One packet of a capture, and the values of its fields.

use std::time::Duration;

use crate::{Field, Headers, Kind};

/// A packet as it was captured, with the places of its headers.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    /// The captured bytes, from the link-layer header on.
    pub data: &'a [u8],
    /// The length on the wire.
    pub original_len: u32,
    /// The capture's interface.
    pub in_port: u16,
    /// `frame.time`: 48 bits of microseconds since the capture's first packet.
    pub time: u64,
    /// The latest time so far, since the first packet. It never goes back, so a packet that is
    /// late or has no time stays in the current window.
    pub clock: Duration,
    pub headers: Headers,
}

impl Packet<'_> {
    /// The field's value, or `None` if the packet lacks it.
    #[inline(always)]
    pub fn get(&self, field: Field) -> Option<u128> {
        let has_part = self.headers.parts.contains(field.part());
        if field.kind() == Kind::Protocol {
            return Some(has_part.into());
        }
        has_part.then(|| self.value(field))
    }

    /// The number of the packet's window, for windows of this length.
    pub fn window(&self, length: Duration) -> u64 {
        (self.clock.as_nanos() / length.as_nanos().max(1)) as u64
    }

    #[inline(always)]
    fn number<const BYTES: usize>(&self, header: u16, offset: usize) -> u128 {
        let start = usize::from(header) + offset;
        let mut wide = [0; 16];
        wide[16 - BYTES..].copy_from_slice(&self.data[start..start + BYTES]);
        u128::from_be_bytes(wide)
    }

    /// Reads a field whose part the packet has.
    #[inline(always)]
    fn value(&self, field: Field) -> u128 {
        use Field::*;
        let Headers { vlan, mpls, network, transport, tcp_len, .. } = self.headers;
        let tcp_flag = |bit: u32| self.number::<1>(transport, 13) >> bit & 1;
        match field {
            Eth | Vlan | Mpls | Ip | Ipv6 | Tcp | Udp | Icmp | Icmpv6 => 1,
            FrameLen => self.original_len.into(),
            FrameTime => self.time.into(),
            InPort => self.in_port.into(),
            EthDst => self.number::<6>(0, 0),
            EthSrc => self.number::<6>(0, 6),
            EthType => self.number::<2>(0, 12),
            VlanPriority => self.number::<1>(vlan, 0) >> 5,
            VlanId => self.number::<2>(vlan, 0) & 0xfff,
            MplsLabel => self.number::<4>(mpls, 0) >> 12,
            MplsExp => self.number::<1>(mpls, 2) >> 1 & 7,
            MplsTtl => self.number::<1>(mpls, 3),
            IpHdrLen => (self.number::<1>(network, 0) & 0xf) * 4,
            IpDscp => self.number::<1>(network, 1) >> 2,
            IpEcn => self.number::<1>(network, 1) & 3,
            IpLen => self.headers.ip_len.into(),
            IpId => self.number::<2>(network, 4),
            IpDf => self.number::<1>(network, 6) >> 6 & 1,
            IpMf => self.number::<1>(network, 6) >> 5 & 1,
            IpFragOffset => self.number::<2>(network, 6) & 0x1fff,
            IpTtl => self.number::<1>(network, 8),
            IpProto => self.number::<1>(network, 9),
            IpSrc => self.number::<4>(network, 12),
            IpDst => self.number::<4>(self.headers.ip_dst, 0),
            Ipv6Tclass => self.number::<2>(network, 0) >> 4 & 0xff,
            Ipv6Flow => self.number::<4>(network, 0) & 0xf_ffff,
            Ipv6Plen => self.number::<2>(network, 4),
            Ipv6Nxt => self.number::<1>(network, 6),
            Ipv6Hlim => self.number::<1>(network, 7),
            Ipv6Src => self.number::<16>(network, 8),
            Ipv6Dst => self.number::<16>(network, 24),
            TcpSrcPort | UdpSrcPort => self.number::<2>(transport, 0),
            TcpDstPort | UdpDstPort => self.number::<2>(transport, 2),
            TcpSeq => self.number::<4>(transport, 4),
            TcpAck => self.number::<4>(transport, 8),
            TcpHdrLen => (self.number::<1>(transport, 12) >> 4) * 4,
            TcpFlags => self.number::<2>(transport, 12) & 0xfff,
            TcpFlagCwr => tcp_flag(7),
            TcpFlagEce => tcp_flag(6),
            TcpFlagUrg => tcp_flag(5),
            TcpFlagAck => tcp_flag(4),
            TcpFlagPush => tcp_flag(3),
            TcpFlagReset => tcp_flag(2),
            TcpFlagSyn => tcp_flag(1),
            TcpFlagFin => tcp_flag(0),
            TcpWindow => self.number::<2>(transport, 14),
            TcpLen => tcp_len.into(),
            UdpLength => self.number::<2>(transport, 4),
            IcmpType | Icmpv6Type => self.number::<1>(transport, 0),
            IcmpCode | Icmpv6Code => self.number::<1>(transport, 1),
        }
    }
}
