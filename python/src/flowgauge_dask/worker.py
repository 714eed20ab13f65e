"""What runs on the workers. It travels by value, so they need the binary but not this package."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from distributed import Worker, WorkerPlugin, get_worker


class ShardError(Exception):
    """A shard's process failed. The message is what it printed."""


def version(binary: str) -> str:
    """What `binary --version` prints, or why it does not run."""
    try:
        return subprocess.run(
            [binary, "--version"], check=False, capture_output=True, text=True
        ).stdout.strip()
    except OSError as error:
        return f"no {binary} ({error.strerror})"


def sizes(paths: list[Path]) -> list[int | None]:
    """The size of each file, by which the client tells whether a worker sees the same ones."""
    return [path.stat().st_size if path.is_file() else None for path in paths]


@dataclass(eq=False)
class Workspace(WorkerPlugin):
    """A job's files under a private root, at the paths that they have on the client.

    As a plugin it also reaches workers that join or restart in mid-run.
    """

    name: str
    binary: str
    version: str
    threads: int
    cwd: Path
    #: Contents by absolute path, or `None` if workers use the client's own files.
    copies: dict[Path, bytes] | None
    #: Files that workers read where they are.
    links: list[Path]
    root: Path = Path("/")
    found_version: str = ""
    running: set[subprocess.Popen[str]] = field(default_factory=set)

    def setup(self, worker: Worker) -> None:
        self.found_version = version(self.binary)
        if self.copies is None:
            return
        self.root = Path(tempfile.mkdtemp(prefix="flowgauge-", dir=worker.local_directory))
        self.local(self.cwd).mkdir(parents=True, exist_ok=True)
        for path in [*self.copies, *self.links]:
            self.local(path).parent.mkdir(parents=True, exist_ok=True)
        for path in self.links:
            self.local(path).symlink_to(path)
        while self.copies:
            path, content = self.copies.popitem()
            self.local(path).write_bytes(content)

    def teardown(self, worker: Worker) -> None:
        for process in list(self.running):
            process.kill()
        if self.copies is not None:
            shutil.rmtree(self.root, ignore_errors=True)

    def local(self, path: Path) -> Path:
        return self.root / path.relative_to(path.anchor)

    def translate(self, argument: str) -> str:
        """Points an absolute path, alone or after `--flag=`, at the worker's copy."""
        flag, equals, value = (
            argument.partition("=") if argument[:2] == "--" else ("", "", argument)
        )
        is_copied = Path(value).is_absolute() and self.local(Path(value)).exists()
        return f"{flag}{equals}{self.local(Path(value))}" if is_copied else argument

    def run(self, arguments: list[str], out_flag: str) -> bytes:
        """Runs the binary, and returns the file that it writes for `out_flag`."""
        if self.found_version != self.version:
            raise ShardError(f"this worker has {self.found_version}, not {self.version}")
        with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as scratch:
            out = Path(scratch, "shard")
            options: dict[str, Any] = {
                "cwd": self.local(self.cwd),
                "env": os.environ | {"RAYON_NUM_THREADS": str(self.threads), "NO_COLOR": "1"},
                "stdout": subprocess.DEVNULL,
                "stderr": subprocess.PIPE,
            }
            command = [self.binary, "load", *map(self.translate, arguments), out_flag, str(out)]
            with subprocess.Popen(command, text=True, errors="replace", **options) as process:
                self.running.add(process)
                _, errors = process.communicate()
                self.running.discard(process)
            if process.returncode != 0:
                printed = errors.replace(f"{self.root}/", "/").strip()[-2000:]
                raise ShardError(f"exit status {process.returncode}: {printed}")
            return out.read_bytes()


def run_shard(workspace: str, arguments: list[str], out_flag: str) -> bytes:
    plugin: Any = get_worker().plugins[workspace]
    result: bytes = plugin.run(arguments, out_flag)
    return result
