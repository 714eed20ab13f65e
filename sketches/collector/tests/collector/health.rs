//! Windows start empty, and what goes wrong inside one is counted and shown.

use flowgauge_collector::Health;
use flowgauge_exact::Value;
use flowgauge_families::Design;
use flowgauge_packets::Field;

use crate::harness::{Answers, batch, compile, plan, simulated};

/// Two windows, each with `packets` packets to each of `keys` destinations.
fn run(
    select: &str,
    keys: u128,
    packets: usize,
    edit: impl FnOnce(&mut Design),
) -> (Answers, Vec<Health>) {
    let operators = format!("reduce(n = count() by ip.dst) |> filter(n >= 10) |> select({select})");
    let program = compile(&format!("@window(1s) query q = packets |> {operators};"));
    let traffic = (0..keys).flat_map(|key| vec![[(Field::IpDst, key)]; packets]);
    let batches = [0, 1].map(|second| batch(&program, second, traffic.clone()));
    simulated(&program, &plan(&program, |_, design| edit(design)), &batches)
}

#[test]
fn every_window_starts_empty() {
    let (answers, health) = run("ip.dst, n", 3, 12, |_| {});
    assert_eq!((answers[&(0, 0)].len(), health), (3, vec![]));
    assert_eq!(answers[&(0, 0)], answers[&(0, 1)]);
}

#[test]
fn every_lost_report_is_counted() {
    let (answers, health) = run("ip.dst", 50, 12, |design| design.logs[0].capacity = 8);
    assert_eq!(answers[&(0, 1)].len(), 8);
    assert_eq!(health, vec![Health::LostReports { table: "q".into(), lost: 42 }; 2]);
}

#[test]
fn a_counter_saturates_and_says_so_only_if_its_value_is_shown() {
    let narrow = |design: &mut Design| design.shapes[0].bits = 4;
    let (answers, health) = run("ip.dst, n", 1, 40, narrow);
    assert_eq!(answers[&(0, 0)].rows().next().unwrap()[1], Value::Int(15));
    assert_eq!(health[0], Health::Saturated { sketch: "q.n".into(), cells: 3 });
    assert_eq!(run("ip.dst", 1, 40, narrow).1, []);
}

#[test]
fn a_sketch_fuller_than_it_was_tuned_for_says_so() {
    let (_, health) = run("ip.dst", 50, 4, |design| design.shapes[0].tuned_load = Some(100));
    assert_eq!(health[0], Health::Overfull { sketch: "q.n".into(), load: 200, tuned: 100 });
}

#[test]
fn a_bias_moves_the_guard_and_the_filter_together() {
    let rows =
        |packets, bias| run("ip.dst", 1, packets, |it| it.shapes[0].bias = bias).0[&(0, 0)].len();
    assert_eq!([rows(12, 3), rows(13, 3), rows(7, -2), rows(8, -2)], [0, 1, 0, 1]);
}
