//! The catalogue of fields that a query can read, under Wireshark's names.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Parts;

/// What a field's bits mean, which decides the literals it compares with and how it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A bare protocol: 1 when the packet has that header, else 0. It is never missing.
    Protocol,
    /// One bit of a header.
    Flag,
    Number,
    /// Microseconds.
    Time,
    Mac,
    Ipv4,
    Ipv6,
}

macro_rules! catalogue {
    ($($variant:ident $name:literal $bits:literal $kind:ident $part:ident $doc:literal;)*) => {
        /// A value of a packet's outermost header of its kind. Stored by name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Field {
            $(#[doc = $doc] $variant,)*
        }

        impl Field {
            /// Every field, in the order of the headers.
            pub const ALL: &[Field] = &[$(Field::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Field::$variant => $name,)* }
            }

            /// The width of the value.
            #[inline]
            pub const fn bits(self) -> u32 {
                match self { $(Field::$variant => $bits,)* }
            }

            #[inline]
            pub const fn kind(self) -> Kind {
                match self { $(Field::$variant => Kind::$kind,)* }
            }

            /// The part of a packet that holds the field, or that a bare protocol tests.
            #[inline]
            pub const fn part(self) -> Parts {
                match self { $(Field::$variant => Parts::$part,)* }
            }

            /// One sentence for users.
            pub const fn doc(self) -> &'static str {
                match self { $(Field::$variant => $doc,)* }
            }
        }
    };
}

catalogue! {
    FrameLen "frame.len" 32 Number NONE "Length on the wire in bytes, however much was captured.";
    FrameTime "frame.time" 48 Time NONE "Arrival time, in microseconds since the first packet.";
    InPort "switch.in_port" 9 Number NONE "Ingress port. In a capture, the number of the interface.";
    Eth "eth" 1 Protocol ETH "The packet has an Ethernet header.";
    EthDst "eth.dst" 48 Mac ETH "Destination MAC address.";
    EthSrc "eth.src" 48 Mac ETH "Source MAC address.";
    EthType "eth.type" 16 Number ETH_TYPE "EtherType: 0x8100 for a tagged frame.";
    Vlan "vlan" 1 Protocol VLAN "The packet has a VLAN tag.";
    VlanPriority "vlan.priority" 3 Number VLAN "Priority of the outer tag.";
    VlanId "vlan.id" 12 Number VLAN "VLAN of the outer tag.";
    Mpls "mpls" 1 Protocol MPLS "The packet has an MPLS label.";
    MplsLabel "mpls.label" 20 Number MPLS "Top label.";
    MplsExp "mpls.exp" 3 Number MPLS "Traffic class of the top label.";
    MplsTtl "mpls.ttl" 8 Number MPLS "Time to live of the top label.";
    Ip "ip" 1 Protocol IP "The packet is IPv4.";
    IpHdrLen "ip.hdr_len" 8 Number IP "Length of the header in bytes, with its options.";
    IpDscp "ip.dsfield.dscp" 6 Number IP "Differentiated services code point.";
    IpEcn "ip.dsfield.ecn" 2 Number IP "Explicit congestion notification.";
    IpLen "ip.len" 16 Number IP "Total length in bytes, with the header.";
    IpId "ip.id" 16 Number IP "Identification.";
    IpDf "ip.flags.df" 1 Flag IP "Don't fragment.";
    IpMf "ip.flags.mf" 1 Flag IP "More fragments.";
    IpFragOffset "ip.frag_offset" 13 Number IP "Fragment offset, in units of 8 bytes.";
    IpTtl "ip.ttl" 8 Number IP "Time to live.";
    IpProto "ip.proto" 8 Number IP "Protocol of the payload: 6 for TCP, 17 for UDP.";
    IpSrc "ip.src" 32 Ipv4 IP "Source address.";
    IpDst "ip.dst" 32 Ipv4 IP "Destination address.";
    Ipv6 "ipv6" 1 Protocol IPV6 "The packet is IPv6.";
    Ipv6Tclass "ipv6.tclass" 8 Number IPV6 "Traffic class.";
    Ipv6Flow "ipv6.flow" 20 Number IPV6 "Flow label.";
    Ipv6Plen "ipv6.plen" 16 Number IPV6 "Length in bytes after the fixed header.";
    Ipv6Nxt "ipv6.nxt" 8 Number IPV6 "Next header, which may be an extension header.";
    Ipv6Hlim "ipv6.hlim" 8 Number IPV6 "Hop limit.";
    Ipv6Src "ipv6.src" 128 Ipv6 IPV6 "Source address.";
    Ipv6Dst "ipv6.dst" 128 Ipv6 IPV6 "Destination address.";
    Tcp "tcp" 1 Protocol TCP_PORTS "The packet has a TCP header.";
    TcpSrcPort "tcp.srcport" 16 Number TCP_PORTS "Source port.";
    TcpDstPort "tcp.dstport" 16 Number TCP_PORTS "Destination port.";
    TcpSeq "tcp.seq_raw" 32 Number TCP "Sequence number, as sent.";
    TcpAck "tcp.ack_raw" 32 Number TCP "Acknowledgment number, as sent.";
    TcpHdrLen "tcp.hdr_len" 8 Number TCP "Length of the header in bytes, with its options.";
    TcpFlags "tcp.flags" 12 Number TCP "All flags as one number.";
    TcpFlagCwr "tcp.flags.cwr" 1 Flag TCP "Congestion window reduced.";
    TcpFlagEce "tcp.flags.ece" 1 Flag TCP "ECN echo.";
    TcpFlagUrg "tcp.flags.urg" 1 Flag TCP "Urgent.";
    TcpFlagAck "tcp.flags.ack" 1 Flag TCP "Acknowledgment.";
    TcpFlagPush "tcp.flags.push" 1 Flag TCP "Push.";
    TcpFlagReset "tcp.flags.reset" 1 Flag TCP "Reset.";
    TcpFlagSyn "tcp.flags.syn" 1 Flag TCP "Synchronise.";
    TcpFlagFin "tcp.flags.fin" 1 Flag TCP "Finish.";
    TcpWindow "tcp.window_size_value" 16 Number TCP "Window as sent, not scaled.";
    TcpLen "tcp.len" 16 Number TCP_LEN "Bytes of payload, from the lengths in the headers.";
    Udp "udp" 1 Protocol UDP_PORTS "The packet has a UDP header.";
    UdpSrcPort "udp.srcport" 16 Number UDP_PORTS "Source port.";
    UdpDstPort "udp.dstport" 16 Number UDP_PORTS "Destination port.";
    UdpLength "udp.length" 16 Number UDP "Length in bytes, with the header.";
    Icmp "icmp" 1 Protocol ICMP "The packet has an ICMP header.";
    IcmpType "icmp.type" 8 Number ICMP "Message type: 8 for an echo request.";
    IcmpCode "icmp.code" 8 Number ICMP "Code within the type.";
    Icmpv6 "icmpv6" 1 Protocol ICMPV6 "The packet has an ICMPv6 header.";
    Icmpv6Type "icmpv6.type" 8 Number ICMPV6 "Message type: 128 for an echo request.";
    Icmpv6Code "icmpv6.code" 8 Number ICMPV6 "Code within the type.";
}

impl Field {
    pub fn from_name(name: &str) -> Option<Field> {
        Field::ALL.iter().copied().find(|field| field.name() == name)
    }

    /// The parts that a packet must have for the field to be present.
    #[inline]
    pub const fn needs(self) -> Parts {
        match self.kind() {
            Kind::Protocol => Parts::NONE,
            _ => self.part(),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Serialize for Field {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Field::from_name(&name).ok_or_else(|| de::Error::custom(format!("unknown field `{name}`")))
    }
}
