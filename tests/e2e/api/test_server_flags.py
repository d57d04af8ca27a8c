import pytest

from harness.servers import start_embedded
from harness.waiting import wait_for
from harness.workloads import apps, core

pytestmark = pytest.mark.only("embedded")


def test_a_version_can_be_left_out_and_events_expire(workspace):
    settings = "apps/v1=false,coordination.k8s.io/v1=false,coordination.k8s.io/v1=true"
    api = start_embedded(workspace, "--runtime-config", settings, "--event-ttl", "1s").api
    groups = {group["name"] for group in api.get("/apis")["groups"]}
    assert ("apps" in groups, "coordination.k8s.io" in groups) == (False, True)
    for path in ("/apis/apps/v1", "/openapi/v3/apis/apps/v1", apps("default", "deployments")):
        assert api.status_of(path) == 404

    api.create(core("default", "events"), {"metadata": {"name": "a"}})
    wait_for(lambda: api.get(core("default", "events/a")) is None, "the event to expire")


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--runtime-config=apps/v1", "GROUP/VERSION=false"),
        ("--runtime-config=apps/v9=false", "not a built-in API version"),
        ("--runtime-config=v1=false", "needs its namespaces"),
        ("--event-ttl=0", "at least a second"),
    ],
)
def test_a_bad_value_is_refused(workspace, flag, cause):
    where = ("--data-dir", workspace.folder / "data", "--listen", "127.0.0.1:0")
    done = workspace.run(workspace.binary, "apiserver", *where, flag, check=False)
    assert done.returncode != 0
    assert cause in done.stderr
