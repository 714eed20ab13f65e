//! Types, and the values that a row holds.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::{Ipv4Addr, Ipv6Addr};

/// The type of an expression. A whole number's width is enough for every value it can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    /// A whole number of 1 to 64 bits that is never negative.
    Uint(u8),
    /// A whole number of up to 64 bits, its sign included.
    Int(u8),
    /// A fraction. Only tables have them.
    Ratio,
    /// An IPv4 prefix of this length; 32 is an address.
    Ipv4(u8),
    /// An IPv6 prefix of this length; 128 is an address.
    Ipv6(u8),
    Mac,
}

impl Type {
    /// The width of the type's bit pattern.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Uint(bits) | Self::Int(bits) => bits.into(),
            Self::Ratio => 64,
            Self::Ipv4(_) => 32,
            Self::Ipv6(_) => 128,
            Self::Mac => 48,
        }
    }

    pub fn is_whole(self) -> bool {
        matches!(self, Self::Uint(_) | Self::Int(_))
    }

    pub fn is_number(self) -> bool {
        self.is_whole() || self == Self::Ratio
    }

    pub fn is_address(self) -> bool {
        matches!(self, Self::Ipv4(_) | Self::Ipv6(_) | Self::Mac)
    }

    /// The least and the greatest value of a whole number or a truth value.
    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Int(bits) => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => (0, i128::MAX >> (127 - self.bits().min(127))),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "a condition",
            Self::Uint(_) | Self::Int(_) => "a whole number",
            Self::Ratio => "a fraction",
            Self::Ipv4(32) => "an IPv4 address",
            Self::Ipv4(_) => "an IPv4 prefix",
            Self::Ipv6(128) => "an IPv6 address",
            Self::Ipv6(_) => "an IPv6 prefix",
            Self::Mac => "a MAC address",
        })
    }
}

/// One cell of a table. Values of one column are ordered, with `Null` first.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Null,
    /// A whole number, or a truth value as 0 or 1.
    Int(i128),
    /// An address or a prefix of any kind.
    Address(u128),
    Ratio(f64),
}

impl Value {
    /// The value whose bit pattern is the low `ty.bits()` bits of `bits`.
    pub fn from_bits(ty: Type, bits: u128) -> Self {
        let unused = 128 - ty.bits();
        let top = bits << unused;
        match ty {
            Type::Int(_) => Self::Int(top as i128 >> unused),
            Type::Bool | Type::Uint(_) => Self::Int((top >> unused) as i128),
            Type::Ratio => Self::Ratio(f64::from_bits(bits as u64)),
            Type::Ipv4(_) | Type::Ipv6(_) | Type::Mac => Self::Address(top >> unused),
        }
    }

    /// The bit pattern, in two's complement. `Null` has all bits clear.
    pub fn to_bits(self) -> u128 {
        match self {
            Self::Null => 0,
            Self::Int(number) => number as u128,
            Self::Address(bits) => bits,
            Self::Ratio(number) => number.to_bits().into(),
        }
    }

    pub fn as_f64(self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(number as f64),
            Self::Ratio(number) => Some(number),
            Self::Null | Self::Address(_) => None,
        }
    }

    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(self) -> bool {
        matches!(self, Self::Int(1..))
    }

    /// The value as users write it.
    pub fn show(self, ty: Type) -> String {
        match (self, ty) {
            (Self::Null, _) => "null".to_owned(),
            (Self::Int(truth), Type::Bool) => (truth != 0).to_string(),
            (Self::Int(number), _) => number.to_string(),
            (Self::Ratio(number), _) => number.to_string(),
            (Self::Address(bits), Type::Ipv4(32)) => Ipv4Addr::from(bits as u32).to_string(),
            (Self::Address(bits), Type::Ipv4(length)) => {
                format!("{}/{length}", Ipv4Addr::from(bits as u32))
            }
            (Self::Address(bits), Type::Ipv6(length @ ..128)) => {
                format!("{}/{length}", Ipv6Addr::from(bits))
            }
            (Self::Address(bits), Type::Mac) => {
                let octets = bits.to_be_bytes().map(|octet| format!("{octet:02x}"));
                octets[10..].join(":")
            }
            (Self::Address(bits), _) => Ipv6Addr::from(bits).to_string(),
        }
    }

    fn rank(self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Int(_) => 1,
            Self::Address(_) => 2,
            Self::Ratio(_) => 3,
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Int(truth.into())
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Address(a), Self::Address(b)) => a.cmp(b),
            (Self::Ratio(a), Self::Ratio(b)) => a.total_cmp(b),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_bits().hash(state);
    }
}
