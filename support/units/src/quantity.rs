//! Rates, byte sizes and shares.

use std::fmt;
use std::str::FromStr;

use crate::number::number_and_unit;
use crate::text::as_text;
use crate::{Decimal, Error};

/// Bits per second, never negative: `100G`, `2.5 Gbps`, `622 Mbit/s` or `1e9`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Rate(pub f64);

const DECIMAL_PREFIXES: [(&str, f64); 6] =
    [("", 1.0), ("k", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12), ("P", 1e15)];

impl Rate {
    /// Reads a table's cell. A number without a unit counts in `bare`, as the column's header says.
    pub fn parse_cell(text: &str, decimal: Decimal, bare: Rate) -> Result<Self, Error> {
        let (value, unit) = non_negative(text, decimal, "a rate such as 10G or 2.5 Gbps")?;
        if unit.ends_with("Bps") || unit.ends_with("B/s") {
            return Err(Error::new(
                text,
                "counts bytes; write rates in bit/s, as in 10G or 2.5 Gbps",
            ));
        }
        let scale = if unit.is_empty() { Some(bare) } else { Self::of_unit(unit) };
        let scale =
            scale.ok_or_else(|| Error::new(text, "has an unknown unit; write 10G or 2.5 Gbps"))?;
        Ok(Self(value * scale.0))
    }

    /// The rate of one `unit`, such as `Mbps`, `Gbit/s` or `G`, in any letter case.
    pub fn of_unit(unit: &str) -> Option<Self> {
        const PER_SECOND: [&str; 10] =
            ["", "b", "bps", "b/s", "bit", "bits", "bit/s", "bits/s", "bit/sec", "bits/sec"];
        let unit = unit.to_ascii_lowercase();
        DECIMAL_PREFIXES.iter().find_map(|&(prefix, scale)| {
            let rest = unit.strip_prefix(&prefix.to_ascii_lowercase())?.trim_start();
            let ethernet = prefix == "G" && matches!(rest, "e" | "be");
            (!unit.is_empty() && (ethernet || PER_SECOND.contains(&rest))).then_some(Self(scale))
        })
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse_cell(text, Decimal::default(), Self(1.0))
    }
}

/// Rounds to two decimals of the largest unit that fits: `2.5 Gbit/s`.
impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fits = DECIMAL_PREFIXES.iter().rfind(|(_, scale)| self.0.abs() >= scale * 0.999_995);
        let (prefix, scale) = fits.unwrap_or(&DECIMAL_PREFIXES[0]);
        f.pad(&format!("{} {prefix}bit/s", rounded(self.0 / scale, 2)))
    }
}

/// An amount of memory: `192KiB`, `2 MiB` or `65536`. `KB` and `K` also mean 1,024 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteSize(pub u64);

const BINARY_PREFIXES: [&str; 5] = ["", "K", "M", "G", "T"];

impl FromStr for ByteSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (value, unit) = non_negative(text, Decimal::default(), "a size such as 192KiB")?;
        let unit = unit.to_ascii_uppercase();
        let prefix = ["BYTES", "IB", "B", "I"]
            .iter()
            .find_map(|end| unit.strip_suffix(end))
            .unwrap_or(&unit);
        let power = BINARY_PREFIXES.iter().position(|known| *known == prefix);
        let power =
            power.ok_or_else(|| Error::new(text, "has an unknown unit; write 192KiB or 2MiB"))?;
        Ok(Self((value * (1u64 << (10 * power)) as f64).round() as u64))
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() as usize / 10).min(BINARY_PREFIXES.len() - 1);
        let value = rounded(self.0 as f64 / (1u64 << (10 * power)) as f64, 2);
        f.pad(&format!("{value} {}{}B", BINARY_PREFIXES[power], if power == 0 { "" } else { "i" }))
    }
}

/// A part of a whole, where 1 is all of it: `80%` or `0.8`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Share(pub f64);

impl FromStr for Share {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // A larger bare number is more likely a percentage that lacks its sign.
        const LARGEST_FRACTION: f64 = 5.0;
        match non_negative(text, Decimal::default(), "a share such as 80% or 0.8")? {
            (value, "%") => Ok(Self(value / 100.0)),
            (value, "") if value < LARGEST_FRACTION => Ok(Self(value)),
            (value, "") => {
                Err(Error::new(text, format!("is ambiguous; write {value}% or {}%", value * 100.0)))
            }
            _ => Err(Error::new(text, "is not a share such as 80% or 0.8")),
        }
    }
}

/// Rounds to a tenth of a percent, or to the precision asked for: `93.7%`.
impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}%", rounded(self.0 * 100.0, f.precision().unwrap_or(1)));
        write!(f, "{text:>width$}", width = f.width().unwrap_or(0))
    }
}

as_text!(Rate(f64), "Bits per second: `100G`, `2.5 Gbps` or a bare number", |rate| rate.0);
as_text!(ByteSize(u64), "An amount of memory: `192KiB`, `2 MiB` or a number of bytes", |size| size
    .0);
as_text!(Share(f64), "A share: `80%` or `0.8`", |share| format!(
    "{}%",
    rounded(share.0 * 100.0, 10)
));

fn non_negative<'t>(
    text: &'t str,
    decimal: Decimal,
    expected: &str,
) -> Result<(f64, &'t str), Error> {
    match number_and_unit(text, decimal, expected)? {
        (value, _) if value < 0.0 => Err(Error::new(text, "is negative")),
        (value, unit) => Ok((value.abs(), unit)),
    }
}

/// `value` with at most `decimals` decimals and no trailing zeros.
fn rounded(value: f64, decimals: usize) -> f64 {
    let scale = 10f64.powi(decimals as i32);
    (value * scale).round() / scale
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_take_the_usual_units() {
        for text in
            ["2.5G", "2,5 Gbps", "2500 Mbit/s", "2.5e9", " 2.5 GBPS ", "2.5GbE", "2500000000 bps"]
        {
            assert_eq!(text.parse(), Ok(Rate(2.5e9)), "{text}");
        }
        assert_eq!(Rate::parse_cell("40", Decimal::Point, Rate(1e6)), Ok(Rate(4e7)));
        assert_eq!(Rate(2.5e9).to_string(), "2.5 Gbit/s");
        assert_eq!(Rate(999_999_999.0).to_string(), "1 Gbit/s");
        assert_eq!(Rate(0.0).to_string(), "0 bit/s");
    }

    #[test]
    fn wrong_rates_are_quoted() {
        assert_eq!("-5".parse::<Rate>().unwrap_err().to_string(), "`-5` is negative");
        assert!("1 GB/s".parse::<Rate>().unwrap_err().to_string().contains("counts bytes"));
        assert!("1 furlong".parse::<Rate>().unwrap_err().to_string().contains("unknown unit"));
    }

    #[test]
    fn sizes_are_binary() {
        for text in ["192KiB", "192 kb", "192K", "196608", "0.1875 MiB"] {
            assert_eq!(text.parse(), Ok(ByteSize(196_608)), "{text}");
        }
        assert_eq!(ByteSize(196_608).to_string(), "192 KiB");
        assert_eq!(ByteSize(12).to_string(), "12 B");
    }

    #[test]
    fn a_share_needs_its_percent_sign() {
        assert_eq!("80 %".parse(), Ok(Share(0.8)));
        assert_eq!("0.8".parse(), Ok(Share(0.8)));
        assert_eq!(
            "80".parse::<Share>().unwrap_err().to_string(),
            "`80` is ambiguous; write 80% or 8000%"
        );
        assert_eq!(Share(0.937_274).to_string(), "93.7%");
        assert_eq!(format!("{:.2}", Share(0.937_274)), "93.73%");
    }
}
