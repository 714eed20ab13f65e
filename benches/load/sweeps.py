"""Times failure sweeps on the DEFO instances, beside NetGraph placing the demands once.

Usage: sweeps.py FLOWGAUGE FOLDER, where FOLDER holds rf1239 and rf1755 as .graph and
.demands. Needs `pip install ngraph`.
"""

import json
import re
import sys
import time
from pathlib import Path

from measure import median, row, run
from ngraph import Link, Network, Node
from ngraph.analysis.functions import (
    build_demand_placement_inputs,
    demand_placement_analysis,
)

REPEATS = 5
# NetGraph caps load at capacity, and flowgauge does not.
AMPLE_CAPACITY = 1e14


def table(path: Path, section: str) -> list[list[str]]:
    """The rows of one section of a REPETITA file."""
    lines = [line.split() for line in path.read_text().splitlines() if line.strip()]
    start = next(at for at, line in enumerate(lines) if line[0] == section)
    return lines[start + 2 :][: int(lines[start][1])]


def netgraph_seconds(graph: Path, demands: Path) -> tuple[float, list[float]]:
    """The time to prepare, and the times to place the prepared demands."""
    network = Network()
    for node in range(len(table(graph, "NODES"))):
        network.add_node(Node(f"n{node}"))
    # NetGraph adds each link's reverse, and these instances have symmetric metrics.
    for _, source, target, weight, *_ in table(graph, "EDGES"):
        if int(source) < int(target):
            ends = f"n{source}", f"n{target}"
            network.add_link(Link(*ends, capacity=AMPLE_CAPACITY, cost=int(weight)))
    config = [
        {
            "source": f"^{re.escape(f'n{source}')}$",
            "target": f"^{re.escape(f'n{target}')}$",
            "volume": float(volume),
            "mode": "pairwise",
            "flow_policy": "SHORTEST_PATHS_ECMP",
        }
        for _, source, target, volume in table(demands, "DEMANDS")
        if source != target
    ]
    start = time.perf_counter()
    context, expansion, ids = build_demand_placement_inputs(network, config)
    preparing = time.perf_counter() - start
    placing = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = demand_placement_analysis(
            network,
            set(),
            set(),
            config,
            context=context,
            expansion=expansion,
            resolved_ids=ids,
        )
        placing.append(time.perf_counter() - start)
        if result.summary.overall_ratio < 0.999999:
            sys.exit("NetGraph did not place all demands")
    return preparing, placing


def main(flowgauge: str, folder: Path) -> None:
    for name, up_to in [("rf1239", "1"), ("rf1755", "2")]:
        graph, demands = folder / f"{name}.graph", folder / f"{name}.demands"
        check: list[str | Path] = [flowgauge, "load", "check", graph, "--flows", demands]
        sweep = ["--fail", "links", "--up-to", up_to, "--format", "json"]
        timed = median([run(*check, *sweep) for _ in range(REPEATS)])
        scenarios = json.loads(timed.output)["failures"]["scenarios"]
        row(f"{name}, {scenarios} sets of up to {up_to} failed links", timed)
    preparing, placing = netgraph_seconds(folder / "rf1239.graph", folder / "rf1239.demands")
    row(
        "NetGraph, rf1239 with nothing failed",
        f"{sorted(placing)[REPEATS // 2]:.3f} s to place, after {preparing:.1f} s to prepare",
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
