"""What leads on to a kubelet, a pod or a service. Each of those is a loopback server of the test's own."""

import base64
import hashlib
import json
import ssl
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from harness.api import NODES
from harness.servers import make_certificate, start_embedded

WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
SPDY = {"Connection": "Upgrade", "Upgrade": "SPDY/3.1"}


class Backend(BaseHTTPRequestHandler):
    """Tells each caller what it asked. After an upgrade it echoes, or plays a command that succeeds."""

    protocol_version = "HTTP/1.1"

    def answer(self):
        url = urlsplit(self.path)
        self.asked = {
            "method": self.command,
            "path": url.path,
            "query": parse_qs(url.query),
            "body": self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(),
        }
        self.server.seen.append(self)
        self.close_connection = True
        {"websocket": self.play_command, "SPDY/3.1": self.echo, None: self.tell}[self.headers["Upgrade"]]()

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def start(self, code, headers):
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def tell(self):
        self.start(200, {"Connection": "close"})
        self.wfile.write(json.dumps(self.asked).encode() + b"\n")
        if "follow" in self.asked["query"]:
            self.server.more.wait()
            self.wfile.write(b"later\n")

    def echo(self):
        self.start(101, SPDY)
        with suppress(OSError):
            while data := self.rfile.read1():
                self.wfile.write(data)

    def play_command(self):
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode()).digest()
        agreed = {"Accept": base64.b64encode(digest).decode(), "Protocol": "v5.channel.k8s.io"}
        self.start(
            101, SPDY | {"Upgrade": "websocket"} | {f"Sec-WebSocket-{k}": v for k, v in agreed.items()}
        )
        output = " ".join(self.asked["query"]["command"]).encode()
        for message in (b"\x01" + output, b'\x03{"status": "Success"}'):
            self.wfile.write(bytes([0x82, len(message)]) + message)
        self.wfile.write(b"\x88\x02\x03\xe8")
        with suppress(OSError):
            self.rfile.read()

    def log_message(self, *_):
        pass


def node_of(kubelet, name):
    status = {
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.server_port}},
    }
    return {"metadata": {"name": name}, "status": status}


@pytest.fixture
def serve(workspace):
    def start(tls=False, client_authority=None):
        server = workspace.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Backend))
        server.seen, server.more = [], threading.Event()
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*make_certificate(workspace, "backend", "/CN=backend"))
            if client_authority:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(client_authority)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        workspace.callback(server.shutdown)
        workspace.callback(server.more.set)
        return server

    return start


@pytest.fixture
def make_pod(api, namespace):
    api.ask("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": "default"}})

    def make(name, *containers, **spec):
        spec["containers"] = [{"name": container, "image": "plant"} for container in containers]
        api.create(f"/api/v1/namespaces/{namespace}/pods", {"metadata": {"name": name}, "spec": spec})
        return f"/api/v1/namespaces/{namespace}/pods/{name}"

    return make


@pytest.fixture
def kubelet(api, namespace, serve):
    """Its node has the namespace's name."""
    kubelet = serve(tls=True)
    api.create(NODES, node_of(kubelet, namespace))
    yield kubelet
    api.delete(f"{NODES}/{namespace}")


@pytest.fixture
def pod(make_pod, kubelet, namespace):
    return make_pod("pump", "main", nodeName=namespace)


def test_kubectl_logs(kubectl, kubelet, pod, namespace):
    asked = json.loads(kubectl("logs pump --tail=5 --timestamps").stdout)

    assert asked["path"] == f"/containerLogs/{namespace}/pump/main"
    assert asked["query"] == {"tailLines": ["5"], "timestamps": ["true"]}
    assert "Authorization" not in kubelet.seen[0].headers


def test_a_followed_log_comes_line_by_line(api, kubelet, pod):
    with closing(api.send("GET", f"{pod}/log?follow=true")) as connection:
        reply = connection.getresponse()
        assert json.loads(reply.readline())["query"] == {"follow": ["true"]}
        kubelet.more.set()
        assert reply.read() == b"later\n"


@pytest.mark.parametrize(
    ("asked", "path", "query"),
    [
        (
            "exec?command=ls&command=a+b&stdout=true&stdin=false",
            "/exec/{}/pump/main",
            {"command": ["ls", "a b"], "output": ["1"]},
        ),
        ("attach?stdin=1&tty=true", "/attach/{}/pump/main", {"input": ["1"], "tty": ["1"]}),
        ("portforward?ports=502,503", "/portForward/{}/pump", {"port": ["502,503"]}),
    ],
)
def test_an_upgrade_carries_bytes_both_ways(api, kubelet, pod, namespace, asked, path, query):
    with closing(api.send("POST", f"{pod}/{asked}", headers=SPDY)) as connection:
        stream = connection.sock.makefile("rwb")
        assert stream.readline().split()[1] == b"101"
        while stream.readline().strip():
            pass
        for message in (b"\x00\xff", bytes(range(256)) * 100):
            stream.write(message)
            stream.flush()
            assert stream.read(len(message)) == message
        stream.close()

    assert kubelet.seen[0].asked["path"] == path.format(namespace)
    assert kubelet.seen[0].asked["query"] == query


@pytest.mark.only("embedded")  # kube-apiserver would speak SPDY to the kubelet
def test_kubectl_exec_over_a_websocket(kubectl, pod):
    assert kubectl("exec pump -- echo hello").stdout == "echo hello"


def test_refusals(api, make_pod, pod, namespace):
    unplaced, pair = make_pod("unplaced", "main"), make_pod("pair", "a", "b", nodeName=namespace)
    for path, code, words in [
        (f"{pod}x/log", 404, "not found"),
        (f"{pod}/log?container=other", 400, "container other is not valid for pod pump"),
        (f"{pair}/log", 400, "choose one of: [a b]"),
        (f"{pod}/exec?command=ls&stdout=true", 400, "Upgrade request required"),
        (f"{unplaced}/exec?command=ls&stdout=true", 400, "does not have a host assigned"),
    ]:
        reply = api.ask("GET", path)
        assert (reply.code, words in reply.text) == (code, True), reply.text
    assert api.ask("GET", f"{unplaced}/log").code == 204


@pytest.mark.only("embedded")
def test_a_right_to_read_gives_no_shell(api, kubectl, kubelet, pod):
    kubectl("create role reader --verb=get --resource=pods,pods/log,pods/exec")
    kubectl("create rolebinding reader --role=reader --user=reader")
    reader = {"Impersonate-User": "reader"}

    assert api.ask("GET", f"{pod}/exec?command=ls", headers=reader | SPDY).code == 403
    assert api.ask("GET", f"{pod}/log", headers=reader).code == 200
    assert "Impersonate-User" not in kubelet.seen[0].headers


@pytest.mark.only("embedded")
@pytest.mark.parametrize(("authority", "code"), [("backend.crt", 200), ("client.crt", 503)])
def test_server_and_kubelet_check_each_other(workspace, serve, authority, code):
    certificate, key = make_certificate(workspace, "client", "/CN=client")
    kubelet = serve(tls=True, client_authority=certificate)
    flags = {
        "certificate-authority": workspace.folder / authority,
        "client-certificate": certificate,
        "client-key": key,
    }
    api = start_embedded(workspace, *(f"--kubelet-{name}={path}" for name, path in flags.items())).api
    api.create(NODES, node_of(kubelet, "edge"))
    spec = {"nodeName": "edge", "containers": [{"name": "main", "image": "plant"}]}
    api.create("/api/v1/namespaces/default/pods", {"metadata": {"name": "pump"}, "spec": spec})

    assert api.status_of("/api/v1/namespaces/default/pods/pump/log") == code


@pytest.mark.only("embedded")  # kube-apiserver proxies to no loopback address
class TestProxy:
    @pytest.mark.parametrize("scheme", ["http", "https"])
    def test_to_a_pod(self, api, make_pod, serve, scheme):
        backend, pod = serve(tls=scheme == "https"), make_pod("pump", "main")
        api.patch(f"{pod}/status", {"status": {"podIP": "127.0.0.1"}})
        proxy = pod.replace("pump", f"{scheme}:pump:{backend.server_port}") + "/proxy"

        reply = api.ask("PUT", f"{proxy}/set/a%20b?to=1", b"payload")

        assert reply.body == {
            "method": "PUT",
            "path": "/set/a%20b",
            "query": {"to": ["1"]},
            "body": "payload",
        }

    def test_to_a_services_ready_endpoints_in_turn(self, api, namespace, serve):
        root, backends = f"/api/v1/namespaces/{namespace}", [serve(), serve()]
        ports = [{"name": "web", "port": 80}, {"name": "idle", "port": 81}]
        api.create(f"{root}/services", {"metadata": {"name": "hmi"}, "spec": {"ports": ports}})
        subsets = [
            {"addresses": [{"ip": "127.0.0.1"}], "ports": [{"name": "web", "port": backend.server_port}]}
            for backend in backends
        ]
        api.create(f"{root}/endpoints", {"metadata": {"name": "hmi"}, "subsets": subsets})

        for port in ("web", "80"):
            assert api.get(f"{root}/services/hmi:{port}/proxy/")["path"] == "/"

        assert [len(backend.seen) for backend in backends] == [1, 1]
        for port in ("idle", "82"):
            assert api.ask("GET", f"{root}/services/hmi:{port}/proxy/").code == 503
