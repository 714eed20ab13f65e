//! Huge files get an error, quickly, and never a crash.

use flowgauge_lang::compile;

fn assert_refused(text: &str, limit: &str) {
    let message = compile(text).expect_err("past a limit").to_string();
    assert!(message.contains(limit), "{message}");
    assert!(message.len() < 20_000, "the message is {} bytes", message.len());
}

fn filter(condition: &str) -> String {
    format!("query a = packets |> filter({condition}) |> select(ip.src);")
}

#[test]
fn nesting_of_every_kind_is_limited() {
    assert_refused(&filter(&"(".repeat(50_000)), "nesting");
    let times = |text: &str| text.repeat(5_000);
    assert_refused(&filter(&format!("{}tcp{}", times("("), times(")"))), "nesting");
    assert_refused(&filter(&format!("{}tcp", times("!"))), "nesting");
    assert_refused(&filter(&format!("{}1 > 0", times("-"))), "nesting");
    assert_refused(&filter(&format!("tcp{}", times(" || udp"))), "nesting");
    assert_refused(&filter(&format!("{}udp", times("tcp ? ip : "))), "nesting");
    assert_refused(&format!("query a = packets{};", times(" |> filter(tcp)")), "nesting");
    let arms = times("if tcp {} else ");
    assert_refused(
        &format!("query a = packets |> groupby() {{ state n; {arms} {{}} }};"),
        "nesting",
    );
    let chain: String = (0..2_000).map(|n| format!("const C{n} = C{};\n", n + 1)).collect();
    assert_refused(&(chain + &filter("ip.ttl > C0")), "nesting");
}

#[test]
fn expressions_that_double_at_each_step_are_limited() {
    let maps = " |> map(x = x + x)".repeat(60);
    assert_refused(&format!("query a = packets |> map(x = ip.ttl){maps} |> select(x);"), "terms");
    let steps = "if n > ip.ttl { n += 1; }".repeat(60);
    assert_refused(&format!("query a = packets |> groupby() {{ state n; {steps} }};"), "terms");
    let sets: String = (0..60).map(|n| format!("const S{} = {{S{n}, S{n}}};", n + 1)).collect();
    assert_refused(&format!("const S0 = {{1}}; {sets}{}", filter("ip.ttl in S60")), "terms");
}

#[test]
fn a_huge_file_is_refused() {
    assert_refused(&" ".repeat(flowgauge_lang::FILE_BYTES + 1), "size limit");
}

#[test]
fn large_queries_that_people_do_write_are_within_the_limits() {
    let hosts: Vec<_> = (0..2_000).map(|n| format!("10.{}.{}.0/24", n / 256, n % 256)).collect();
    compile(&filter(&format!("ip.src in {{{}}}", hosts.join(", ")))).unwrap();
    let ports: Vec<_> = (0..150).map(|port| format!("tcp.dstport == {port}")).collect();
    compile(&filter(&ports.join(" || "))).unwrap();
}

/// A table with no column once reached the engine.
#[test]
fn a_reduce_of_constants_is_refused() {
    assert_refused("query a = packets |> reduce(n = 1);", "expected an aggregate");
}
