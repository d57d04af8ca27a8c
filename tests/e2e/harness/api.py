"""Just enough of a Kubernetes client, sharing nothing with the one under test."""

import base64
import http.client
import json
import socket
import ssl
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from harness.waiting import PATIENCE, wait_for

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NODES = "/api/v1/nodes"
NETWORK_ERRORS = (OSError, http.client.HTTPException)


@dataclass
class Reply:
    code: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def body(self) -> dict:
        return json.loads(self.text)

    @property
    def refusal(self) -> tuple[int, str | None]:
        """The code, and the reason in the Status."""
        return self.code, self.body.get("reason")

    @property
    def faulty_fields(self) -> set[str]:
        """Those that a refusal names."""
        causes = self.body.get("details", {}).get("causes", [])
        return {cause.get("field", "<nil>") for cause in causes} - {"<nil>"}

    @property
    def warnings(self) -> list[str]:
        return [json.loads(value.split(" ", 2)[2]) for value in self.headers.get_all("Warning", [])]


class Api:
    def __init__(self, kubeconfig: Path):
        self.kubeconfig = kubeconfig
        config = yaml.safe_load(kubeconfig.read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.url = cluster["server"]
        self._tls = ssl.create_default_context(
            cadata=base64.b64decode(cluster["certificate-authority-data"]).decode()
        )
        self._headers = {"Authorization": f"Bearer {user['token']}"} if "token" in user else {}
        if "client-key-data" in user:
            identity = kubeconfig.with_name("test-client.pem")
            parts = (base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key"))
            identity.write_bytes(b"\n".join(parts))
            self._tls.load_cert_chain(identity)

    def send(
        self, method: str, path: str, body=None, timeout=PATIENCE, headers: dict | None = None
    ) -> http.client.HTTPSConnection:
        """A body of bytes goes as it is, and any other as JSON."""
        connection = http.client.HTTPSConnection(
            urlsplit(self.url).netloc, context=self._tls, timeout=timeout
        )
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(
            method, path, payload, self._headers | {"Content-Type": content_type} | (headers or {})
        )
        return connection

    def ask(self, method: str, path: str, body=None, headers: dict | None = None) -> Reply:
        """Gives the reply, even a refusal."""
        with closing(self.send(method, path, body, headers=headers)) as connection:
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())

    def status_of(self, path: str) -> int | None:
        """None while the server cannot be reached."""
        with suppress(*NETWORK_ERRORS), closing(self.send("GET", path)) as connection:
            return connection.getresponse().status
        return None

    def _call(self, method: str, path: str, body=None):
        reply = self.ask(method, path, body)
        if method == "GET" and reply.code == 404:
            return None
        assert reply.code < 300, f"{method} {path}: {reply.code} {reply.text}"
        return reply.body

    def get(self, path: str) -> dict | None:
        return self._call("GET", path)

    def create(self, collection: str, body: dict) -> dict:
        return self._call("POST", collection, body)

    def replace(self, path: str, body: dict) -> dict:
        return self._call("PUT", path, body)

    def patch(self, path: str, changes: dict) -> dict:
        return self._call("PATCH", path, changes)

    def delete(self, path: str):
        self._call("DELETE", path)

    def install_crds(self, crds: list[dict]):
        for crd in crds:
            self.create(CRDS, crd)
        for crd in crds:
            spec = crd["spec"]
            self.wait_until_served(
                f"/apis/{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['plural']}"
            )

    def wait_until_served(self, path: str):
        wait_for(lambda: self.status_of(path) == 200, f"{path} to be served")


class Watch:
    """Records a collection's events in the background, through restarts of the server."""

    def __init__(self, api: Api, collection: str):
        self.events: list[dict] = []
        self._api, self._collection = api, collection
        self._version = api.get(collection)["metadata"]["resourceVersion"]
        self._socket = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._record, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        while self._thread.is_alive():
            with suppress(OSError):
                if self._socket:
                    socket.socket.shutdown(self._socket, socket.SHUT_RDWR)
            self._thread.join(0.05)

    def versions_up_to(self, latest: dict) -> list[dict]:
        """Every state of one object, ending in `latest`."""
        uid, version = latest["metadata"]["uid"], latest["metadata"]["resourceVersion"]

        def states():
            seen = [event["object"] for event in self.events if event["object"]["metadata"]["uid"] == uid]
            return any(state["metadata"]["resourceVersion"] == version for state in seen) and seen

        return wait_for(states, f"version {version} on the watch")

    def _record(self):
        while not self._stopping.is_set():
            with suppress(*NETWORK_ERRORS, json.JSONDecodeError):
                self._read_stream()
            self._stopping.wait(0.1)

    def _read_stream(self):
        path = f"{self._collection}?watch=true&resourceVersion={self._version}"
        with closing(self._api.send("GET", path, timeout=None)) as connection:
            self._socket = connection.sock
            reply = connection.getresponse()
            if reply.status == 410:
                self._version = ""
            for event in map(json.loads, reply if reply.status == 200 else []):
                if event["type"] == "ERROR":
                    self._version = ""
                    return
                self._version = event["object"]["metadata"]["resourceVersion"]
                self.events.append(event)
