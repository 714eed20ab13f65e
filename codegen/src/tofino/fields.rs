//! Where each field of the catalogue is among the headers of the program's skeleton.

use super::rows::Rows;
use super::tables::{Operand, Step};
use super::wires::{Place, Source, Wires};
use flowgauge_packets::{Field, Kind, Parts};
use flowgauge_pipeline::{BinaryOp, mask};

/// The chip's clock counts nanoseconds and nothing can divide it, so its tick is 1,024 ns.
const TICK_BITS: u8 = 10;

const IPV4: &str = "hdr.ipv4";
const IPV6: &str = "hdr.ipv6";
const TCP: &str = "hdr.tcp";

pub(super) enum Location {
    Wired(Wires),
    /// A length that follows from several fields.
    Computed(Rows<Step>),
    /// A bare protocol.
    Presence,
}

fn header(path: &'static str, width: u8) -> Wires {
    Source { place: Place::Header(path), width }.whole().into()
}

fn valid(header: &'static str) -> Wires {
    Source { place: Place::Valid(header), width: 1 }.whole().into()
}

fn joined(parts: &[Wires]) -> Wires {
    parts.iter().flat_map(Wires::pieces).collect()
}

pub(super) fn locate(field: Field) -> Location {
    use Field::*;
    let width = field.bits() as u8;
    let at = |path| header(path, width);
    let flag = |bit| header("hdr.tcp.flags", 12).slice(bit, 1);
    let in_bytes = |words| joined(&[header(words, 4), Wires::constant(0, 2)]).zero_extended(width);
    Location::Wired(match field {
        Eth | Vlan | Mpls | Ip | Ipv6 | Tcp | Udp | Icmp | Icmpv6 => return Location::Presence,
        FrameLen => return Location::Computed(frame_length()),
        TcpLen => return Location::Computed(tcp_length()),
        FrameTime => header("from_parser.global_tstamp", 48)
            .slice(TICK_BITS, width - TICK_BITS)
            .zero_extended(width),
        InPort => at("intrinsic.ingress_port"),
        EthDst => at("hdr.ethernet.dst"),
        EthSrc => at("hdr.ethernet.src"),
        EthType => at("hdr.ether_type.value"),
        VlanPriority => at("hdr.vlan.priority"),
        VlanId => at("hdr.vlan.id"),
        MplsLabel => at("hdr.mpls.label"),
        MplsExp => at("hdr.mpls.exp"),
        MplsTtl => at("hdr.mpls.ttl"),
        IpHdrLen => in_bytes("hdr.ipv4.ihl"),
        IpDscp => at("hdr.ipv4.dscp"),
        IpEcn => at("hdr.ipv4.ecn"),
        IpLen => at("hdr.ipv4.len"),
        IpId => at("hdr.ipv4.id"),
        IpDf => at("hdr.ipv4.df"),
        IpMf => at("hdr.ipv4.mf"),
        IpFragOffset => at("hdr.ipv4.frag_offset"),
        IpTtl => at("hdr.ipv4.ttl"),
        IpProto => at("hdr.ipv4.proto"),
        IpSrc => at("hdr.ipv4.src"),
        IpDst => at("hdr.ipv4.dst"),
        Ipv6Tclass => at("hdr.ipv6.tclass"),
        Ipv6Flow => at("hdr.ipv6.flow"),
        Ipv6Plen => at("hdr.ipv6.plen"),
        Ipv6Nxt => at("hdr.ipv6.nxt"),
        Ipv6Hlim => at("hdr.ipv6.hlim"),
        Ipv6Src => at("hdr.ipv6.src"),
        Ipv6Dst => at("hdr.ipv6.dst"),
        TcpSrcPort => at("hdr.tcp.srcport"),
        TcpDstPort => at("hdr.tcp.dstport"),
        TcpSeq => at("hdr.tcp.seq"),
        TcpAck => at("hdr.tcp.ack"),
        TcpHdrLen => in_bytes("hdr.tcp.offset"),
        TcpFlags => at("hdr.tcp.flags"),
        TcpFlagCwr => flag(7),
        TcpFlagEce => flag(6),
        TcpFlagUrg => flag(5),
        TcpFlagAck => flag(4),
        TcpFlagPush => flag(3),
        TcpFlagReset => flag(2),
        TcpFlagSyn => flag(1),
        TcpFlagFin => flag(0),
        TcpWindow => at("hdr.tcp.window"),
        UdpSrcPort => at("hdr.udp.srcport"),
        UdpDstPort => at("hdr.udp.dstport"),
        UdpLength => at("hdr.udp.length"),
        IcmpType => at("hdr.icmp.kind"),
        IcmpCode => at("hdr.icmp.code"),
        Icmpv6Type => at("hdr.icmpv6.kind"),
        Icmpv6Code => at("hdr.icmpv6.code"),
    })
}

/// 1 for the packets that have `field`.
pub(super) fn presence(field: Field) -> Rows<u64> {
    having(if field.kind() == Kind::Protocol { Parts::NONE } else { field.part() })
}

/// 1 for the packets that have `part`.
pub(super) fn having(part: Parts) -> Rows<u64> {
    let header = match part {
        Parts::ETH_TYPE => "hdr.ether_type",
        Parts::VLAN => "hdr.vlan",
        Parts::MPLS => "hdr.mpls",
        Parts::IP => IPV4,
        Parts::IPV6 => IPV6,
        Parts::TCP_PORTS | Parts::TCP => TCP,
        Parts::TCP_LEN => return Rows::matching(&segment(), [(0b10, 0b11, 1)], 0),
        Parts::UDP_PORTS | Parts::UDP => "hdr.udp",
        Parts::ICMP => "hdr.icmp",
        Parts::ICMPV6 => "hdr.icmpv6",
        _ => return Rows::always(1),
    };
    Rows::of_bit(&valid(header))
}

/// 0b10 for TCP that is not a fragment.
fn segment() -> Wires {
    joined(&[valid(TCP), header("hdr.ipv4.mf", 1)])
}

/// Adds a constant, because Tofino subtracts only a field from a constant.
fn length_plus(path: &'static str, bytes: i64) -> Step {
    let length = Source { place: Place::Header(path), width: 16 }.whole();
    Step::Binary(BinaryOp::Add, Operand::Bits(length), Operand::Const(bytes as u64 & mask(16)))
}

/// The IP length less both headers. It has a row for each pair of their lengths.
fn tcp_length() -> Rows<Step> {
    let key = [segment(), valid(IPV4), header("hdr.ipv4.ihl", 4), header("hdr.tcp.offset", 4)];
    let mut rows = Vec::new();
    for tcp_words in 5..16 {
        let less = |path, ip_words: u64| length_plus(path, -4 * (ip_words + tcp_words) as i64);
        let over_ipv4 = |ihl: u64| (0x500 | ihl << 4 | tcp_words, 0x7FF, less("hdr.ipv4.len", ihl));
        rows.extend((5..16).map(over_ipv4));
        rows.push((0x400 | tcp_words, 0x70F, less("hdr.ipv6.plen", 0)));
    }
    Rows::matching(&joined(&key), rows, Step::number(0))
}

/// Ingress is not told a frame's length, so it is the IP length and the headers before that.
fn frame_length() -> Rows<Step> {
    let tags = ["hdr.vlan", "hdr.vlan_2", "hdr.mpls", "hdr.mpls_2", "hdr.mpls_3"];
    let key: Vec<_> = [IPV4, IPV6].into_iter().chain(tags).map(valid).collect();
    let mut rows = Vec::new();
    for labels in [0b000, 0b100, 0b110, 0b111] {
        for present in [0b00, 0b10, 0b11].map(|vlans: u64| vlans << 3 | labels) {
            let link = 14 + 4 * i64::from(present.count_ones());
            rows.push((0x40 | present, 0x5F, length_plus("hdr.ipv4.len", link)));
            rows.push((0x20 | present, 0x3F, length_plus("hdr.ipv6.plen", link + 40)));
        }
    }
    Rows::matching(&joined(&key), rows, Step::number(60))
}
