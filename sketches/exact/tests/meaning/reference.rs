//! The packed keys, chunks and flat tables against ordered maps, one packet at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use flowgauge_exact::{Aggregator, Table};
use flowgauge_lang::Program;
use flowgauge_packets::synth::Trace;
use flowgauge_packets::{Batch, Field};

fn one_window(program: &Program, seed: u64) -> Batch {
    let duration = Duration::from_secs(1);
    let trace = Trace { seed, duration, rate: 2_000.0, ipv6_share: 0.3, ..Trace::default() };
    let mut whole = Batch::new(&program.fields(), Duration::ZERO);
    trace.reader().batches(&program.fields(), &[]).for_each(|batch| whole.append(&batch.unwrap()));
    whole
}

fn answer(program: &Program, aggregator: Aggregator<'_>) -> Table {
    aggregator.finish().answer(program, &program.queries[0], None)
}

#[test]
fn keys_of_every_width_group_as_a_plain_map_does() {
    use Field::*;
    let key_sets: [&[Field]; 6] = [
        &[IpEcn],
        &[IpDst],
        &[IpSrc, IpDst],
        &[IpSrc, IpDst, TcpSrcPort, TcpDstPort],
        &[Ipv6Src],
        &[Ipv6Src, Ipv6Dst, TcpFlagSyn],
    ];
    for (seed, keys) in (0..).zip(key_sets) {
        let names: Vec<_> = keys.iter().map(|key| key.name()).collect();
        let program = crate::program(&format!(
            "query q = packets |> reduce(count(), sum(frame.len), max(frame.len), count_distinct(frame.len) by {});",
            names.join(", ")
        ));
        let batch = one_window(&program, seed);
        let mut groups: BTreeMap<Vec<u128>, Vec<u128>> = BTreeMap::new();
        for packet in 0..batch.len() {
            if let Some(key) = keys.iter().map(|&key| batch.get(key, packet)).collect() {
                groups.entry(key).or_default().extend(batch.get(FrameLen, packet));
            }
        }
        let row = |(key, sizes): (Vec<u128>, Vec<u128>)| {
            let different: BTreeSet<_> = sizes.iter().collect();
            let largest = **different.last().unwrap();
            [key, vec![sizes.len() as u128, sizes.iter().sum(), largest, different.len() as u128]]
                .concat()
        };
        let expected: Vec<_> = groups.into_iter().map(row).collect();

        let mut aggregator = Aggregator::new(&program, program.queries[0].window);
        aggregator.feed(&batch);
        let table = answer(&program, aggregator);
        let found: Vec<Vec<_>> =
            table.rows().map(|row| row.iter().map(|v| v.to_bits()).collect()).collect();
        assert!(!expected.is_empty());
        assert_eq!(found, expected, "by {names:?}");
    }
}

#[test]
fn the_marked_packets_alone_give_the_same_answer() {
    for pipeline in [
        "distinct(ip.src, ip.dst) |> reduce(count() by ip.dst)",
        "reduce(count_distinct(ip.src) by ip.dst)",
        "filter(ip.len > 100) |> reduce(count(), count_distinct(ip.src) by ip.dst)",
    ] {
        let program = crate::program(&format!("query q = packets |> {pipeline};"));
        let (batch, fields) = (one_window(&program, 1), program.fields());
        let [mut all, mut some] =
            [(); 2].map(|()| Aggregator::new(&program, program.queries[0].window));
        let mut marked = Batch::new(&fields, Duration::ZERO);
        for packet in all.feed_marking(&batch) {
            let value = |&field| Some((field, batch.get(field, packet as usize)?));
            marked.push_values(&fields.iter().filter_map(value).collect::<Vec<_>>());
        }
        assert!(marked.len() < batch.len() * 2 / 3);
        some.feed(&marked);
        assert_eq!(answer(&program, some), answer(&program, all), "{pipeline}");
    }
}
