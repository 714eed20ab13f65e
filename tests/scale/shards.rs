//! Shards merge to the result of one run, and only when all of them are there.

use crate::Desk;

const SWEEP: &str = "load check net --fail links --up-to 2";

fn with_shards() -> Desk {
    let desk = Desk::new();
    for index in 1..=3 {
        desk.succeed(&format!("{SWEEP} --shard {index}/3 --shard-out s{index}"));
    }
    desk
}

#[test]
fn a_merged_check_is_the_local_one_even_from_another_folder() {
    let (desk, elsewhere) = (with_shards(), Desk::new());
    std::fs::rename(elsewhere.path("net"), elsewhere.path("copy")).unwrap();
    elsewhere.succeed("load baseline copy --out base");
    elsewhere.succeed(
        "load check copy --fail links --up-to 2 --baseline base --shard 2/3 --shard-out s2",
    );
    std::fs::copy(elsewhere.path("s2"), desk.path("s2")).unwrap();
    let (whole, merged) = (desk.check(""), desk.check("--merge s3 s1 s2"));
    assert_eq!((merged.status, merged.stdout), (1, whole.stdout));
}

#[test]
fn shards_that_are_missing_repeated_or_foreign_are_refused() {
    let desk = with_shards();
    desk.refuse(&format!("{SWEEP} --merge s1 s3"), "shard 2/3 is missing");
    desk.refuse(&format!("{SWEEP} --merge s1 s2"), "shard 3/3 is missing");
    desk.refuse(&format!("{SWEEP} --merge s1 s2 s3 s2"), "shard 2/3 is repeated");
    desk.succeed(&format!("{SWEEP} --shard 2/2 --shard-out half"));
    desk.refuse(&format!("{SWEEP} --merge s1 half"), "of another split");
    desk.refuse(&format!("{SWEEP} --shard 4/3 --shard-out s4"), "I from 1 to N");
    desk.refuse(
        &format!("{SWEEP} --max-util 99% --merge s1 s2 s3"),
        "s1 is a shard of other inputs",
    );
    for (file, old, new) in
        [("net/network.yaml", "metric: 2", "metric: 3"), ("net/late.csv", "10.0.0.1", "30.0.0.1")]
    {
        desk.edit(file, old, new);
        desk.refuse(&format!("{SWEEP} --merge s1 s2 s3"), "s1 is a shard of other inputs");
        desk.edit(file, new, old);
    }
}

#[test]
fn a_lost_shard_is_named_and_prevents_a_pass() {
    let desk = Desk::new();
    let run = desk.run(&format!("{SWEEP} --lost-shard '1/1:out of memory'"));
    assert!(
        run.status == 3 && run.stdout.contains("out of memory"),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

#[test]
fn an_ingest_in_shards_is_the_whole_ingest() {
    let desk = Desk::new();
    // Two files among three shards leave one shard with nothing.
    for index in 1..=3 {
        desk.succeed(&format!("load ingest net --shard {index}/3 --out s{index}"));
    }
    desk.succeed("load merge s2 s1 s3 --out whole");
    let run = desk.check("--store whole");
    assert_eq!((run.stdout, run.stderr), (desk.check("").stdout, String::new()));

    desk.refuse("load check net --store s2", "only shard 2/3");
    desk.refuse("load merge s2 s3 --out more", "shard 1/3 is missing");
    desk.refuse("load merge s1 s2 s3 s3 --out more", "shard 3/3 is repeated");
    desk.succeed("load ingest net --bin 2m --shard 3/3 --out s3");
    desk.refuse("load merge s1 s2 s3 --out more", "s3 is a shard of other inputs");
}
