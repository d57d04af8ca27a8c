"""Bad input costs one link, and a restart costs none."""

import json

import pytest

from harness.adaptor import reply
from harness.api import CRDS
from harness.links import FAN, HEALTHY, UNHEALTHY, fan_spec, links_in
from harness.plc import HOLDING, Plc
from harness.waiting import wait_until_equal


def test_an_invalid_template_names_the_field_and_mends(site):
    link = site.fan(gear="warp").reaches("DeviceCreated=False", saying="spec.gear")
    link.edit_template(gear="slow")
    link.reaches(HEALTHY)

    link.edit_template(on="perhaps")
    link.reaches("DeviceCreated=False", saying="spec.on")
    link.edit_template(on=True, gear="middle")
    link.reaches(HEALTHY)
    wait_until_equal(lambda: link.device("status", "gear"), "middle")


def test_an_invalid_url_is_not_shown_with_its_password(site):
    mqtt = {"client": {"server": "mqtt://bob:hunter2@127.0.0.1:1"}, "message": {"topic": "fan"}}
    link = site.fan(extension={"mqtt": mqtt}).reaches("DeviceCreated=False", saying="client.server")
    assert "hunter2" not in json.dumps(link.get("status"))


def test_garbage_from_an_adaptor_costs_that_link_alone(site):
    garbage = {
        "not-protobuf": b"\xff\xff\xff",
        "not-json": reply(b"\x00{"),
        "not-an-object": reply(b"[1]"),
        "too-deep": reply(b'{"status":' + b"[" * 100_000),
        "against-the-schema": reply(json.dumps({"kind": "Antenna", "status": {"count": "many"}}).encode()),
        "endless-error": reply(error="\x1b[2J" * 100_000),
    }
    adaptor = site.node.scripted
    neighbour = site.scripted("neighbour").reaches(HEALTHY)
    adaptor.answers = {
        name: lambda stream, wire=wire: stream.outbox.put(wire) for name, wire in garbage.items()
    }
    links = [site.scripted(name) for name in garbage]
    for link in links:
        assert len(json.dumps(link.reaches(UNHEALTHY).get("status"))) < 10_000

    adaptor.stream("neighbour").report(count=3)
    wait_until_equal(lambda: neighbour.device("status"), {"count": 3})
    assert len(adaptor.streams("neighbour")) == 1

    adaptor.answers = {}
    for link in links:
        link.edit_template(setting=2)
    for link in links:
        link.reaches(HEALTHY)


def test_garbage_from_a_device_costs_that_link_alone(site, plc):
    neighbour = site.meter(plc.spec(), "neighbour").reaches(HEALTHY)
    with Plc() as babbler:
        link = site.meter(babbler.spec()).reaches(HEALTHY)
        babbler.garbage = b"HTTP/1.1 400 Bad Request\r\n\r\n"
        link.reaches(UNHEALTHY)
        plc.is_polled(2)
        neighbour.reaches(HEALTHY)

        babbler.garbage = None
        link.reaches(HEALTHY)


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_limb_restarted(site, how):
    link = site.fan().reaches(HEALTHY)
    uid = link.device("metadata", "uid")
    getattr(site.node.limb, how)()
    link.edit_template(gear="middle")
    site.node.limb.start()

    wait_until_equal(lambda: link.device("status", "gear"), "middle")
    assert link.reaches(HEALTHY).device("metadata", "uid") == uid


def test_brain_killed(site, brain):
    running = site.fan("running").reaches(HEALTHY)
    before = running.get()
    brain.kill()
    try:
        waiting = site.fan("waiting")
        running.keeps_reporting()
        assert not waiting.get("status")
    finally:
        brain.start()

    waiting.reaches(HEALTHY)
    assert running.get() == before


def test_api_server_killed(site, server, plc):
    link = site.meter(plc.spec()).reaches(HEALTHY)
    server.process.kill()
    try:
        plc.set(HOLDING, 0, [42])
        plc.is_polled(5)
    finally:
        server.process.start()
        server.wait_until_ready()

    wait_until_equal(link.readings, {"level": "42"})
    site.fan().reaches(HEALTHY)


@pytest.fixture
def _without_selectable_fields(site):
    path = f"{CRDS}/devicelinks.edge.cattle.io"
    selecting = f"{links_in(site.namespace)}?fieldSelector=spec.adaptor.node%3Dany"
    versions = site.api.get(path)["spec"]["versions"]
    site.api.patch(path, {"spec": {"versions": [version | {"selectableFields": []} for version in versions]}})
    wait_until_equal(lambda: site.api.status_of(selecting), 400)
    yield
    site.api.patch(path, {"spec": {"versions": versions}})
    site.api.wait_until_served(selecting)


@pytest.mark.usefixtures("_without_selectable_fields")
def test_a_link_crd_without_selectable_fields(site):
    foreign = site.declare("foreign", FAN, fan_spec(), site.new_node().create()).reaches(
        "AdaptorExisted=Unknown"
    )
    site.fan().reaches(HEALTHY).keeps_reporting()

    assert not foreign.reaches("AdaptorExisted=Unknown").device()
