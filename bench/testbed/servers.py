"""The two API servers. Both sync each write to the disk that holds the workspace."""

import json
import secrets
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from testbed.api import Api
from testbed.processes import Group, Workspace, find_program, unused_port

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


@dataclass
class Server:
    api: Api
    processes: Group
    began: float
    seconds_to_start: float


async def _when_ready(space: Workspace, api: Api, processes: Group, began: float) -> Server:
    await space.wait_for("the API server", lambda: api.serves("/readyz"))
    server = Server(api, processes, began, time.monotonic() - began)
    await space.wait_for("the default namespace", lambda: api.serves("/api/v1/namespaces/default"))
    return server


async def start_embedded(
    space: Workspace, cuttle: Path, command: str = "apiserver", *flags: object
) -> Server:
    """Its start includes making its keys."""
    data, port = space.folder / "data", unused_port()
    began = time.monotonic()
    process = space.spawn(
        command, cuttle, command, "--data-dir", data, "--listen", f"127.0.0.1:{port}", *flags
    )
    await space.wait_for("the kubeconfig", (data / "kubeconfig").exists)
    api = Api(port, (data / "admin.token").read_text().strip(), data / "ca.crt")
    return await _when_ready(space, api, process, began)


async def start_kubernetes(space: Workspace) -> Server:
    """Its keys are made before its start is timed."""
    key, certificate, tokens = (space.folder / name for name in ("key", "certificate", "tokens"))
    recipe = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=bench -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*recipe.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    api = Api(unused_port(), secrets.token_hex(), certificate)
    tokens.write_text(f"{api.token},bench,bench,system:masters\n")
    etcd, apiserver, etcd_port = find_program("etcd"), find_program("kube-apiserver"), unused_port()
    etcd_url = f"http://127.0.0.1:{etcd_port}"

    def etcd_listens() -> bool:
        socket.create_connection(("127.0.0.1", etcd_port)).close()
        return True

    began = time.monotonic()
    processes = space.spawn(
        "etcd",
        etcd,
        f"--data-dir={space.folder / 'data'}",
        "--listen-peer-urls=http://127.0.0.1:0",
        *(f"--{flag}-client-urls={etcd_url}" for flag in ("listen", "advertise")),
    )
    await space.wait_for("etcd", etcd_listens)  # or kube-apiserver would lose a second to its back-off
    processes += space.spawn(
        "kube-apiserver",
        apiserver,
        f"--etcd-servers={etcd_url}",
        f"--secure-port={api.port}",
        f"--tls-cert-file={certificate}",
        f"--token-auth-file={tokens}",
        *(f"--{use}-key-file={key}" for use in ("tls-private", "service-account", "service-account-signing")),
        *(f"--{use}-address=127.0.0.1" for use in ("bind", "advertise")),
        "--authorization-mode=RBAC",
        "--endpoint-reconciler-type=none",
        "--service-account-issuer=bench",
        "--service-cluster-ip-range=10.0.0.0/24",
    )
    return await _when_ready(space, api, processes, began)


async def install_crds(space: Workspace, api: Api, manifests: str, *paths: str) -> None:
    """Installs those of the CRDs in `manifests` that serve `paths`."""
    for path in paths:
        _, _, group, *_, plural = path.split("/")
        crd = next(each for each in manifests.split("\n---\n") if f"name: {plural}.{group}" in each)
        await api.ask("POST", CRDS, crd, "application/yaml")

    async def all_served() -> bool:
        return all([await api.serves(f"{path}?resourceVersion=0") for path in paths])

    await space.wait_for("the CRDs", all_served)


async def add_node(api: Api, name: str) -> None:
    status = {"addresses": [{"type": "Hostname", "address": name}]}
    status["conditions"] = [{"type": "Ready", "status": "True"}]
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}
    await api.ask("POST", "/api/v1/nodes", json.dumps(node))
    await api.patch(f"/api/v1/nodes/{name}/status", {"status": status})
