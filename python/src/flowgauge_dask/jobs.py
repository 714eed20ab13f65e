"""`check` and `ingest` as shards on a cluster, and a merge by the local binary."""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .cluster import Cluster


class CommandFailed(Exception):
    """The local binary has failed, and has said why."""

    def __init__(self, status: int) -> None:
        self.status = status


def take(arguments: list[str], *flags: str) -> tuple[list[str], list[str]]:
    """Splits off `flags` with their values, as `--flag=value`, from the other arguments."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in flags:
        parser.add_argument(flag, dest=flag, action="append", default=[])
    found, rest = parser.parse_known_args(arguments)
    return [f"{flag}={value}" for flag in flags for value in vars(found)[flag]], rest


@dataclass(frozen=True)
class Inputs:
    """What a command reads, according to the binary."""

    network: str
    files: list[Path]
    flows: list[Path]
    #: The folder behind `--base`. Workers have no git repository to find a revision in.
    base: str | None
    sweeps: bool

    def for_workers(self, arguments: list[str]) -> list[str]:
        given, rest = take(arguments, "--base")
        return [*rest, f"--base={self.base}"] if given and self.base else arguments


@dataclass(frozen=True)
class Local:
    """The binary on this machine, and a folder that lasts as long as the command."""

    binary: str
    scratch: Path

    def run(self, *arguments: str | Path) -> int:
        return subprocess.run([self.binary, "load", *arguments], check=False).returncode

    def output(self, *arguments: str | Path) -> str:
        """Runs a step whose messages matter only if it fails, since the last step repeats them."""
        step = subprocess.run(
            [self.binary, "load", *arguments], check=False, capture_output=True, text=True
        )
        if step.returncode != 0:
            sys.stderr.write(step.stderr)
            raise CommandFailed(step.returncode)
        return step.stdout

    def inputs(self, arguments: list[str]) -> Inputs:
        listed = json.loads(self.output("check", *arguments, "--list-inputs", self.scratch))
        files, flows = (
            [Path(file).absolute() for file in listed[key]] for key in ("files", "flows")
        )
        return Inputs(listed["network"], files, flows, listed["base"], listed["sweeps"])


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def ingest_shards(cluster: Cluster, local: Local, inputs: Inputs, source: list[str]) -> list[Path]:
    """Stores that together hold all the flows. What workers cannot read is read here."""
    folder = local.scratch / "stores"
    if not cluster.sees(inputs.flows):
        warn("not every worker has the flow files at the same paths, so they are read here")
        local.output("ingest", *source, "--shard=1/1", "--out", folder / "1")
        return [folder / "1"]
    with cluster.workspace(inputs.files, inputs.flows) as workspace:
        shards = cluster.run(workspace, ["ingest", *inputs.for_workers(source)], "--out", folder)
    count = len(shards.done) + len(shards.lost)
    for number, error in shards.lost.items():
        # Bad input fails here too, and then ends the command as it would a local one.
        local.output("ingest", *source, f"--shard={number}/{count}", "--out", folder / str(number))
        warn(f"shard {number}/{count} of the flows was read here, because it kept failing: {error}")
    return [folder / str(number) for number in range(1, count + 1)]


def ingest(cluster: Cluster, local: Local, inputs: Inputs, arguments: list[str]) -> int:
    merging, _ = take(arguments, "--out", "--bin", "--busiest")
    _, source = take(arguments, "--out", "--busiest")
    return local.run("merge", *ingest_shards(cluster, local, inputs, source), *merging)


def check(cluster: Cluster, local: Local, inputs: Inputs, arguments: list[str]) -> int:
    files = inputs.files
    if not take(arguments, "--store", "--baseline")[0]:
        source, _ = take(arguments, "--flows", "--default-capacity", "--base", "--bin")
        store = local.scratch / "flows.store"
        shards = ingest_shards(cluster, local, inputs, [inputs.network, *source])
        local.output("merge", *shards, "--out", store)
        arguments, files = [*arguments, f"--store={store}"], [*files, store]
    if not inputs.sweeps:
        return local.run("check", *arguments)

    with cluster.workspace(files, []) as workspace:
        command = ["check", *inputs.for_workers(arguments)]
        swept = cluster.run(workspace, command, "--shard-out", local.scratch / "findings")
    count = len(swept.done) + len(swept.lost)
    lost = [
        f"--lost-shard={number}/{count}:{error}" for number, error in sorted(swept.lost.items())
    ]
    done = [f"--merge={path}" for _, path in sorted(swept.done.items())]
    return local.run("check", *arguments, *lost, *done)
