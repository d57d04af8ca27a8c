"""Whose a device object is, and who finishes a link's deletion."""

import pytest

from harness.links import DEVICE_API, FAN, FINALIZER, HEALTHY, LINK_API, fan_spec
from harness.waiting import wait_until_equal


def create_fan_object(site, **metadata):
    body = {"apiVersion": DEVICE_API, "kind": FAN.kind, "metadata": {"name": "fan"} | metadata}
    return site.api.create(FAN.devices(site.namespace), body | {"spec": fan_spec(gear="slow")})


def test_a_foreign_object_blocks_the_link_until_it_goes(site):
    foreign = create_fan_object(site)
    link = site.fan().reaches("DeviceCreated=False")
    assert link.device() == foreign

    site.api.delete(link.device_path)
    link.reaches(HEALTHY)


def test_a_foreign_object_outlives_the_link(site):
    foreign = create_fan_object(site)
    link = site.fan().reaches("DeviceCreated=False")
    link.delete()
    link.disappears()

    assert link.device() == foreign


def test_the_leftover_of_a_deleted_link_is_replaced(site):
    owner = {
        "apiVersion": LINK_API,
        "kind": "DeviceLink",
        "name": "fan",
        "uid": "deleted",
        "controller": True,
    }
    leftover = create_fan_object(site, ownerReferences=[owner])
    link = site.fan().reaches(HEALTHY)

    assert link.device("metadata", "uid") != leftover["metadata"]["uid"]
    assert link.device("metadata", "ownerReferences", 0, "uid") == link.get("metadata", "uid")


def test_a_moved_link_keeps_its_device_object(site):
    link = site.scripted().reaches(HEALTHY)
    uid = link.device("metadata", "uid")
    elsewhere = site.new_node().create()
    adaptor = elsewhere.scripted

    link.edit(adaptor={"node": elsewhere.name})
    site.node.scripted.stream().closes()
    adaptor.stream().report(count=6)
    wait_until_equal(lambda: link.device("status"), {"count": 6})
    assert link.reaches(HEALTHY).device("metadata", "uid") == uid
    assert link.device("metadata", "annotations", "edge.cattle.io/node-name") == elsewhere.name


def test_edits_to_the_device_object_are_reverted(site):
    link = site.scripted().reaches(HEALTHY)
    site.api.patch(link.device_path, {"spec": {"setting": 99, "extra": True}})

    wait_until_equal(lambda: link.device("spec"), {"setting": 1})
    assert all(request.device["spec"] == {"setting": 1} for request in site.node.scripted.stream().requests)


@pytest.mark.parametrize("then", ["limb returns", "node is deleted", "node is cordoned"])
def test_deletion_waits_for_a_limb_only_while_one_may_come(site, then):
    link = site.fan().reaches(HEALTHY)
    site.node.limb.kill()
    link.delete()
    site.declare("later", FAN, fan_spec()).reaches("AdaptorExisted=Unknown")  # the brain has caught up
    assert link.get("metadata", "finalizers") == [FINALIZER]

    if then == "limb returns":
        site.node.limb.start()
        wait_until_equal(link.device, None)
    elif then == "node is deleted":
        site.api.delete(site.node.path)
    else:
        site.node.cordon()
    link.disappears()


def test_the_brain_releases_a_link_that_no_limb_has_claimed(site):
    link = site.fan().reaches(HEALTHY)
    link.edit(adaptor={"node": site.new_node().create().name})
    link.reaches("AdaptorExisted=Unknown")

    link.delete()
    link.disappears()
