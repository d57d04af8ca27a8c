"""Objects as Octopus leaves them, under its kind of CRD, go on working in place."""

import copy

import pytest

from harness.api import CRDS
from harness.links import (
    DEVICE_API,
    FINALIZER,
    HEALTHY,
    LINK_API,
    MODBUS,
    STEPS,
    Link,
    conditions_of,
    link_manifest,
    links_in,
)
from harness.plc import HOLDING
from harness.waiting import wait_for, wait_until_equal

LINK_CRD = f"{CRDS}/devicelinks.edge.cattle.io"
LONG_AGO = "2021-03-04T05:06:07Z"
REASONS = ["Found", "Found", "Found", "Success", "Healthy"]

# How a link stands when Octopus stops: the number of its conditions, and the last one.
LAST_WORDS = {
    "healthy": (5, {}),
    "given-up": (5, {"status": "False", "reason": "Unhealthy", "message": "received error from adaptor"}),
    "adaptor-gone": (3, {"status": "False", "reason": "NotFound", "message": "the adaptor isn't existed"}),
}


def install_link_versions(api, versions: list[dict]):
    """Returns once the server answers by them."""
    api.patch(LINK_CRD, {"spec": {"versions": versions}})
    selection = f"{links_in('default')}?fieldSelector=spec.adaptor.node%3Dx"
    wait_until_equal(lambda: api.status_of(selection), 200 if "selectableFields" in versions[0] else 400)


@pytest.fixture
def upgrade_crd(server):
    """Until it is called, DeviceLink has no selectable fields, as in Octopus's CRD."""
    ours = server.api.get(LINK_CRD)["spec"]["versions"]
    theirs = copy.deepcopy(ours)
    del theirs[0]["selectableFields"]
    install_link_versions(server.api, theirs)
    yield lambda: install_link_versions(server.api, ours)
    install_link_versions(server.api, ours)


def leave_behind(site, name: str, spec: dict, state="healthy", node=None) -> Link:
    """A link and its device object. Unlike ours, the object has no label that names its node."""
    node = node or site.node
    manifest = link_manifest(name, node.name, MODBUS, spec)
    manifest["metadata"]["finalizers"] = [FINALIZER]
    uid = site.api.create(links_in(site.namespace), manifest)["metadata"]["uid"]
    link = Link(site.api, site.namespace, name, MODBUS)

    owner = {"apiVersion": LINK_API, "kind": "DeviceLink", "name": name, "uid": uid}
    metadata = {
        "name": name,
        "labels": {"device": name, "added": "by-hand"},
        "annotations": {
            "edge.cattle.io/node-name": node.name,
            "edge.cattle.io/adaptor-name": MODBUS.adaptor_name,
        },
        "ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}],
    }
    device = {"apiVersion": DEVICE_API, "kind": MODBUS.kind, "metadata": metadata, "spec": spec}
    site.api.create(MODBUS.devices(site.namespace), device)
    reading = {"name": "level", "type": "uint16", "value": "7", "updatedAt": LONG_AGO}
    site.api.patch(f"{link.device_path}/status", {"status": {"properties": [reading]}})

    count, last = LAST_WORDS[state]
    conditions = [
        {
            "type": step,
            "status": "True",
            "reason": reason,
            "lastTransitionTime": LONG_AGO,
            "lastUpdateTime": LONG_AGO,
        }
        for step, reason in list(zip(STEPS, REASONS, strict=True))[:count]
    ]
    conditions[-1] |= last
    status = {"conditions": conditions, "nodeName": node.name, "model": manifest["spec"]["model"]}
    status |= {"adaptorName": MODBUS.adaptor_name} if count > 3 else {}
    site.api.patch(f"{link.path}/status", {"status": status})
    return link


def test_links_go_on_with_the_same_device_objects(upgrade_crd, site, plc):
    links = [leave_behind(site, state, plc.spec(), state) for state in LAST_WORDS]
    uids = [link.device("metadata", "uid") for link in links]
    elsewhere = leave_behind(site, "elsewhere", plc.spec(), node=site.new_node().create())
    untouched = elsewhere.device()

    def all_read(value: int):
        plc.set(HOLDING, 0, [value])
        for link in links:
            wait_until_equal(link.readings, {"level": str(value)})
            link.reaches(HEALTHY)
        assert [link.device("metadata", "uid") for link in links] == uids

    site.node.serve(MODBUS)
    all_read(8)
    for link in links:
        assert link.device("metadata", "labels", "added") == "by-hand"
        assert link.get("metadata", "finalizers") == [FINALIZER]
        assert conditions_of(link.get())[0]["lastTransitionTime"] == LONG_AGO

    upgrade_crd()
    links[0].edit_template(parameters={"timeout": "3s"})
    wait_until_equal(lambda: links[0].device("spec", "parameters", "timeout"), "3s")
    all_read(9)
    assert elsewhere.device() == untouched


def test_a_deletion_that_octopus_left_unfinished_is_finished(upgrade_crd, site, plc):
    link = leave_behind(site, "doomed", plc.spec())
    link.delete()
    site.node.start_limb()

    link.disappears()
    wait_for(lambda: not link.device(), "the device object to be gone")
