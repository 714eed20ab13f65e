//! Nothing is lost to a kill, a full disk, a closed pipe or a careless `--out`.

use crate::checkout;

/// Each kind of output: a command that lacks only its `--out`, and a file that it then writes.
const WRITERS: [(&str, &str); 7] = [
    ("query compile queries/ddos.fq", "out/program.p4"),
    ("query experiment queries/ddos.fq --trace in.pcap --memory 8KiB --seeds 1", "out/summary.csv"),
    ("gen trace --duration 1s", "out"),
    ("gen wan --routers 40 --prefixes 500 --flows 500 --snapshots 1", "out/links.csv"),
    ("load ingest topologies/backbone", "out"),
    ("load baseline topologies/backbone", "out"),
    ("man", "out/flowgauge.1"),
];

#[test]
fn out_never_overwrites_a_file_of_the_users() {
    let sandbox = checkout();
    sandbox.run("flowgauge gen trace --duration 1s --out in.pcap").exits(0);
    for (command, file) in WRITERS {
        sandbox.write(file, "my notes");
        let run = sandbox.run(&format!("flowgauge {command} --out out")).exits(2);
        assert!(run.stderr.contains(file), "{command}: {}", run.stderr);
        assert_eq!(sandbox.read(file), "my notes");
        sandbox.run("rm -r out").exits(0);
    }
}

/// Past the limit on a file's size, a process is killed; if it ignores that, its write fails.
#[test]
fn a_kill_or_a_full_disk_in_mid_write_leaves_earlier_output_whole() {
    let sandbox = checkout();
    sandbox.run("flowgauge gen trace --duration 1s --out in.pcap").exits(0);
    let digests = || sandbox.run("find out -type f ! -path '*-partial-*' | sort | xargs cksum");
    for (command, _) in WRITERS {
        let command = format!("flowgauge {command} --out out");
        sandbox.run(&command).exits(0);
        let before = digests().stdout;
        sandbox.run(&format!("trap '' XFSZ; ulimit -f 1; {command}")).exits(2);
        assert_eq!(sandbox.run("find . -name '*-partial-*'").stdout, "", "{command}");
        sandbox.run(&format!("ulimit -c 0 -f 1; exec {command}")).exits(-1);
        assert_eq!(digests().stdout, before, "{command}");
        sandbox.run(&format!("{command} && rm -rf out .flowgauge-partial-*")).exits(0);
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_verdict_keeps_its_status() {
    let sandbox = checkout();
    sandbox.run("flowgauge gen trace --duration 1s --out in.pcap").exits(0);
    for (command, status) in [
        ("query run queries/traffic_matrix.fq --trace in.pcap --format jsonl", 0),
        ("query fields", 0),
        ("query explain queries/ddos.fq", 0),
        ("load routes topologies/sr-and-pbr --router A", 0),
        ("load check topologies/hidden-prefix --format html", 1),
        ("completions zsh", 0),
        ("man", 0),
    ] {
        let (_, closed) = std::io::pipe().map(|(reader, writer)| (drop(reader), writer)).unwrap();
        let run = sandbox.shell(&format!("flowgauge {command}")).stdout(closed).output().unwrap();
        let said = String::from_utf8_lossy(&run.stderr);
        assert_eq!(run.status.code(), Some(status), "{command}: {said}");
        assert!(!said.contains("error") && !said.contains("panic"), "{command}: {said}");
    }
}

#[test]
fn a_report_that_cannot_be_printed_is_no_pass() {
    checkout().run("flowgauge load check topologies/backbone > /dev/full").exits(2);
}

#[test]
fn no_color_wins_over_forced_colours() {
    let sandbox = checkout();
    sandbox.write("bad.fq", "query q = packets |> reduce(n = count() by ip.scr);");
    for command in ["query check bad.fq", "load check topologies/hidden-prefix", "load check none"]
    {
        let is_coloured = |variables: &str| {
            let run = sandbox.run(&format!("env -u NO_COLOR {variables} flowgauge {command} 2>&1"));
            run.stdout.contains('\x1b')
        };
        assert!(is_coloured("CLICOLOR_FORCE=1"), "{command}");
        assert!(!is_coloured("CLICOLOR_FORCE=1 NO_COLOR=1") && !is_coloured(""), "{command}");
    }
}
