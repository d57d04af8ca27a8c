"""The MQTT adaptor and the MQTT extension, against mosquitto."""

import base64
import json
import os
import signal
import time
import urllib.request
from datetime import datetime
from pathlib import Path

import pytest
import yaml

from harness.broker import SERVER_NAME, Broker
from harness.links import FAN, HEALTHY, MODBUS, UNHEALTHY, Link, Model, fan_spec, links_in, phase_of
from harness.plc import HOLDING, register
from harness.processes import free_port
from harness.waiting import wait_for, wait_until_equal

MQTT = Model("MQTTDevice", "mqttdevices", "mqtt")
EXAMPLES = Path(__file__).parents[2] / "examples/mqtt"
once = pytest.mark.only("embedded")


@pytest.fixture
def broker(workspace):
    return Broker(workspace)


class Edge:
    """The site's node, with an adaptor that may use the broker's socket."""

    def __init__(self, site, broker):
        self.site, self.metrics_address = site, f"127.0.0.1:{free_port()}"
        site.node.start_limb()
        flags = ["--socket-dir", site.node.sockets, "--mqtt-socket-dir", broker.folder]
        self.backlogs = site.workspace.folder / "backlogs"
        flags += ["--metrics-addr", self.metrics_address, "--mqtt-store-dir", self.backlogs]
        self.adaptor = site.workspace.start_cuttle("adaptor", *flags, "mqtt", "dummy", "modbus")

    def device(self, name: str, server: str, *properties, references=(), message=None, **client) -> Link:
        """By default it has the property `level`, on the topic plant/level."""
        protocol = {"pattern": "AttributedTopic"} | options(
            server, "plant/:path/:operator", message, **client
        )
        protocol["message"] |= {"operator": {"write": "set"}}
        spec = {"protocol": protocol, "properties": list(properties) or [{"name": "level"}]}
        return self.site.declare(name, MQTT, spec, references=references)

    def published(self, name: str, model: Model, spec: dict, server: str, message=None, **client) -> Link:
        extension = {"mqtt": options(server, "out/:name", message, **client)}
        return self.site.declare(name, model, spec | {"extension": extension})

    def has_stored(self, text: bytes) -> bool:
        return any(text in file.read_bytes() for file in self.backlogs.glob("*/0*"))

    def metric(self, name: str) -> float:
        with urllib.request.urlopen(f"http://{self.metrics_address}/metrics") as reply:
            samples = dict(line.rsplit(" ", 1) for line in reply.read().decode().splitlines())
        return float(samples[f"cuttle_mqtt_extension_{name}"])


@pytest.fixture
def edge(site, broker):
    return Edge(site, broker)


def options(server: str, topic: str, message=None, **client) -> dict:
    client = {"server": server, "maxReconnectInterval": "500ms"} | client
    return {"client": client, "message": {"topic": topic} | (message or {})}


def reads(link: Link, field="text", **wanted):
    wait_until_equal(lambda: {name: link.readings(field).get(name) for name in wanted}, wanted)


def secret(site, name: str, **items: str) -> list[dict]:
    site.create("Secret", name, stringData=items)
    return [{"name": name, "secret": {"name": name}}]


def level_in(heard) -> int:
    return int(json.loads(heard.payload)["properties"][0]["value"])


def test_the_examples_work(site, broker, edge):
    other = broker.client("home/lamp/set", "greenhouse/set/#", "readings/#")
    other.publish("home/lamp", '{"on":true,"light":{"level":40},"meters":[{"kind":"power","value":4.50}]}')
    other.publish("greenhouse/state/air/temperature", "21.5")
    for file in EXAMPLES.glob("*.yaml"):
        server = broker.url("login" if "basicAuth" in file.read_text() else "tcp")
        text = file.read_text().replace("tcp://127.0.0.1:1883", server).replace("edge-worker", site.node.name)
        for manifest in yaml.safe_load_all(text):
            is_link = manifest["kind"] == "DeviceLink"
            site.api.create(links_in(site.namespace) if is_link else f"{site.core}/secrets", manifest)

    lamp, greenhouse = (Link(site.api, site.namespace, name, MQTT) for name in ("lamp", "greenhouse"))
    reads(lamp.reaches(HEALTHY), on="true", level="40", power="4.50")
    reads(greenhouse.reaches(HEALTHY), "value", temperature="MjEuNQ==", vent=None)
    reads(greenhouse, "quality", temperature="Good", vent="Bad")
    first = {}
    while len(first) < 3:
        heard = other.next()
        first.setdefault(heard.topic, heard.payload)
    assert first == {
        "home/lamp/set": b'{"light":{"level":80},"on":true}',
        "greenhouse/set/vent": b'"open"',
        f"readings/{site.namespace}/published-fan": b'{"gear":"fast","rotatingSpeed":200}',
    }

    other.publish("home/lamp", '{"on":false}')
    reads(lamp, "value", on="ZmFsc2U=", level=None)
    reads(lamp, "error", on=None, level='the message has nothing at "light.level"')
    lamp.reaches(HEALTHY)


@once
def test_every_scheme_carries_values_both_ways(site, broker, edge):
    other = broker.client("plant/+/set")
    trusting = {"tlsConfig": {"caFilePEM": broker.pem("ca.crt")}}
    identity = secret(site, "identity", **{name: broker.pem(name) for name in ("client.crt", "client.key")})
    mutual = trusting["tlsConfig"] | {
        "certFilePEMRef": {"name": "identity", "item": "client.crt"},
        "keyFilePEMRef": {"name": "identity", "item": "client.key"},
        "serverName": SERVER_NAME,
    }
    routes = {
        "tcp": (broker.url(), {}),
        "old": (broker.url(), {"protocolVersion": 3}),
        "userinfo": (broker.url("login").replace("//", "//gardener:change%2Dme@"), {}),
        "ssl": (broker.url("tls", "ssl"), trusting),
        "tls": (broker.url("tls"), {"tlsConfig": {"insecureSkipVerify": True}}),
        "tcps": (broker.url("mutual", "tcps"), {"tlsConfig": mutual, "references": identity}),
        "ws": (broker.url("ws") + "/mqtt", {"httpHeaders": {"X-Plant": ["a", "b"]}}),
        "wss": (broker.url("wss"), trusting),
        "unix": (f"unix://{broker.socket}", {}),
    }
    values = {name: name for name in routes} | {"ws": "x" * 66_000}  # past a frame's 16-bit length
    links = []
    for name, (url, client) in routes.items():
        other.publish(f"plant/{name}", values[name])
        links.append(
            edge.device(name, url, {"name": name, "readOnly": False, "value": values[name]}, **client)
        )
    for link in links:
        encoded = base64.b64encode(values[link.name].encode()).decode()
        reads(link.reaches(HEALTHY), "value", **{link.name: encoded})
    heard = {other.next()[:2] for _ in routes}
    assert heard == {(f"plant/{name}/set", json.dumps(value).encode()) for name, value in values.items()}
    assert "(p1, c1, k30)" in broker.process.log()  # MQTT 3.1


@once
def test_a_refusal_names_its_cause_and_no_secret(site, broker, edge):
    ca = {"caFilePEM": broker.pem("ca.crt")}
    half = ca | {"certFilePEM": broker.pem("client.crt")}
    cases = [
        (broker.url("login").replace("//", "//gardener:hunter2@"), {}, "not authorized"),
        (broker.url("login").replace("//", "//gardener:1/hunter2@"), {}, "must be percent-encoded"),
        (broker.url("tls"), {}, "its certificate is refused"),
        (broker.url("tls"), {"tlsConfig": ca | {"serverName": "other.test"}}, "hostname mismatch"),
        (broker.url("tls"), {"tlsConfig": {"caFilePEM": "hunter2"}}, "no PEM certificate found"),
        (broker.url("mutual"), {"tlsConfig": half}, "only one of the client's certificate and key"),
        (broker.url("mutual"), {"tlsConfig": half | {"keyFilePEM": broker.pem("ca.key")}}, "does not match"),
        (broker.url("tcp", "ws") + "/?token=hunter2", {}, "WebSocket handshake"),
        (f"unix://{site.workspace.folder}/other.sock", {}, "--mqtt-socket-dir"),
        (
            broker.url(),
            {"store": {"type": "File", "directoryPrefix": str(broker.folder)}},
            "--mqtt-store-dir",
        ),
    ]
    links = [edge.device(f"case-{i}", url, **client) for i, (url, client, _) in enumerate(cases)]
    for link, (_, _, cause) in zip(links, cases, strict=True):
        link.reaches(UNHEALTHY, cause)
    mistyped = edge.device("mistyped", broker.url("login", "mqtt").replace("//", "//gardener:hunter2@"))
    mistyped.reaches("DeviceCreated=False", "spec.protocol.client.server")

    told = (
        [event["object"].get("status") for event in site.history.events],
        site.api.get(f"{site.core}/events"),
    )
    for text in (json.dumps(told), edge.adaptor.log(), site.node.limb.log()):
        assert "hunter2" not in text
        assert "PRIVATE KEY" not in text


@once
def test_a_link_is_not_healthy_until_its_address_is_right(site, broker, edge):
    link = edge.device("sensor", f"tcp://127.0.0.1:{free_port()}").reaches(UNHEALTHY, "connection refused")
    assert HEALTHY not in map(phase_of, site.history.versions_up_to(link.get()))
    broker.client().publish("plant/level", "5")
    link.edit_template(protocol={"client": {"server": broker.url()}})
    reads(link.reaches(HEALTHY), level="5")


@once
def test_each_qos_and_edits_on_one_connection(broker, edge):
    def writable(qos: int, value) -> dict:
        return {"name": f"q{qos}", "qos": qos, "retained": qos == 2, "readOnly": False, "value": value}

    other = broker.client("plant/+/set")
    link = edge.device("valves", broker.url(), *(writable(qos, qos) for qos in range(3))).reaches(HEALTHY)
    assert [other.next()[:3] for _ in range(3)] == [(f"plant/q{n}/set", b"%d" % n, n) for n in range(3)]
    assert broker.client("plant/+/set").next() == ("plant/q2/set", b"2", 2, True)
    for qos in range(3):
        for number in range(50):
            other.publish(f"plant/q{qos}", str(number), qos, retain=False)
    reads(link, q0="49", q1="49", q2="49")

    link.edit_template(properties=[{"name": "any", "path": "+"}, writable(1, 1), writable(2, "<new>")])
    assert other.next()[:2] == ("plant/q2/set", rb'"\u003cnew\u003e"')
    other.publish("plant/q1", bytes(2 << 20))
    reads(link, "error", q1="the message is larger than 1024 KiB", q2=None)
    other.publish("plant/q1", '"low"')
    reads(link, any="low", q1="low", q2="49")
    assert broker.connections_of(link.get("metadata", "uid")) == 1


@once
def test_values_resume_after_a_broker_forgets_its_sessions(broker, edge):
    settings = {"clean": {}, "kept": {"cleanSession": False}, "manual": {"autoReconnect": False}}
    links = [edge.device(name, broker.url(), **client) for name, client in settings.items()]
    for value in ("1", "2"):
        for link in links:
            link.reaches(HEALTHY)
        broker.client().publish("plant/level", value, retain=False)
        for link in links:
            reads(link, level=value)
        broker.stop()
        for link in links:
            link.reaches(UNHEALTHY, f"127.0.0.1:{broker.ports['tcp']}")
        broker.start()
    reads(links[0].reaches(HEALTHY), "quality", level="Uncertain")


@once
def test_a_frozen_broker_is_noticed_and_holds_up_nothing(broker, edge, plc):
    device = edge.device("sensor", broker.url(), keepAlive="2s", pingTimeout="2s").reaches(HEALTHY)
    meter = edge.published("meter", MODBUS, plc.spec(), broker.url(), disconnectQuiesce="1h")
    wait_for(lambda: meter.reaches(HEALTHY) and edge.metric("connected_devices"), "the extension to connect")
    broker.freeze()
    device.reaches(UNHEALTHY, "no answer to a ping")
    meter.edit_template(extension={"mqtt": {"message": {"topic": "moved"}}})
    plc.set(HOLDING, 0, [7])
    reads(meter, "value", level="7")
    broker.freeze(False)
    device.reaches(HEALTHY)
    assert level_in(broker.client("moved").next()) in (0, 7)


@once
def test_a_rotated_secret_reconnects(site, broker, edge):
    login = secret(site, "login", password="change-me")
    auth = {"username": "gardener", "passwordRef": {"name": "login", "item": "password"}}
    device = edge.device("sensor", broker.url("login"), references=login, basicAuth=auth).reaches(HEALTHY)
    extension = {"mqtt": options(broker.url("login"), "out/:name", basicAuth=auth)}
    fan = site.declare("fan", FAN, fan_spec(extension=extension), references=login).reaches(HEALTHY)
    broker.stop()
    broker.set_password("gardener", "rotated")
    broker.start()
    device.reaches(UNHEALTHY, "not authorized")
    other = broker.client("out/fan")
    wait_for(lambda: edge.metric("waiting_readings") >= 2, "readings to queue")
    missed = fan.device("status", "rotatingSpeed")

    site.api.patch(f"{site.core}/secrets/login", {"stringData": {"password": "rotated"}})
    device.reaches(HEALTHY)
    assert json.loads(other.next().payload)["rotatingSpeed"] <= missed + 1
    assert edge.metric("dropped_readings_total") == 0


@once
def test_the_will_is_published_only_if_the_connection_breaks(broker, edge):
    other = broker.client("out/+/$will", "plant/set/$will")
    will = {"will": {"content": "Y2xvc2Vk"}}
    leaving = [
        edge.published("leaving", FAN, fan_spec(), broker.url("ws"), will),
        edge.device("sensor", broker.url(), message=will),
    ]
    edge.published("staying", FAN, fan_spec(), broker.url(), will).reaches(HEALTHY)
    wait_until_equal(lambda: edge.metric("connected_devices"), 2)
    for link in leaving:
        client_id = link.reaches(HEALTHY).get("metadata", "uid").replace("-", "")
        link.delete()
        wait_for(
            lambda client_id=client_id: f"{client_id} disconnected." in broker.process.log(), "a goodbye"
        )
    edge.adaptor.kill()
    assert other.next()[:3] == ("out/staying/$will", b"closed", 1)
    assert broker.client("out/+/$will").next().retained


@once
def test_the_extension_gets_the_readings_that_the_api_server_is_spared(broker, edge, plc):
    other, fans = broker.client("out/meter"), broker.client("out/fan")
    plc.set(HOLDING, 0, [0x2A])
    steady = register("level", "uint16", 0) | {"deadband": 5}
    meter = edge.published("meter", MODBUS, plc.spec(steady), broker.url(), {"qos": 2})
    fan = edge.published("fan", FAN, fan_spec(on=False), broker.url(), {"qos": 0})
    assert fans.next()[1:3] == (b"{}", 0)
    first = other.next()
    assert list(json.loads(first.payload)["properties"][0]) == [
        "name",
        "type",
        "value",
        "updatedAt",
        "quality",
    ]
    assert (first.qos, [level_in(heard) for heard in (first, other.next(), other.next())]) == (2, [42] * 3)
    plc.set(HOLDING, 0, [43])
    wait_for(lambda: level_in(other.next()) == 43, "the exact value")
    reads(meter, "value", level="42")

    fan.edit_template(extension=None)
    wait_until_equal(lambda: edge.metric("devices"), 1)
    fan.edit_template(extension={"mqtt": options(broker.url(), "out/#")})
    fan.reaches(UNHEALTHY, "spec.extension.mqtt.message.topic: cannot publish")


@once
def test_readings_wait_for_a_broker_that_is_down(broker, edge, plc):
    broker.stop()
    roomy = edge.published(
        "roomy", FAN, fan_spec(), broker.url("login"), basicAuth={"username": "a", "password": "b"}
    )
    tight = edge.published("tight", MODBUS, plc.spec(), broker.url(), messageChannelDepth=2)
    for link in (roomy, tight):
        link.reaches(HEALTHY)
    wait_for(lambda: (roomy.device("status", "rotatingSpeed") or 0) > 201, "a third reading")
    plc.set(HOLDING, 0, [9])
    reads(tight, "value", level="9")
    wait_for(lambda: edge.metric("dropped_readings_total"), "the short queue to overflow")
    assert (edge.metric("devices"), edge.metric("connected_devices")) == (2, 0)
    assert "cannot reach its broker" in edge.adaptor.log()
    assert "dropped readings" in edge.adaptor.log()

    broker.start()
    other = broker.client("out/roomy")
    roomy.edit_template(extension={"mqtt": {"client": {"server": broker.url(), "basicAuth": None}}})
    assert [json.loads(other.next().payload)["rotatingSpeed"] for _ in range(3)] == [200, 201, 202]
    wait_until_equal(lambda: edge.metric("connected_devices"), 2)


def count_reads(plc, limit: int) -> list[float]:
    """Register 0 counts the reads up to `limit`. The list gets the present time, and that of each read."""
    times = [time.time()]

    def count(_call):
        plc.set(HOLDING, 0, [min(len(times), limit)])
        times.append(time.time())

    plc.fault = count
    return times


def subscribe_first(broker, edge, topic: str):
    """Starts the broker, which keeps nothing for a subscriber that comes after the adaptor."""
    os.kill(edge.adaptor.pid, signal.SIGSTOP)
    try:
        broker.start()
        return broker.client(topic)
    finally:
        os.kill(edge.adaptor.pid, signal.SIGCONT)


@once
def test_a_backlog_outlasts_an_outage_and_a_kill(broker, edge, plc):
    broker.stop()
    times = count_reads(plc, 100)
    spec = plc.spec(syncInterval="10ms", timeout="1m")
    meter = edge.published("meter", MODBUS, spec, broker.url(), messageChannelDepth=1, store={"type": "File"})
    wait_for(lambda: edge.has_stored(b'"value":"100"'), "100 readings on disk")
    edge.adaptor.kill()
    plc.fault = lambda _: None
    plc.set(HOLDING, 0, [101])
    times.append(time.time())
    edge.adaptor.start()
    reads(meter, "value", level="101")
    wait_for(lambda: time.time() > times[-1] + 1, "a later time stamp than any reading's")

    other = subscribe_first(broker, edge, "out/meter")
    for level in range(1, 101):
        heard = other.next()
        stamp = datetime.fromisoformat(json.loads(heard.payload)["properties"][0]["updatedAt"]).timestamp()
        assert level_in(heard) == level
        assert int(times[level - 1]) <= stamp <= times[level + 1]
    wait_for(lambda: level_in(other.next()) == 101, "the readings since the restart")
    assert edge.metric("dropped_readings_total") == 0

    plc.switch_off()
    wait_until_equal(lambda: meter.reaches(UNHEALTHY) and edge.metric("waiting_readings"), 0)
    meter.delete()
    wait_until_equal(lambda: list(edge.backlogs.iterdir()), [])


@once
def test_a_full_backlog_drops_the_oldest_and_a_deleted_link_leaves_the_rest(broker, edge, plc):
    broker.stop()
    count_reads(plc, 60_000)
    wide = (register(f"{'wide' * 12}-{n}", "uint16", n) for n in range(1, 20))
    spec = plc.spec(register("level", "uint16", 0), *wide, syncInterval="10ms", timeout="1m")
    meter = edge.published("meter", MODBUS, spec, broker.url(), store={"type": "File", "maxBytes": 65536})
    meter.reaches(HEALTHY)
    wait_for(lambda: edge.metric("dropped_readings_total"), "the backlog to overflow")
    assert "the MQTT backlog is full" in edge.adaptor.log()

    other = subscribe_first(broker, edge, "out/meter")
    levels = [level_in(other.next()) for _ in range(30)]
    assert levels[0] > 1
    assert levels == sorted(set(levels))
    assert levels[-1] - len(levels) <= edge.metric("dropped_readings_total")

    broker.stop()
    wait_for(lambda: not edge.metric("connected_devices") and edge.metric("waiting_readings"), "a backlog")
    folder = edge.backlogs / meter.get("metadata", "uid")
    meter.delete()
    wait_for(lambda: "readings stay in the MQTT backlog" in edge.adaptor.log(), "a word on what is left")
    assert 0 < sum(file.stat().st_size for file in folder.glob("0*")) <= 65536


@pytest.mark.only("kubernetes")  # which the release build meets; under the sanitizers it takes too long
def test_thirty_restless_devices_lose_no_change_and_spare_the_api_server(site, broker, edge, plc):
    count, changes = 30, 180

    def change_before_each_read(call):
        plc.set(HOLDING, call.address, [min(plc.get(HOLDING, call.address) + 1, changes)])

    plc.fault = change_before_each_read
    other, writes, began = (
        broker.client("out/+"),
        site.watch(MODBUS.devices(site.namespace)),
        time.monotonic(),
    )
    links = []
    for number in range(count):
        spec = plc.spec(register("level", "uint16", number), syncInterval="30ms", timeout="1m")
        links.append(edge.published(f"m{number}", MODBUS, spec, broker.url(), messageChannelDepth=changes))

    latest = {f"out/{link.name}": 0 for link in links}
    while min(latest.values()) < changes:
        heard = other.next()
        assert level_in(heard) == min(latest[heard.topic] + 1, changes), heard
        latest[heard.topic] = level_in(heard)
    for link in links:
        reads(link, "value", level=str(changes))
        assert len(writes.versions_up_to(link.device())) <= 4 + 1.5 * (time.monotonic() - began)
