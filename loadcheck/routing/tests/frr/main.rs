//! Runs real FRR on seeded random networks, and compares the routes that it installs in the kernel with ours.
//!
//! `FLOWGAUGE_FRR_SEEDS=0..60` picks the seeds. A network that differs leaves its configs in a folder.

mod generate;
mod lab;
mod policy;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use flowgauge_import::Document;
use flowgauge_model::{Failure, IpNet, LinkEnd, Network, VrfId};
use flowgauge_routing::{Destinations, Listing, Protocol, Routes};
use flowgauge_testkit::{Judge, need};

use generate::Plan;
use lab::Lab;

/// FRR must keep agreeing for this long, which is more than any of its timers here.
const STEADY: Duration = Duration::from_secs(4);
const PATIENCE: Duration = Duration::from_secs(90);
const LABS_AT_ONCE: usize = 6;

/// The interfaces, or `discard`, of each router's route to each prefix that is not connected to it.
type Tables = BTreeMap<(String, IpNet), BTreeSet<String>>;

fn our_tables(network: &Network, scenario: &[Failure]) -> Tables {
    let (routes, _) = Routes::new(network).under(&network.outage(scenario));
    let destinations = Destinations::new(network);
    let mut tables = Tables::new();
    for router in network.router_ids().filter(|&router| !network[router].external) {
        let mut listing = Listing::new(&routes, &destinations, router);
        for &entry in destinations.prefixes() {
            let route = listing
                .route(entry, VrfId::GLOBAL)
                .filter(|route| route.protocol != Protocol::Connected);
            for next_hop in route.iter().flat_map(|route| &route.next_hops) {
                let ways = tables.entry((network[router].name.clone(), entry.0)).or_default();
                ways.extend(next_hop.links.iter().filter_map(|way| way.interface.clone()));
                ways.extend(next_hop.links.is_empty().then(|| next_hop.via.clone()));
            }
        }
        assert_eq!(listing.unconverged(), None);
    }
    tables
}

fn differences(ours: &Tables, theirs: &Tables) -> Vec<String> {
    let keys: BTreeSet<_> =
        ours.keys().chain(theirs.keys()).filter(|key| ours.get(key) != theirs.get(key)).collect();
    let describe = |key: &(String, IpNet)| {
        format!("{} to {}: ours {:?}, FRR {:?}", key.0, key.1, ours.get(key), theirs.get(key))
    };
    keys.into_iter().map(describe).collect()
}

fn await_agreement(lab: &Lab, ours: &Tables) -> Result<(), String> {
    let start = Instant::now();
    let mut last_difference = start;
    while last_difference.elapsed() < STEADY {
        thread::sleep(Duration::from_secs(2));
        let differences = differences(ours, &lab.tables());
        if !differences.is_empty() {
            last_difference = Instant::now() + Duration::from_secs(1);
            if start.elapsed() > PATIENCE {
                return Err(differences.join("\n"));
            }
        }
    }
    Ok(())
}

fn read(folder: &Path, plan: &Plan, config: impl Fn(usize) -> String) -> Network {
    fs::create_dir(folder).unwrap();
    fs::write(folder.join("network.yaml"), &plan.side_file).unwrap();
    for (at, router) in plan.routers.iter().enumerate().filter(|(_, router)| !router.is_peer) {
        fs::write(folder.join(format!("{}.conf", router.name)), config(at)).unwrap();
    }
    let network = Document::read(folder, None).unwrap().into_network();
    assert_eq!(network.unmodelled, []);
    network
}

/// Returns the number of routes that were compared.
fn prove(seed: u64, folder: &Path) -> Result<usize, String> {
    let plan = Plan::new(seed);
    let written = read(&folder.join("written"), &plan, |at| plan.routers[at].config());
    let lab = Lab::start(&plan);
    let shown = read(&folder.join("shown"), &plan, |at| lab.running_config(at));
    let intact = our_tables(&shown, &[]);
    if our_tables(&written, &[]) != intact {
        return Err("the configs as written and as FRR shows them give different routes".into());
    }
    let keep_evidence = |problem| {
        fs::write(folder.join("state.txt"), lab.state()).unwrap();
        problem
    };
    await_agreement(&lab, &intact).map_err(keep_evidence)?;

    let interface = generate::interface(plan.failing_link);
    let has_interface = |end: &LinkEnd| end.interface.as_ref() == Some(&interface);
    let link = shown.link_ids().find(|&link| shown[link].ends.iter().any(has_interface)).unwrap();
    let failed = our_tables(&shown, &[Failure::Link(link)]);
    lab.fail_link(plan.failing_link);
    await_agreement(&lab, &failed)
        .map_err(|problem| keep_evidence(format!("without {interface}:\n{problem}")))?;
    Ok(intact.len() + failed.len())
}

#[test]
fn next_hops_equal_frrs_before_and_after_a_link_fails() {
    if !need(&[Judge::Frr, Judge::Netns]) {
        return;
    }
    let range = env::var("FLOWGAUGE_FRR_SEEDS").unwrap_or("0..4".into());
    let (first, end) =
        range.split_once("..").expect("FLOWGAUGE_FRR_SEEDS is a range such as 0..60");
    let seeds = Mutex::new(first.parse::<u64>().unwrap()..end.parse().unwrap());
    let next_seed = || seeds.lock().unwrap().next();
    let work = || {
        let agrees = |&seed: &u64| {
            let folder = tempfile::tempdir().unwrap();
            let outcome = prove(seed, folder.path());
            match &outcome {
                Ok(routes) => println!("seed {seed}: {routes} routes agree"),
                Err(problem) => {
                    println!("seed {seed} differs; see {}\n{problem}", folder.keep().display())
                }
            }
            outcome.is_ok()
        };
        std::iter::from_fn(next_seed).filter(|seed| !agrees(seed)).collect::<Vec<_>>()
    };
    let differing: Vec<u64> = thread::scope(|scope| {
        let workers: Vec<_> = (0..LABS_AT_ONCE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(differing.is_empty(), "FRR differs on the seeds {differing:?}");
}
