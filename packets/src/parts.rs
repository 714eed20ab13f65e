//! Which parts of its headers a packet has, and so which fields are present.

use std::ops::{BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};

/// A set of header parts. The fields of one part are present or missing together.
///
/// The bits are fixed, because replayed packets carry them to the switch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Parts(pub u16);

impl Parts {
    /// Every packet contains this.
    pub const NONE: Parts = Parts(0);
    /// Ethernet's addresses.
    pub const ETH: Parts = Parts(1);
    /// An EtherType, where an 802.3 frame has a length.
    pub const ETH_TYPE: Parts = Parts(1 << 1);
    pub const VLAN: Parts = Parts(1 << 2);
    pub const MPLS: Parts = Parts(1 << 3);
    /// The 20 fixed bytes of IPv4.
    pub const IP: Parts = Parts(1 << 4);
    /// The 40 fixed bytes of IPv6.
    pub const IPV6: Parts = Parts(1 << 5);
    /// The first 4 bytes of TCP.
    pub const TCP_PORTS: Parts = Parts(1 << 6);
    /// The first 16 bytes of TCP, up to its window.
    pub const TCP: Parts = Parts(1 << 7);
    /// Lengths from which a TCP payload's follows. A fragment has none.
    pub const TCP_LEN: Parts = Parts(1 << 8);
    /// The first 4 bytes of UDP.
    pub const UDP_PORTS: Parts = Parts(1 << 9);
    /// The first 6 bytes of UDP, up to its length.
    pub const UDP: Parts = Parts(1 << 10);
    /// The first 2 bytes of ICMP.
    pub const ICMP: Parts = Parts(1 << 11);
    /// The first 2 bytes of ICMPv6.
    pub const ICMPV6: Parts = Parts(1 << 12);

    /// Whether every part of `other` is here.
    #[inline]
    pub const fn contains(self, other: Parts) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Parts {
    type Output = Parts;

    #[inline]
    fn bitor(self, other: Parts) -> Parts {
        Parts(self.0 | other.0)
    }
}

impl BitOrAssign for Parts {
    #[inline]
    fn bitor_assign(&mut self, other: Parts) {
        self.0 |= other.0;
    }
}
