"""What the embedded server has acknowledged, it keeps."""

import itertools
import json
import random
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest

from harness.api import NETWORK_ERRORS, Api
from harness.gateway import MAPS, Gateway
from harness.waiting import wait_for

pytestmark = pytest.mark.only("embedded")


def version_of(item: dict) -> int:
    return int(item["metadata"]["resourceVersion"])


def stored_maps(api: Api) -> dict[str, dict]:
    return {item["metadata"]["name"]: item for item in api.get(MAPS)["items"]}


class Writer:
    """Creates, replaces and deletes ConfigMaps of its own, and remembers what it was told."""

    def __init__(self, number: int):
        self.names = [f"map-{number}-{index}" for index in range(8)]
        self.acknowledged: dict[str, dict] = {}
        self.versions: list[int] = []
        self._unanswered = (None, None)
        self._random = random.Random(number)
        self._serials = itertools.count()

    def write_until_cut_off(self, api: Api):
        with suppress(*NETWORK_ERRORS), closing(api.send("GET", "/readyz")) as connection:
            connection.getresponse().read()
            while True:
                self._write(connection, self._random.choice(self.names))

    def _write(self, connection, name: str):
        data = {"serial": str(next(self._serials)), "padding": "x" * self._random.randrange(5000)}
        method = self._random.choice(["PUT", "PUT", "DELETE"]) if name in self.acknowledged else "POST"
        self._unanswered = (name, None if method == "DELETE" else data)
        body = None if method == "DELETE" else json.dumps({"metadata": {"name": name}, "data": data})
        path = MAPS if method == "POST" else f"{MAPS}/{name}"
        connection.request(method, path, body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        answer = json.load(reply)
        assert reply.status < 300, answer
        self._unanswered = (None, None)
        if method == "DELETE":
            del self.acknowledged[name]
        else:
            self.acknowledged[name] = answer
            self.versions.append(version_of(answer))

    def check(self, stored: dict[str, dict]):
        """Only the write that got no answer may have gone either way."""
        for name in self.names:
            if stored.get(name) != self.acknowledged.get(name):
                assert (name, stored.get(name, {}).get("data")) == self._unanswered, f"{name} is wrong"
        self.acknowledged = {name: stored[name] for name in self.names if name in stored}


class Crowd:
    def __init__(self, gateway: Gateway):
        self.gateway, self.api = gateway, gateway.certified_administrator()
        self.writers = [Writer(number) for number in range(8)]

    def versions(self) -> list[int]:
        return [version for writer in self.writers for version in writer.versions]

    @contextmanager
    def writing(self, at_least: int):
        """The server is killed at the end, if it is still there."""
        goal = len(self.versions()) + at_least
        with ThreadPoolExecutor(len(self.writers)) as pool:
            work = [pool.submit(writer.write_until_cut_off, self.api) for writer in self.writers]
            try:
                self.gateway.process.wait_for(lambda: len(self.versions()) >= goal, "writes")
                yield
            finally:
                self.gateway.process.kill()
                for done in work:
                    done.result()

    def check(self):
        stored = stored_maps(self.api)
        for writer in self.writers:
            writer.check(stored)
        versions = self.versions()
        assert len(set(versions)) == len(versions)
        assert version_of(self.api.get(MAPS)) >= max(versions)


@pytest.fixture
def gateway(workspace):
    return Gateway(workspace)


def test_no_acknowledged_write_is_lost_to_a_kill(gateway, pytestconfig):
    crowd, chance = Crowd(gateway), random.Random(1)
    for _ in range(pytestconfig.getoption("kills")):
        with crowd.writing(at_least=chance.randrange(1, 200)):
            pass
        gateway.start_again()
        crowd.check()


def test_a_stop_is_clean_amid_writes_and_watches(gateway):
    crowd = Crowd(gateway)
    with closing(gateway.api.send("GET", f"{MAPS}?watch=true")) as unread:
        assert unread.getresponse().status == 200
        with crowd.writing(at_least=100):
            gateway.process.stop()
    gateway.start_again()
    crowd.check()


def test_a_full_disk_refuses_writes_and_serves_reads_until_there_is_room(gateway):
    """A limit on the size of the server's files stands in for the disk."""
    api, kept = gateway.api, set()
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))

    def create(name: str):
        reply = api.ask("POST", MAPS, {"metadata": {"name": name}, "data": {"text": "x" * 200_000}})
        if reply.code == 201:
            kept.add(name)
        return reply

    last = [create(f"map-{number}") for number in range(16)][-1]
    assert last.refusal == (500, "InternalError")
    assert "disk" in last.body["message"]
    assert set(stored_maps(api)) == kept != set()

    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert create("later").code == 201
    wait_for(lambda: "takes writes again" in gateway.process.log(), "the log to say so")
    gateway.process.kill()
    gateway.start_again()
    assert set(stored_maps(api)) == kept


def test_a_backup_amid_writes_restores_elsewhere_with_new_versions(gateway, workspace):
    secrets, backup = "/api/v1/namespaces/default/secrets", workspace.folder / "backup"
    secret = gateway.api.create(secrets, {"metadata": {"name": "key"}, "stringData": {"pin": "1234"}})
    crowd = Crowd(gateway)
    with crowd.writing(at_least=100):
        gateway.cuttle("backup", backup)
        assert "held by another" in gateway.cuttle("restore", backup, "--overwrite", check=False).stderr
        gateway.api.delete(f"{secrets}/key")
    assert backup.stat().st_mode & 0o777 == 0o600

    workspace.run(workspace.binary, "restore", backup, "--data-dir", workspace.folder / "spare")
    spare = Gateway(workspace, name="spare").api
    assert spare.get(f"{secrets}/key") == secret
    assert stored_maps(spare)
    latest = max(crowd.versions())
    assert version_of(spare.create(MAPS, {"metadata": {"name": "new"}})) > latest
    assert "too old" in spare.ask("GET", f"{MAPS}?watch=true&resourceVersion={latest}").text

    crowd.api.url = spare.url
    assert crowd.api.status_of(MAPS) == 200, "a kubeconfig from before is still good"
