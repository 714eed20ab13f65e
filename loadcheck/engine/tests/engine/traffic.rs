//! From flows to volumes: snapshots, merges and limits.

use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use flowgauge_engine::{Analysis, Classes, Error, Ingest, Volumes};
use flowgauge_model::{
    Announcement, Destination, Flow, InjectedBuilder, IpNet, Network, RouterId, StaticRoute,
    StaticTarget, Timestamp, Volume,
};

use crate::cases::network;
use crate::random::Dice;
use crate::{MINUTE, ingest, seeds};

fn pair() -> Network {
    network(&[("ST", 1)])
}

fn at(router: u32, seconds: i64, volume: Volume) -> Flow {
    Flow {
        time: Some(Timestamp(seconds * 1000)),
        volume,
        ..Flow::demand(RouterId(router), RouterId(1 - router), 0.0)
    }
}

fn bytes(bytes: u64, seconds: u32) -> Volume {
    Volume::Bytes { bytes, duration_ms: seconds * 1000 }
}

fn series(volumes: &Volumes) -> Vec<(i64, f64)> {
    let (_, rates) = volumes.ingresses().next().unwrap();
    rates
        .iter()
        .enumerate()
        .map(|(snapshot, bps)| (volumes.timeline().start(snapshot).unwrap(), bps))
        .collect()
}

#[test]
fn a_record_is_spread_over_the_minutes_that_it_lasted() {
    let volumes = ingest(&[&pair()], &[at(0, 90, bytes(9000, 90)), at(0, 60, bytes(60, 0))]);
    assert_eq!(series(&volumes), [(60, 408.0), (120, 800.0)]);
}

#[test]
fn longer_snapshots_hold_mean_rates() {
    let five = NonZeroU32::new(300).unwrap();
    let rates =
        [(0, 10.0), (60, 30.0), (300, 5.0)].map(|(time, bps)| at(0, time, Volume::Rate { bps }));
    assert_eq!(series(&ingest(&[&pair()], &rates).rebin(five).unwrap()), [(0, 20.0), (300, 5.0)]);

    let counted = ingest(&[&pair()], &[at(0, 0, bytes(300, 0)), at(0, 120, bytes(600, 0))]);
    assert!(matches!(
        counted.clone().rebin(NonZeroU32::new(90).unwrap()),
        Err(Error::Rebin(90, 60))
    ));
    assert_eq!(series(&counted.rebin(five).unwrap()), [(0, 24.0)]);
}

#[test]
fn the_busiest_snapshots_are_kept_in_order() {
    let flows = [(0, 120), (60, 60), (120, 180), (180, 120)]
        .map(|(time, count)| at(0, time, bytes(count, 0)));
    let kept = ingest(&[&pair()], &flows).busiest(NonZeroUsize::new(2).unwrap()).unwrap();
    assert_eq!(series(&kept), [(0, 16.0), (120, 24.0)]);
}

#[test]
fn merged_volumes_are_those_of_one_ingest() {
    for seed in seeds(20) {
        let mut dice = Dice::new(seed);
        let network = dice.wan();
        let flows = dice.flows(&network);
        let whole = ingest(&[&network], &flows);
        let parts =
            [&flows[50..], &flows[..2], &flows[2..50]].map(|part| ingest(&[&network], part));
        let merged = Volumes::merge(&parts.each_ref()).unwrap();
        assert_eq!(merged.catalogue(), whole.catalogue());
        for block in 0..whole.catalogue().blocks() {
            assert_eq!(merged.blocks().read(block).unwrap(), whole.blocks().read(block).unwrap());
        }
    }
}

#[test]
fn prefixes_that_are_announced_alike_are_one_class_until_a_change_splits_it() {
    let mut network = pair();
    let mut builder = InjectedBuilder::default();
    let prefixes: Vec<IpNet> =
        (0..5000u32).map(|n| IpNet::new((n << 8).to_be_bytes().into(), 24).unwrap()).collect();
    prefixes.iter().for_each(|&prefix| {
        builder.announce(prefix, &Announcement { router: RouterId(1), ..Default::default() })
    });
    network.injected = Arc::new(builder.finish());
    let flow = |prefix: &IpNet| Flow {
        destination: Destination::Address(prefix.addr()),
        ..Flow::demand(RouterId(0), RouterId(1), 1.0)
    };
    let volumes = ingest(&[&network], &prefixes.iter().map(flow).collect::<Vec<_>>());
    assert_eq!((volumes.classes(), volumes.records()), (1, 5000));

    network.links[0].ends[0].metric = 9;
    assert!(Analysis::new(&network, &volumes).is_ok());
    network.routers[0].statics.push(StaticRoute::new(prefixes[7], StaticTarget::Discard));
    let error = volumes.fit(&network).unwrap_err().to_string();
    assert!(error.contains("0.0.0.0/24 and 4999 more"), "{error}");
}

#[test]
fn flows_that_cannot_be_summed_are_refused() {
    let network = pair();
    let refusal = |flows: &[Flow]| {
        let ingest = Ingest::new(Classes::new(&[&network]), &network, MINUTE);
        ingest.add(flows).and_then(|()| ingest.finish()).err().unwrap()
    };
    let untimed = |bps| Flow::demand(RouterId(0), RouterId(1), bps);
    assert!(matches!(refusal(&[]), Error::NoFlows));
    assert!(matches!(refusal(&[untimed(1.0), at(0, 0, bytes(1, 0))]), Error::MixedTimes(..)));
    assert!(matches!(refusal(&[untimed(1e300), untimed(1e300)]), Error::TooMuchTraffic));
    let months = [0, 1, 2].map(|month| at(0, month * 4_000_000, bytes(1, 4_000_000)));
    assert!(matches!(refusal(&months), Error::TooManySnapshots));
}
