#!/usr/bin/env python3
"""Measures the embedded API server beside kube-apiserver with etcd, one after the other.

kube-apiserver and etcd come from the folder in KUBE_BIN, or from PATH. Both servers sync each write
to the disk that holds --folder, and are driven by the same client over HTTPS on loopback.
"""

import argparse
import asyncio
import http.client
import itertools
import json
import os
import re
import secrets
import shutil
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
LINKS = "/apis/edge.cattle.io/v1alpha1/namespaces/default/devicelinks"
PATIENCE = 120  # seconds


def unused_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        return int(placeholder.getsockname()[1])


@dataclass
class Server:
    """The processes that make up one server. They end with `cleanup`."""

    folder: Path
    cleanup: ExitStack
    port: int = field(default_factory=unused_port)
    token: str = field(default_factory=secrets.token_hex)
    tls: ssl.SSLContext = field(default_factory=lambda: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    processes: list[subprocess.Popen[bytes]] = field(default_factory=list)

    def spawn(self, *argv: object) -> None:
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen([str(word) for word in argv], stdout=log, stderr=log)
        self.processes.append(process)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)

    def wait_for(self, what: str, holds: Callable[[], bool]) -> None:
        began, waited = time.monotonic(), 0.0
        while waited < PATIENCE and all(process.poll() is None for process in self.processes):
            with suppress(OSError, http.client.HTTPException):
                if holds():
                    return
            waited = time.monotonic() - began
            time.sleep(0.001 + waited / 50)  # precise to 2%, without keeping a slow starter busy
        sys.exit(f"{(self.folder / 'log').read_text()[-2000:]}\ngave up waiting for {what}")

    def ask(self, method: str, path: str, yaml: str | None = None) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/yaml"}
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls)) as connection:
            connection.request(method, path, yaml and yaml.encode(), headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def wait_until_served(self, path: str) -> None:
        self.wait_for(path, lambda: self.ask("GET", path)[0] == 200)

    def mebibytes(self, measure: str) -> float:
        """Sums a line of /proc/PID/smaps_rollup."""
        status = "".join(Path(f"/proc/{each.pid}/smaps_rollup").read_text() for each in self.processes)
        return sum(map(int, re.findall(rf"\n{measure}:\s*(\d+) kB", status))) / 1024


def find_program(name: str) -> str:
    search = os.pathsep.join([os.environ.get("KUBE_BIN", ""), os.environ["PATH"]])
    return shutil.which(name, path=search) or sys.exit(f"{name} is neither in KUBE_BIN nor on PATH")


def start_cuttle(server: Server, cuttle: Path) -> float:
    """Gives the seconds until it is ready. They include making its keys."""
    data = server.folder / "data"
    began = time.monotonic()
    server.spawn(cuttle, "apiserver", "--data-dir", data, "--listen", f"127.0.0.1:{server.port}")
    server.wait_for("the kubeconfig", (data / "kubeconfig").exists)
    server.token = (data / "admin.token").read_text().strip()
    server.tls.load_verify_locations(data / "ca.crt")
    server.wait_until_served("/readyz")
    return time.monotonic() - began


def start_kubernetes(server: Server) -> float:
    """Gives the seconds until it is ready. Its keys are made beforehand."""
    key, certificate, tokens = (server.folder / name for name in ("key", "certificate", "tokens"))
    recipe = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=bench -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*recipe.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tokens.write_text(f"{server.token},bench,bench,system:masters\n")
    server.tls.load_verify_locations(certificate)
    etcd, apiserver, etcd_port = find_program("etcd"), find_program("kube-apiserver"), unused_port()
    etcd_url = f"http://127.0.0.1:{etcd_port}"

    def etcd_listens() -> bool:
        socket.create_connection(("127.0.0.1", etcd_port)).close()
        return True

    began = time.monotonic()
    server.spawn(
        etcd,
        f"--data-dir={server.folder / 'data'}",
        "--listen-peer-urls=http://127.0.0.1:0",
        *(f"--{flag}-client-urls={etcd_url}" for flag in ("listen", "advertise")),
    )
    server.wait_for("etcd", etcd_listens)  # or kube-apiserver would lose a second to its back-off
    server.spawn(
        apiserver,
        f"--etcd-servers={etcd_url}",
        f"--secure-port={server.port}",
        f"--tls-cert-file={certificate}",
        f"--token-auth-file={tokens}",
        *(f"--{use}-key-file={key}" for use in ("tls-private", "service-account", "service-account-signing")),
        *(f"--{use}-address=127.0.0.1" for use in ("bind", "advertise")),
        "--authorization-mode=RBAC",
        "--endpoint-reconciler-type=none",
        "--service-account-issuer=bench",
        "--service-cluster-ip-range=10.0.0.0/24",
    )
    server.wait_until_served("/readyz")
    return time.monotonic() - began


def link_request(server: Server, number: int) -> bytes:
    link = {
        "apiVersion": "edge.cattle.io/v1alpha1",
        "kind": "DeviceLink",
        "metadata": {"name": f"fan-{number}"},
        "spec": {
            "adaptor": {"node": "edge-worker", "name": "adaptors.edge.cattle.io/dummy"},
            "model": {"apiVersion": "devices.edge.cattle.io/v1alpha1", "kind": "DummySpecialDevice"},
            "template": {"spec": {"protocol": {"location": f"room {number}"}, "gear": "slow", "on": True}},
        },
    }
    body = json.dumps(link)
    return (
        f"POST {LINKS} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {server.token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


async def create_links(server: Server, requests: Iterator[bytes], writers: int) -> float:
    """Gives the seconds taken. It speaks HTTP itself, as a library would be slower than the server."""

    async def send_in_turn(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            for request in requests:
                writer.write(request)
                head = await reader.readuntil(b"\r\n\r\n")
                length = re.search(rb"(?i)content-length: (\d+)", head)
                body = await (
                    reader.readexactly(int(length[1])) if length else reader.readuntil(b"\n0\r\n\r\n")
                )
                if not head.startswith(b"HTTP/1.1 201"):
                    raise RuntimeError(f"a link was refused: {head + body!r}")

    connections = [
        await asyncio.open_connection("127.0.0.1", server.port, ssl=server.tls) for _ in range(writers)
    ]
    began = time.monotonic()
    await asyncio.gather(*itertools.starmap(send_in_turn, connections))
    return time.monotonic() - began


def creations_a_second(server: Server, options: argparse.Namespace) -> float:
    crds = subprocess.check_output([options.cuttle, "manifests", "crds"], text=True).split("\n---\n")
    server.ask("POST", CRDS, next(crd for crd in crds if "name: devicelinks.edge.cattle.io" in crd))
    server.wait_until_served(LINKS)
    time.sleep(options.settle)  # kube-apiserver holds back the writes to a new resource
    requests = [link_request(server, number) for number in range(options.links)]
    seconds = asyncio.run(create_links(server, iter(requests), options.writers))
    stored = len(json.loads(server.ask("GET", LINKS)[1])["items"])
    if stored != len(requests):
        sys.exit(f"{len(requests)} links were acknowledged, and {stored} are listed")
    return stored / seconds


def measure(start: Callable[[Server], float], options: argparse.Namespace) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=options.folder) as folder, ExitStack() as cleanup:
        server = Server(Path(folder), cleanup)
        figures = {"First start, ms": start(server) * 1000}
        server.wait_until_served("/api/v1/namespaces/default")
        time.sleep(options.settle)
        figures["Idle memory (RSS), MiB"] = server.mebibytes("Rss")
        figures["The same, sharing out shared pages (PSS), MiB"] = server.mebibytes("Pss")
        figures["The same without mapped files, MiB"] = server.mebibytes("Anonymous")
        figures["Durable link creations a second"] = creations_a_second(server, options)
    return figures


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


def main() -> None:
    options = parse_options()
    starts = (lambda server: start_cuttle(server, options.cuttle), start_kubernetes)
    rounds = [[measure(start, options) for start in starts] for _ in range(options.rounds)]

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
    main()
