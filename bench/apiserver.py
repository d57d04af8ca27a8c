#!/usr/bin/env python3
"""Measures the embedded API server beside kube-apiserver with etcd, one after the other.

kube-apiserver and etcd come from the folder in KUBE_BIN, or from PATH. Both servers sync each write
to the disk that holds --folder, and are driven by the same client over HTTPS on loopback.
"""

import argparse
import json
import os
import statistics
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from testbed.meters import LINKS
from testbed.processes import Failure, Workspace, run_to_the_end
from testbed.products import Cuttle
from testbed.servers import Server, install_crds, start_embedded, start_kubernetes

Start = Callable[[Workspace], Awaitable[Server]]


def link(number: int) -> str:
    spec = {
        "adaptor": {"node": "edge-worker", "name": "adaptors.edge.cattle.io/dummy"},
        "model": {"apiVersion": "devices.edge.cattle.io/v1alpha1", "kind": "DummySpecialDevice"},
        "template": {"spec": {"protocol": {"location": f"room {number}"}, "gear": "slow", "on": True}},
    }
    head = {"apiVersion": "edge.cattle.io/v1alpha1", "kind": "DeviceLink"}
    return json.dumps({**head, "metadata": {"name": f"fan-{number}"}, "spec": spec})


async def creations_a_second(space: Workspace, server: Server, options: argparse.Namespace) -> float:
    await install_crds(space, server.api, Cuttle(options.cuttle).crds(), LINKS)
    await space.sleep(options.settle)  # kube-apiserver holds back the writes to a new resource
    links = [link(number) for number in range(options.links)]
    seconds = await server.api.create_all(LINKS, links, options.writers)
    stored = len((await server.api.get(LINKS))["items"])
    if stored != len(links):
        raise Failure(f"{len(links)} links were acknowledged, and {stored} are listed")
    return stored / seconds


async def measure(start: Start, options: argparse.Namespace) -> dict[str, float]:
    async with Workspace(options.folder) as space:
        server = await start(space)
        await space.sleep(options.settle)
        return {
            "First start, ms": server.seconds_to_start * 1000,
            "Idle memory (RSS), MiB": server.processes.mebibytes("Rss"),
            "The same, sharing out shared pages (PSS), MiB": server.processes.mebibytes("Pss"),
            "The same without mapped files, MiB": server.processes.mebibytes("Anonymous"),
            "Durable link creations a second": await creations_a_second(space, server, options),
        }


def parse_options() -> argparse.Namespace:
    build = Path(__file__).resolve().parents[1] / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuttle", type=Path, default=build / "release/cuttle", help="the program")
    parser.add_argument("--folder", type=Path, default=build, help="where to keep the data; not a RAM disk")
    parser.add_argument("--rounds", type=int, default=3, help="the table has their medians")
    parser.add_argument("--links", type=int, default=5000, help="to create in each round")
    parser.add_argument("--writers", type=int, default=32, help="connections that create them")
    parser.add_argument("--settle", type=float, default=10, help="idle seconds before each measurement")
    return parser.parse_args()


async def compare(options: argparse.Namespace) -> None:
    starts: list[Start] = [partial(start_embedded, cuttle=options.cuttle), start_kubernetes]
    rounds = [[await measure(start, options) for start in starts] for _ in range(options.rounds)]

    print("| | Cuttle | kube-apiserver and etcd | Ratio |\n|---|---|---|---|")
    for label in rounds[0][0]:
        ours, theirs = (statistics.median(each[side][label] for each in rounds) for side in (0, 1))
        ratio = f"{ours / theirs:.1f} times" if ours > theirs else f"1/{theirs / ours:.1f}"
        print(f"| {label} | {ours:,.1f} | {theirs:,.1f} | {ratio} |")
    print(
        f"\nMedians of {options.rounds} rounds of {options.links:,} links from {options.writers} writers, "
        f"on {len(os.sched_getaffinity(0))} cores."
    )


if __name__ == "__main__":
    run_to_the_end(compare(parse_options()))
