//! Seeded queries that use the language's parts in combinations that nobody wrote.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// Each `<name>` stands for one of that rule's choices.
#[rustfmt::skip]
const GRAMMAR: &[(&str, &[&str])] = &[
    ("query", &[
        "packets<filter> |> reduce(n = <total> by k = <key>) |> filter(n >= <limit>)",
        "packets<filter> |> reduce(n = <total>, m = <total> by k = <key>, j = <key>)",
        "packets<filter> |> reduce(n = <total>)",
        "packets<filter> |> distinct(k = <key>, j = <key>) |> reduce(n = count() by k) \
         |> filter(n >= <limit>) |> select(k)",
        "packets<filter> |> groupby(k = <key>) { state a: <type>; state b: <type>; <on_b> <on_a> } \
         |> filter(b >= 5)",
        "packets<filter> |> groupby(k = <key>) { state a: <type>; if <of_a> { emit; } <on_a> } \
         |> reduce(n = count() by k)",
    ]),
    ("filter", &["", " |> filter(<test>)", " |> filter(<test> && <test>)", " |> filter(<test> || <test>)"]),
    ("test", &[
        "tcp", "!udp", "icmp.type == 8", "tcp.flags.syn", "!tcp.flags.ack", "vlan.id == 7",
        "ip.dst in 10.0.1.0/24", "ipv6.src in 2001:db8::/48", "tcp.dstport in {22, 80, 443}",
        "ip.src < ip.dst", "switch.in_port != 1", "<number> > 100", "<number> < <number>",
    ]),
    ("key", &[
        "ip.src", "ip.dst", "ip.src/24", "ip.dst/19", "ipv6.dst", "ipv6.src/48", "tcp.dstport",
        "udp.srcport", "ip.proto", "vlan.id", "eth.src", "mpls.label", "tcp.flags", "ip.ttl - 64",
        "min(ip.src, ip.dst)", "if tcp then tcp.dstport else udp.dstport",
    ]),
    ("number", &[
        "ip.len", "ip.len", "ip.ttl", "tcp.len", "frame.len", "tcp.window_size_value",
        "ip.hdr_len", "(ip.len + 14)", "(ip.len * 8)", "(ip.len - ip.hdr_len)",
    ]),
    ("total", &[
        "count()", "count()", "count(<test>)", "sum(<number>)", "min(<number>)", "max(<number>)",
        "count_distinct(<key>)",
    ]),
    ("limit", &["3", "40", "250", "1000", "100000"]),
    ("type", &["u32 = 0", "u32 = 0", "u16 = 0", "u8 = 0", "u16 = 7", "i16 = 0"]),
    ("of_a", &["a == 0", "a < <number>", "a != <number>", "a > 20"]),
    ("on_a", &[
        "a += 1;", "a = <number>;", "a = max(a, <number>);", "a += <number>;",
        "if <of_a> { a = <number>; }", "if <test> { a += 1; } else { a = 0; }",
    ]),
    ("on_b", &["if <of_a> { b += 1; }", "if <of_a> { b += 1; } else { b = 0; }", "b = max(b, a);"]),
];

pub fn file(seed: u64) -> String {
    let mut rng = Pcg64::seed_from_u64(seed);
    let mut text = "@window(1s) query one = <query>;\n".to_owned();
    if rng.random_bool(0.2) {
        text += "@window(2s) query two = <query>;\n";
    }
    while let Some((name, choices)) =
        GRAMMAR.iter().find(|it| text.contains(&format!("<{}>", it.0)))
    {
        text = text.replacen(&format!("<{name}>"), choices.choose(&mut rng).unwrap(), 1);
    }
    text
}
