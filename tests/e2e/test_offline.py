"""A limb starts from its state when there is no API server."""

import json
import sqlite3
from contextlib import closing, contextmanager

import pytest

from harness.broker import Broker
from harness.links import HEALTHY
from harness.plc import HOLDING
from harness.waiting import wait_for, wait_until_equal

pytestmark = pytest.mark.only("embedded")


def state_of(site):
    return site.node.folder / "state/limb.db"


def saved(site) -> set[str]:
    with closing(sqlite3.connect(state_of(site), timeout=30)) as file:
        made = file.execute("PRAGMA user_version").fetchone()[0]
        return {name.split("/")[1] for (name,) in file.execute("SELECT name FROM links")} if made else set()


def set_aside(state) -> bytes | None:
    aside = state.with_name("limb.db.damaged")
    return aside.read_bytes() if aside.exists() else None


@contextmanager
def outage(server):
    server.process.kill()
    try:
        yield
    finally:
        server.process.start()
        server.wait_until_ready()


def test_polling_and_mqtt_resume_without_the_api_server(site, server, plc, workspace):
    broker = Broker(workspace)
    mqtt = {"client": {"server": broker.url()}, "message": {"topic": "meter", "retained": False}}
    link = site.meter(plc.spec() | {"extension": {"mqtt": mqtt}}).reaches(HEALTHY)
    wait_until_equal(lambda: saved(site), {"meter"})
    assert state_of(site).stat().st_mode & 0o777 == 0o600
    impatient = workspace.folder / "config"
    impatient.write_text("controller: {cacheSyncTimeout: 1ms}")
    site.node.limb.argv += ["--config", str(impatient)]

    with outage(server):
        site.node.limb.kill()
        site.node.adaptors.kill()
        plc.set(HOLDING, 0, [42])
        consumer = broker.client("meter")
        site.node.limb.start()
        site.node.adaptors.start()
        wait_for(lambda: json.loads(consumer.next().payload)["properties"][0]["value"] == "42", "a reading")
        plc.is_polled(2)

    wait_until_equal(link.readings, {"level": "42"})
    link.reaches(HEALTHY)
    assert broker.connections_of(link.get("metadata", "uid")) == 2


def test_changes_are_applied_later_and_secrets_can_be_left_out(site, server):
    site.create("Secret", "login", stringData={"password": "hunter2"})
    site.scripted("private", [{"name": "login", "secret": {"name": "login"}}]).reaches(HEALTHY)
    edited, moved = site.fan("edited").reaches(HEALTHY), site.fan("moved").reaches(HEALTHY)
    deleted = site.fan("deleted").reaches(HEALTHY)
    wait_until_equal(lambda: saved(site), {"private", "edited", "moved", "deleted"})
    site.node.limb.kill()
    edited.edit_template(gear="slow")
    moved.edit(adaptor={"node": "elsewhere"})
    deleted.delete()
    site.node.limb.argv.append("--state-secrets=false")

    with outage(server):
        site.node.limb.start()
        wait_until_equal(lambda: saved(site), {"edited", "moved", "deleted"})
        assert b"aHVudGVyMg" not in state_of(site).read_bytes()

    wait_until_equal(lambda: edited.device("status", "gear"), "slow")
    wait_until_equal(lambda: saved(site), {"edited"})
    deleted.disappears()


def test_a_damaged_state_is_set_aside_and_a_newer_one_refused(site):
    link, limb, state = site.fan().reaches(HEALTHY), site.node.limb, state_of(site)
    for damage in (lambda text: text.replace(b"fast", b"slow"), lambda text: text[50:]):
        limb.stop()
        state.write_bytes(damaged := damage(state.read_bytes()))
        limb.start()
        limb.wait_for(lambda was=damaged: set_aside(state) == was, "the file to be set aside")
        limb.wait_for(lambda: state.exists() and saved(site), "a new state")
        link.keeps_reporting()
    assert limb.log().count("the state is damaged") == 2

    limb.stop()
    with closing(sqlite3.connect(state)) as file:
        file.execute("PRAGMA user_version = 2")
    newer = state.read_bytes()
    limb.start()
    assert limb.exit_code() == 1
    assert "format 2 is from a newer Cuttle" in limb.log()
    assert state.read_bytes() == newer
