"""Kubernetes' own controllers, on a server that no other test has left work in."""

from pathlib import Path

import pytest
import yaml

from harness.processes import peer
from harness.servers import start_embedded
from harness.waiting import dig
from harness.workloads import apps, core, template, workload

pytestmark = pytest.mark.only("embedded")

LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager"


@pytest.mark.parametrize("encoding", ["application/json", "application/vnd.kubernetes.protobuf"])
def test_a_deployment_becomes_pods_and_follows_kubectl_scale(workspace, encoding):
    api = start_embedded(workspace).api
    manager = workspace.start(
        "kube-controller-manager",
        peer("kube-controller-manager"),
        f"--kubeconfig={api.kubeconfig}",
        f"--kube-api-content-type={encoding}",
        "--controllers=deployment,replicaset",
        "--secure-port=0",
        "--leader-elect-lease-duration=90s",
        "--leader-elect-renew-deadline=60s",
    )

    def wait_for_pods(count):
        def has_settled():
            reported = api.get(apps("default", "deployments/a"))["status"].get("replicas")
            return reported == len(api.get(core("default", "pods"))["items"]) == count

        manager.wait_for(has_settled, f"{count} pods")

    busy = template(**yaml.safe_load(Path(__file__).with_name("busy_pod.yaml").read_text()))
    made = api.create(apps("default", "deployments"), workload(replicas=2, template=busy))
    wait_for_pods(2)
    for count in (4, 1):
        where = f"--kubeconfig={api.kubeconfig}"
        workspace.run(peer("kubectl"), where, "scale", "deployment/a", f"--replicas={count}")
        wait_for_pods(count)

    (replica_set,) = api.get(apps("default", "replicasets"))["items"]
    assert replica_set["spec"]["template"]["spec"] == made["spec"]["template"]["spec"]
    manager.wait_for(
        lambda: (spec := api.get(LEASE)["spec"])["renewTime"] > spec["acquireTime"], "a renewed lease"
    )
    manager.wait_for(lambda: dig(api.get(core("default", "events")), "items", 0), "an event")

    api.delete(apps("default", "deployments/a"))
    manager.wait_for(lambda: not api.get(core("default", "pods"))["items"], "the pods to go")
