//! Numbers with their units, and addresses.

use std::net::{Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Bool(bool),
    Whole(u64),
    Fraction(f64),
    Micros(u64),
    Ipv4(u32),
    Ipv6(u128),
    Mac(u64),
}

/// A literal or what is wrong with it, and its length in bytes.
type Scanned = (Result<Literal, String>, usize);

const TIMES: [(&str, u64); 8] = [
    ("us", 1),
    ("µs", 1),
    ("ms", 1_000),
    ("s", 1_000_000),
    ("sec", 1_000_000),
    ("m", 60_000_000),
    ("min", 60_000_000),
    ("h", 3_600_000_000),
];

const SIZES: [(&str, u64); 12] = [
    ("B", 1),
    ("k", 1_000),
    ("K", 1_000),
    ("kB", 1_000),
    ("KB", 1_000),
    ("M", 1_000_000),
    ("MB", 1_000_000),
    ("G", 1_000_000_000),
    ("GB", 1_000_000_000),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
];

/// The literal that `text` starts with, if any.
pub fn scan(text: &str) -> Option<Scanned> {
    colon_address(text).or_else(|| {
        let starts_with_digit = text.starts_with(|first: char| first.is_ascii_digit());
        starts_with_digit.then(|| dotted_address(text).unwrap_or_else(|| number(text)))
    })
}

fn run(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|next| !belongs(next)).unwrap_or(text.len())]
}

/// The start of `text` that could be an address. A range's `..` ends it.
fn address_run(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    const LONGEST: usize = 64;
    let candidate = run(&text[..text.floor_char_boundary(LONGEST)], belongs);
    candidate.split("..").next().unwrap_or(candidate)
}

fn colon_address(text: &str) -> Option<Scanned> {
    let word = address_run(text, |next| next.is_ascii_hexdigit() || next == ':' || next == '.');
    if !word.contains(':') {
        return None;
    }
    let groups: Vec<_> = word.split(':').collect();
    let literal = if let Ok(address) = word.parse::<Ipv6Addr>() {
        Ok(Literal::Ipv6(address.into()))
    } else if groups.len() == 6
        && groups.iter().all(|group| group.len() == 2)
        && let Ok(bits) = u64::from_str_radix(&groups.concat(), 16)
    {
        Ok(Literal::Mac(bits))
    } else if groups.len() > 2 {
        Err(format!("`{word}` is neither an IPv6 address nor a MAC address"))
    } else {
        return None;
    };
    Some((literal, word.len()))
}

fn dotted_address(text: &str) -> Option<Scanned> {
    let word = address_run(text, |next| next.is_ascii_digit() || next == '.');
    (word.matches('.').count() > 1).then(|| {
        let address = word.parse::<Ipv4Addr>().map(|address| Literal::Ipv4(address.into()));
        (address.map_err(|_| format!("`{word}` is not an IPv4 address")), word.len())
    })
}

fn number(text: &str) -> Scanned {
    for (prefix, radix) in [("0x", 16), ("0X", 16), ("0b", 2)] {
        if text.starts_with(prefix) {
            let word = run(text, |next| next.is_ascii_alphanumeric() || next == '_');
            let value = u64::from_str_radix(&word[2..].replace('_', ""), radix);
            let problem = |_| format!("this is not a number of up to 64 bits in base {radix}");
            return (value.map(Literal::Whole).map_err(problem), word.len());
        }
    }
    let mut end = 0;
    for lead in ["", ".", "e", "e-"] {
        if let Some(rest) = text[end..].strip_prefix(lead)
            && rest.starts_with(|first: char| first.is_ascii_digit())
        {
            end += lead.len() + run(rest, |next| next.is_ascii_digit() || next == '_').len();
        }
    }
    let (unit, length) = unit(&text[end..]);
    (scaled(&text[..end].replace('_', ""), unit), end + length)
}

/// The unit that follows a number, and the bytes that it takes.
fn unit(rest: &str) -> (&str, usize) {
    let spaced = rest.trim_start_matches(' ');
    let gap = rest.len() - spaced.len();
    if let Some(after) = spaced.strip_prefix('%') {
        // Before an operand, `%` is the remainder.
        let after = if gap == 0 { after } else { after.trim_start() };
        let is_remainder = after.starts_with(|next: char| next.is_alphanumeric() || next == '(');
        return if is_remainder { ("", 0) } else { ("%", gap + 1) };
    }
    let word = run(spaced, |next| next.is_alphanumeric() || next == '_');
    let is_known = TIMES.iter().chain(&SIZES).any(|(name, _)| *name == word);
    if gap == 0 || is_known { (word, gap + word.len()) } else { ("", 0) }
}

fn scaled(digits: &str, unit: &str) -> Result<Literal, String> {
    let too_large = || "this number does not fit in 64 bits".to_owned();
    let value: f64 = digits.parse().map_err(|_| too_large())?;
    if value > u64::MAX as f64 {
        return Err(too_large());
    }
    let times = |scale: u64| match digits.parse::<u128>() {
        Ok(whole) => u64::try_from(whole * u128::from(scale)).map_err(|_| too_large()),
        Err(_) => {
            let product = value * scale as f64;
            if (product - product.round()).abs() > 1e-3 {
                return Err(format!("`{digits}{unit}` is not a whole number of the smallest unit"));
            }
            u64::try_from(product.round() as u128).map_err(|_| too_large())
        }
    };
    let scale_in = |units: &[(&str, u64)]| units.iter().find(|known| known.0 == unit).map(|k| k.1);
    match (unit, scale_in(&TIMES), scale_in(&SIZES)) {
        // Moving the point in the text rounds once, so that 0.7% equals 0.007.
        ("%", ..) => Ok(Literal::Fraction(format!("{digits}e-2").parse().unwrap_or(value / 100.0))),
        ("", ..) if digits.contains(['.', 'e']) => Ok(Literal::Fraction(value)),
        ("", ..) => times(1).map(Literal::Whole),
        (_, Some(scale), _) => times(scale).map(Literal::Micros),
        (_, _, Some(scale)) => times(scale).map(Literal::Whole),
        _ => Err(format!(
            "unknown unit `{unit}`: times take us, ms, s, min or h, and sizes KB, MB, GB, KiB, MiB \
             or GiB"
        )),
    }
}
