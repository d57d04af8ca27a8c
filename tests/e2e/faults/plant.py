"""A cluster of two nodes with its devices and a broker, in which every part and every route can fail."""

import os
import signal
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import yaml

from faults import meter
from faults.ledger import Ledger
from faults.schedule import NODES, Fault, Round, Wish
from faults.user import LINKS, User
from harness.api import Watch
from harness.broker import Broker
from harness.links import MODBUS, link_manifest
from harness.processes import Process, Workspace, peer
from harness.proxy import Network, Route
from harness.servers import start_embedded, start_kubernetes
from harness.site import Node


class Plant:
    """`processes`, `routes` and `meters` are what a schedule's targets name."""

    def __init__(self, workspace: Workspace, server_kind: str, devices: int, *server_flags: str):
        self.workspace, self.server_kind = workspace, server_kind
        start_server = start_embedded if server_kind == "embedded" else start_kubernetes
        server, broker = start_server(workspace, *server_flags), Broker(workspace)
        self.api = server.api
        self._prepare_cluster()
        self.history = workspace.enter_context(Watch(self.api, LINKS))
        self.ledger = Ledger([self.backlogs_of(node) for node in NODES])
        self.meters = [workspace.enter_context(meter.Meter()) for _ in range(devices)]
        self.processes: dict[str, Process] = {"apiserver": server.process, "broker": broker.process}
        self._collector: Process | None = None

        self._network = workspace.enter_context(Network())
        self.routes: dict[str, Route] = {
            "adaptor>broker": self._network.route(broker.ports["tcp"], self.ledger.tap)
        }
        for device, each in enumerate(self.meters):
            self.routes[f"adaptor>device {device}"] = self._network.route(each.port)

        flags = ["--kubeconfig", self._kubeconfig_through("brain>apiserver"), "--metrics-addr", "0"]
        self.processes["brain"] = workspace.start_cuttle("brain", *flags)
        for node in NODES:
            self._start_node(node)
        self.users = [
            workspace.enter_context(User(self.api, partial(self._manifest, device)))
            for device in range(devices)
        ]

    def backlogs_of(self, node: str) -> Path:
        return self.workspace.folder / node / "backlogs"

    def state_of(self, node: str) -> Path:
        return self.workspace.folder / node / "state"

    def play(self, round_: Round) -> None:
        """Returns when the last fault has ended."""
        steps: list[tuple[float, Callable]] = []
        for fault in round_.faults:
            begin, end = self._switches(fault)
            steps += [(fault.at, begin), (fault.until, self.ledger.audit), (fault.until, end)]
        steps += [(each.at, partial(self.users[each.device].wants, each.wish)) for each in round_.changes]
        steps += [(each.at, self.meters[each.device].drift) for each in round_.drifts]
        began = time.monotonic()
        for at, step in sorted(steps, key=lambda step: step[0]):
            time.sleep(max(0, began + at - time.monotonic()))
            step()

    def collect_garbage(self, wanted: bool):
        """Kubernetes's collector is a program apart, which runs only while needed as it is costly."""
        if wanted and not self._collector and self.server_kind == "kubernetes":
            flags = ["--controllers=garbagecollector", "--leader-elect=false", "--secure-port=0"]
            self._collector = self.workspace.start(
                "collector", peer("kube-controller-manager"), f"--kubeconfig={self.api.kubeconfig}", *flags
            )
        elif self._collector and not wanted:
            self._collector.kill()
            self._collector = None

    def _switches(self, fault: Fault) -> tuple[Callable, Callable]:
        """What begins a fault, and what ends it."""
        if route := self.routes.get(fault.target):
            return (route.cut if fault.action == "cut" else route.freeze), route.mend
        if fault.target.startswith("device"):
            device = self.meters[int(fault.target.split()[1])]
            return device.switch_off, device.switch_on
        process = self.processes[fault.target]
        if fault.action == "pause":
            return lambda: os.kill(process.pid, signal.SIGSTOP), lambda: os.kill(process.pid, signal.SIGCONT)

        def kill():
            process.check()  # or a crash would pass for this kill
            process.kill()

        return kill, process.start

    def _prepare_cluster(self) -> None:
        printed = self.workspace.run(self.workspace.binary, "manifests", "crds").stdout
        crds = filter(None, yaml.load_all(printed, yaml.CSafeLoader))
        self.api.install_crds(
            [crd for crd in crds if crd["spec"]["names"]["kind"] in ("DeviceLink", MODBUS.kind)]
        )
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}
        self.api.create("/api/v1/namespaces/default/secrets", secret | {"stringData": {"password": "any"}})

    def _kubeconfig_through(self, route: str) -> Path:
        self.routes[route], kubeconfig = self._network.route_to_api(self.api, self.workspace.folder)
        return kubeconfig

    def _start_node(self, name: str):
        node = Node(self.api, self.workspace, name, self.workspace.folder / name).create()
        node.start_limb("--kubeconfig", self._kubeconfig_through(f"limb>apiserver {name}"))
        flags = ["--socket-dir", node.sockets, "--mqtt-store-dir", self.backlogs_of(name)]
        self.processes[f"limb {name}"] = node.limb
        self.processes[f"adaptor {name}"] = self.workspace.start_cuttle("adaptor", "modbus", *flags)

    def _manifest(self, device: int, wish: Wish) -> dict:
        """Every second link depends on a Secret."""
        client = {
            "server": f"tcp://127.0.0.1:{self.routes['adaptor>broker'].port}",
            "keepAlive": "2s",
            "pingTimeout": "1s",
            "maxReconnectInterval": "2s",
            "store": {"type": "File", "maxBytes": 1 << 20},
        }
        references = []
        if device % 2:
            client["basicAuth"] = {"username": "meter", "passwordRef": {"name": "login", "item": "password"}}
            references = [{"name": "login", "secret": {"name": "login"}}]
        port = self.routes[f"adaptor>device {device}"].port
        spec = {
            "parameters": {"syncInterval": "250ms", "timeout": f"{meter.TIMEOUT}s"},
            "protocol": {"tcp": {"endpoint": f"127.0.0.1:{port}", "workerID": 1}},
            "properties": meter.properties(wish.setpoint),
            "extension": {"mqtt": {"client": client, "message": {"topic": f"readings/{device}"}}},
        }
        return link_manifest(wish.name, wish.node, MODBUS, spec, references)
