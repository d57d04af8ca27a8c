"""The kinds that ask for pods, and the smaller ones beside them."""

import pytest

from harness.pumps import apply
from harness.workloads import apps, container, core, faults, named, row, selected, template, workload

WIDE = {"Containers": "main", "Images": "pump:1"}
SELECTOR = {"Selector": "app=pump"}
KEEP = {"whenDeleted": "Retain", "whenScaled": "Retain"}


def rolling(**settings) -> dict:
    return {"type": "RollingUpdate", "rollingUpdate": settings}


@pytest.mark.parametrize(
    ("plural", "defaults", "status", "cells"),
    [
        (
            "deployments",
            {
                "replicas": 1,
                "strategy": rolling(maxSurge="25%", maxUnavailable="25%"),
                "revisionHistoryLimit": 10,
                "progressDeadlineSeconds": 600,
            },
            [],
            {"Ready": "0/1", "Up-to-date": 0, "Available": 0} | WIDE | SELECTOR,
        ),
        (
            "replicasets",
            {"replicas": 1},
            ["replicas"],
            {"Desired": 1, "Current": 0, "Ready": 0} | WIDE | SELECTOR,
        ),
        (
            "statefulsets",
            {
                "replicas": 1,
                "serviceName": "",
                "podManagementPolicy": "OrderedReady",
                "updateStrategy": rolling(partition=0),
                "revisionHistoryLimit": 10,
                "persistentVolumeClaimRetentionPolicy": KEEP,
            },
            ["replicas", "availableReplicas"],
            {"Ready": "0/1"} | WIDE,
        ),
        (
            "daemonsets",
            {"updateStrategy": rolling(maxSurge=0, maxUnavailable=1), "revisionHistoryLimit": 10},
            ["currentNumberScheduled", "numberMisscheduled", "desiredNumberScheduled", "numberReady"],
            dict.fromkeys(("Desired", "Current", "Ready", "Up-to-date", "Available"), 0)
            | {"Node Selector": "<none>"}
            | WIDE
            | SELECTOR,
        ),
    ],
)
def test_defaults_and_table(api, namespace, plural, defaults, status, cells):
    made = api.create(apps(namespace, plural), workload())
    pod = made["spec"].pop("template")["spec"]
    assert (pod["containers"][0]["imagePullPolicy"], "enableServiceLinks" in pod) == ("IfNotPresent", False)
    assert made["spec"] == defaults | {"selector": {"matchLabels": {"app": "pump"}}}
    assert made["status"] == dict.fromkeys(status, 0)
    assert list(row(api, apps(namespace, f"{plural}/a")).items()) == list(cells.items())


def test_a_refusal_names_the_fields(api, namespace):
    for plural, spec, field in (
        ("deployments", {"selector": {"matchLabels": {"app": "fan"}}}, "template.metadata.labels"),
        ("deployments", {"selector": {}}, "selector"),
        ("deployments", {"replicas": -1}, "replicas"),
        ("deployments", {"minReadySeconds": 600}, "progressDeadlineSeconds"),
        (
            "deployments",
            {"strategy": rolling(maxSurge=0, maxUnavailable="0%")},
            "strategy.rollingUpdate.maxUnavailable",
        ),
        ("deployments", {"strategy": rolling(maxSurge="some")}, "strategy.rollingUpdate.maxSurge"),
        ("deployments", {"strategy": rolling() | {"type": "Recreate"}}, "strategy.rollingUpdate"),
        ("replicasets", {"template": template(restartPolicy="Never")}, "template.spec.restartPolicy"),
        (
            "replicasets",
            {"template": template(containers=[container(image="")])},
            "template.spec.containers[0].image",
        ),
        ("daemonsets", {"updateStrategy": rolling(maxSurge=1)}, "updateStrategy.rollingUpdate.maxSurge"),
        ("statefulsets", {"podManagementPolicy": "Random"}, "podManagementPolicy"),
    ):
        assert faults(api, "POST", apps(namespace, plural), workload(**spec)) == {f"spec.{field}"}


def test_what_cannot_change(api, namespace):
    claims = [named("data", accessModes=["ReadWriteOnce"], resources={"requests": {"storage": "1Gi"}})]
    mounting = template(containers=[container(volumeMounts=[{"name": "data", "mountPath": "/data"}])])
    made = api.create(
        apps(namespace, "statefulsets"), workload(template=mounting, volumeClaimTemplates=claims)
    )
    assert made["spec"]["volumeClaimTemplates"][0]["status"] == {"phase": "Pending"}
    assert faults(api, "PATCH", apps(namespace, "statefulsets/a"), {"spec": {"serviceName": "b"}}) == {"spec"}

    api.create(apps(namespace, "deployments"), workload())
    narrower = {"spec": {"selector": {"matchExpressions": [{"key": "old", "operator": "DoesNotExist"}]}}}
    assert faults(api, "PATCH", apps(namespace, "deployments/a"), narrower) == {"spec.selector"}


def test_a_deployment_counts_its_annotations_unless_they_come_with_the_status(api, namespace):
    api.create(apps(namespace, "deployments"), workload())

    def generation_after(path, **metadata):
        return api.patch(apps(namespace, f"deployments/{path}"), {"metadata": metadata})["metadata"][
            "generation"
        ]

    assert generation_after("a", labels={"a": "1"}) == 1
    assert generation_after("a/status", annotations={"a": "1"}) == 1
    assert generation_after("a", annotations={"a": "2"}) == 2


@pytest.mark.parametrize("plural", ["deployments", "replicasets", "statefulsets"])
def test_scale(api, namespace, plural):
    path = apps(namespace, f"{plural}/a")
    api.create(apps(namespace, plural), workload(replicas=2))
    api.patch(f"{path}/status", {"status": {"replicas": 1}})
    scale = api.get(f"{path}/scale")
    assert (scale["kind"], scale["spec"]) == ("Scale", {"replicas": 2})
    assert scale["status"] == {"replicas": 1, "selector": "app=pump"}
    assert api.replace(f"{path}/scale", scale | {"spec": {"replicas": 0}})["spec"] == {}
    assert (api.get(path)["spec"]["replicas"], api.get(path)["metadata"]["generation"]) == (0, 2)
    assert api.ask("PUT", f"{path}/scale", scale).refusal == (409, "Conflict")
    assert faults(api, "PATCH", f"{path}/scale", {"spec": {"replicas": -1}}) == {"spec.replicas"}


def test_applying_a_scale_without_a_count_keeps_the_count(api, namespace):
    api.create(apps(namespace, "deployments"), workload(replicas=2))
    intent = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "a"}}
    reply = apply(api, apps(namespace, "deployments/a/scale"), "ann", intent, "force=true")
    assert reply.body["spec"] == {"replicas": 2}
    intent["metadata"]["resourceVersion"] = "1"
    assert apply(api, apps(namespace, "deployments/a/scale"), "ann", intent).refusal == (409, "Conflict")


def test_a_replication_controller_takes_its_labels_from_its_template_and_orphans_its_pods(api, namespace):
    controllers = core(namespace, "replicationcontrollers")
    made = api.create(controllers, named("a", template=template()))
    assert made["metadata"]["labels"] == made["spec"]["selector"] == {"app": "pump"}
    assert api.patch(f"{controllers}/a/scale", {"spec": {"replicas": 3}})["status"]["selector"] == "app=pump"
    assert row(api, f"{controllers}/a") == {"Desired": 3, "Current": 0, "Ready": 0} | WIDE | SELECTOR
    assert selected(api, controllers, "status.replicas=0") == ["a"]
    assert api.ask("DELETE", f"{controllers}/a").body["metadata"]["finalizers"] == ["orphan"]


def test_pod_templates_and_revisions(api, namespace):
    api.create(core(namespace, "podtemplates"), {"metadata": {"name": "a"}, "template": template()})
    assert row(api, core(namespace, "podtemplates/a")) == WIDE | {"Pod Labels": "app=pump"}

    revisions = apps(namespace, "controllerrevisions")
    data = {"spec": {"any": [None, 0, ""]}}
    assert api.create(revisions, {"metadata": {"name": "a"}, "data": data, "revision": 4})["data"] == data
    assert row(api, f"{revisions}/a") == {"Controller": "<none>", "Revision": 4}
    assert faults(api, "PATCH", f"{revisions}/a", {"data": {"spec": 1}}) == {"data"}


def test_limit_ranges(api, namespace):
    ranges = core(namespace, "limitranges")
    most = {"cpu": "2"}
    made = api.create(ranges, named("a", limits=[{"type": "Container", "max": most}]))
    assert made["spec"]["limits"] == [
        {"type": "Container", "max": most, "default": most, "defaultRequest": most}
    ]
    crossed = named("b", limits=[{"type": "Pod", "max": most, "min": {"cpu": "2001m"}}])
    assert faults(api, "POST", ranges, crossed) == {"spec.limits[0].min[cpu]"}


def test_leases(api, namespace):
    path = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/a"
    sent = named("a", holderIdentity="left", leaseTransitions=0, renewTime="2024-05-06T07:08:09.000001Z")
    made = api.ask("PUT", path, sent)
    assert (made.code, made.body["spec"]) == (201, sent["spec"])
    assert row(api, path) == {"Holder": "left"}
    assert faults(api, "PUT", path, sent) == {"metadata.resourceVersion"}
    assert api.replace(path, made.body | {"spec": {"holderIdentity": ""}})["spec"] == {"holderIdentity": ""}
    assert api.ask("PUT", path, made.body).refusal == (409, "Conflict")
    assert faults(api, "PATCH", path, {"spec": {"leaseDurationSeconds": 0}}) == {"spec.leaseDurationSeconds"}
    assert api.ask("PUT", path, api.get(path) | {"spec": {"renewTime": "2024-05-06T07:08:09Z"}}).code == 400


def test_kubectl_makes_and_changes_them(api, kubectl, namespace):
    """It sends all of these as protobuf, and patches by the published schemas."""
    kubectl("create deployment web --image=web:1 --port=80 --replicas=2 -- serve --all")
    kubectl("create service nodeport web --tcp=80:http")
    kubectl("create serviceaccount web")
    kubectl("create secret generic web --from-literal=empty=")
    kubectl("run lone --image=web:1 --env=A=b")
    kubectl("set image deployment/web web=web:2")
    kubectl("scale deployment web --current-replicas=2 --replicas=0")

    spec = api.get(apps(namespace, "deployments/web"))["spec"]
    main = spec["template"]["spec"]["containers"][0]
    assert (spec["replicas"], main["image"], main["command"]) == (0, "web:2", ["serve", "--all"])
    assert spec["template"]["metadata"] == {"labels": {"app": "web"}}
    assert api.get(core(namespace, "services/web"))["spec"]["ports"][0]["targetPort"] == "http"
    assert api.get(core(namespace, "secrets/web"))["data"] == {"empty": ""}
    assert row(api, core(namespace, "serviceaccounts/web")) == {"Secrets": 0}
    assert kubectl("get all -o name").stdout.split() == ["pod/lone", "service/web", "deployment.apps/web"]
    assert "TCP" in kubectl("explain deployment.spec.template.spec.containers.ports.protocol").stdout
