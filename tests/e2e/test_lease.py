"""A link does not stay Healthy when its limb has gone."""

from harness.links import HEALTHY, conditions_of
from harness.waiting import dig, wait_for

LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases"


def test_a_lapsed_lease_marks_and_releases_until_the_limb_returns(site):
    kept, deleted = site.fan("kept").reaches(HEALTHY), site.fan("deleted").reaches(HEALTHY)
    earlier = conditions_of(kept.get())[:-1]
    lease = f"{LEASES}/cuttle-limb-{site.node.name}"
    wait_for(lambda: site.api.get(lease), "the limb's Lease")
    site.node.limb.kill()
    deleted.delete()
    site.api.patch(lease, {"spec": {"leaseDurationSeconds": 1}})

    kept.reaches("DeviceConnected=Unknown", saying="has stopped renewing its Lease")
    assert conditions_of(kept.get())[:-1] == earlier
    deleted.disappears()

    site.node.limb.start()
    kept.reaches(HEALTHY).keeps_reporting()
    assert dig(site.api.get(lease), "spec", "leaseDurationSeconds") == 40
