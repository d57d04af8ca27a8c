"""Nothing that an earlier owner or connection leaves behind outlasts a newer value."""

import uuid

import pytest

from harness.links import HEALTHY, UNHEALTHY
from harness.plc import HOLDING, register
from harness.proxy import Network
from harness.waiting import wait_for, wait_until_equal

pytestmark = pytest.mark.only("embedded")


def setpoint(value: int) -> list[dict]:
    return [register("setpoint", "uint16", 0, value=str(value))]


def holds(plc, value: int):
    wait_until_equal(lambda: plc.get(HOLDING, 0), value)


@pytest.fixture
def network(workspace):
    return workspace.enter_context(Network())


@pytest.fixture
def uplink(site, network):
    """The route from the site's limb to the API server."""
    route, kubeconfig = network.route_to_api(site.api, site.workspace.folder)
    site.node.start_limb("--kubeconfig", kubeconfig)
    return route


@pytest.fixture
def elsewhere(site):
    node = site.new_node().create()
    assert node.adaptors
    return node


def test_a_value_written_by_a_limb_that_missed_a_move_is_put_right(site, plc, uplink, elsewhere):
    link = site.meter(plc.spec(*setpoint(1))).reaches(HEALTHY)
    wait_for(lambda: b"meter" in (site.node.folder / "state/limb.db").read_bytes(), "the link to be saved")
    uplink.cut()
    link.edit(adaptor={"node": elsewhere.name}, template={"spec": {"properties": setpoint(2)}})
    holds(plc, 2)
    site.node.adaptors.kill()
    site.node.adaptors.start()
    holds(plc, 1)

    uplink.mend()
    holds(plc, 2)
    wait_until_equal(lambda: plc.connections, 1)


def test_a_limb_that_missed_a_move_there_and_back_writes_again(site, plc, uplink, elsewhere):
    link = site.meter(plc.spec(*setpoint(1))).reaches(HEALTHY)
    uplink.cut()
    link.edit(adaptor={"node": elsewhere.name}, template={"spec": {"properties": setpoint(2)}})
    holds(plc, 2)
    link.edit(adaptor={"node": site.node.name}, template={"spec": {"properties": setpoint(1)}})
    link.reaches("AdaptorExisted=Unknown")

    uplink.mend()
    holds(plc, 1)


@pytest.mark.parametrize("end", ["timeout", "kill"])
def test_a_write_that_was_given_up_does_not_arrive_later(site, plc, network, end):
    route = network.route(plc.port)
    spec = plc.spec(*setpoint(1), syncInterval="1h", timeout="1s" if end == "timeout" else "1m")
    spec["protocol"]["tcp"]["endpoint"] = f"127.0.0.1:{route.port}"
    link = site.meter(spec).reaches(HEALTHY)
    route.freeze()
    (pipe,) = route.pipes
    link.edit_template(properties=setpoint(2))
    wait_for(lambda: pipe.client.held or pipe.client.ended, "the write to be on its way")
    if end == "timeout":
        link.reaches(UNHEALTHY)
    site.node.adaptors.kill()
    wait_for(lambda: all(each.client.ended for each in list(route.pipes)), "the connections to end")

    route.mend()
    plc.is_left_alone()
    assert plc.get(HOLDING, 0) == 1


def test_an_adaptor_removes_the_empty_backlogs_that_it_finds(workspace):
    store = workspace.folder / "backlogs"
    left, foreign = store / str(uuid.uuid4()), store / "notes"
    for folder in (left, foreign):
        folder.mkdir(parents=True)
    flags = ["--socket-dir", workspace.folder / "sockets", "--mqtt-store-dir", store]
    adaptor = workspace.start_cuttle("adaptor", "dummy", *flags)
    adaptor.wait_for(lambda: not left.exists(), "the backlog to go")
    adaptor.stop()
    assert foreign.exists()
