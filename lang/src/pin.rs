//! What `@sketch` fixes about an operator.

/// A family of sketches, as `@sketch` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Family {
    CountMin,
    CountSketch,
    Bloom,
    CountingBloom,
    LinearCounting,
    HyperLogLog,
    Coupons,
    Fingerprint,
}

impl Family {
    pub const ALL: [Self; 8] = [
        Self::CountMin,
        Self::CountSketch,
        Self::Bloom,
        Self::CountingBloom,
        Self::LinearCounting,
        Self::HyperLogLog,
        Self::Coupons,
        Self::Fingerprint,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::CountMin => "count_min",
            Self::CountSketch => "count_sketch",
            Self::Bloom => "bloom",
            Self::CountingBloom => "counting_bloom",
            Self::LinearCounting => "linear_counting",
            Self::HyperLogLog => "hyperloglog",
            Self::Coupons => "coupons",
            Self::Fingerprint => "fingerprint",
        }
    }

    /// The family of this name, whatever its letter case, hyphens and underscores.
    pub fn named(name: &str) -> Option<Self> {
        let squeeze = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
        match squeeze(name).as_str() {
            "hll" => Some(Self::HyperLogLog),
            "cms" => Some(Self::CountMin),
            name => Self::ALL.into_iter().find(|family| squeeze(family.name()) == name),
        }
    }
}

/// One `@sketch`. What it leaves out is the tuner's to choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pin {
    pub family: Option<Family>,
    pub rows: Option<u32>,
    /// Cells in a row.
    pub width: Option<u32>,
    /// Bits in a cell.
    pub bits: Option<u32>,
}
