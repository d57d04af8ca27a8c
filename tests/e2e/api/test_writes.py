"""Create, update, patch and delete, as every kind has them."""

import json

import pytest

from harness.api import CRDS
from harness.pumps import apply, definition, pump, pumps_in
from harness.waiting import wait_for

JSON_PATCH = {"Content-Type": "application/json-patch+json"}
STRATEGIC = {"Content-Type": "application/strategic-merge-patch+json"}


def test_a_new_object_is_pruned_and_defaulted_and_has_no_status(api, pumps):
    sent = pump("a", room="hall", typo=1) | {"status": {"speed": 1}}
    reply = api.ask("POST", pumps, sent)
    assert (reply.code, reply.body["spec"]) == (201, {"room": "hall", "gear": "slow"})
    assert (reply.body["metadata"]["generation"], reply.body.get("status")) == (1, None)
    assert reply.warnings == ['unknown field "spec.typo"']
    assert api.ask("POST", pumps, sent).refusal == (409, "AlreadyExists")


def test_a_whole_number_comes_back_without_a_fraction(api, pumps):
    sent = pump("a", extra={"rates": [1e3, 0.5]}, valves=[{"port": 502.0}])
    for written in (api.create(pumps, sent), apply(api, f"{pumps}/a", "ann", sent).body):
        assert json.dumps(written["spec"]["extra"]["rates"]) == "[1000, 0.5]"
        assert json.dumps([valve["port"] for valve in written["spec"]["valves"]]) == "[502]"


def test_a_refusal_names_the_fields(api, pumps):
    for sent, fields in (
        (pump("a", gear="warp"), {"spec.gear"}),
        (pump("a", room=1, valves=[{}]), {"spec.room", "spec.valves[0].port"}),
        (pump("a", tags=["x", "x"]), {"spec.tags[1]"}),
        (pump("a", copies=-1), {".spec.copies"}),
        (pump("No_Name"), {"metadata.name"}),
        (pump("a", {"labels": {"a b": ""}}), {"metadata.labels"}),
    ):
        reply = api.ask("POST", pumps, sent)
        assert (reply.refusal, reply.faulty_fields) == ((422, "Invalid"), fields)
    assert api.ask("POST", pumps, b"{").code == 400
    assert api.ask("POST", pumps_in("absent"), pump("a")).refusal == (404, "NotFound")
    assert api.ask("POST", pumps, pump("a", room="x" * (4 << 20))).code == 413


def test_field_validation_finds_repeated_keys(api, pumps):
    text = json.dumps(pump("a", valves=[{"port": 1, "note": "first", "flow": "last"}])).replace(
        "flow", "note"
    )

    def post(validation):
        return api.ask("POST", f"{pumps}?dryRun=All&fieldValidation={validation}", text.encode())

    finding = 'duplicate field "spec.valves[0].note"'
    assert (post("Ignore").warnings, post("Warn").warnings) == ([], [finding])
    assert post("Warn").body["spec"]["valves"][0]["note"] == "last"
    assert post("Strict").code == 400
    assert finding in post("Strict").body["message"]

    api.create(pumps, pump("a"))
    patch = b'{"spec": {"room": "hall", "room": "shed"}}'
    assert api.ask("PATCH", f"{pumps}/a?fieldValidation=Strict", patch).code == 422

    as_yaml = b"apiVersion: test.example/v1\nkind: Pump\nmetadata:\n  name: b\n  name: c\n"
    reply = api.ask("POST", f"{pumps}?fieldValidation=Strict", as_yaml, {"Content-Type": "application/yaml"})
    assert reply.code == 400
    assert 'line 5: key "name" already set in map' in reply.body["message"]


def test_status_and_spec_are_written_apart_and_only_the_spec_counts(api, pumps):
    def summary(body):
        return body["spec"]["room"], body.get("status"), body["metadata"]["generation"]

    path, body = f"{pumps}/a", api.create(pumps, pump("a", room="hall"))
    body = api.replace(f"{path}/status", body | {"spec": {"room": "shed"}, "status": {"speed": 1}})
    assert summary(body) == ("hall", {"speed": 1}, 1)
    body = api.replace(path, body | {"spec": {"room": "shed"}, "status": {"speed": 2}})
    assert summary(body) == ("shed", {"speed": 1}, 2)
    assert summary(api.patch(path, {"metadata": {"labels": {"k": "v"}}})) == ("shed", {"speed": 1}, 2)


def test_stale_writes_conflict_and_idle_ones_change_nothing(api, pumps):
    path, first = f"{pumps}/a", api.create(pumps, pump("a", room="hall"))
    assert api.replace(path, first) == first
    assert api.patch(f"{path}?fieldManager=other", {"spec": {"room": "hall"}}) == first

    api.patch(path, {"spec": {"room": "shed"}})
    stale = {"resourceVersion": first["metadata"]["resourceVersion"]}
    assert api.ask("PUT", path, first).refusal == (409, "Conflict")
    assert api.ask("PATCH", path, {"metadata": stale}).refusal == (409, "Conflict")
    assert api.ask("DELETE", path, {"preconditions": stale}).refusal == (409, "Conflict")
    assert api.ask("DELETE", path, {"preconditions": {"uid": "other"}}).refusal == (409, "Conflict")
    assert api.ask("PUT", path, pump("a")).faulty_fields == {"metadata.resourceVersion"}


def test_a_dry_run_leaves_nothing(api, pumps):
    assert api.create(f"{pumps}?dryRun=All", pump("a"))["spec"] == {"gear": "slow"}
    assert api.get(f"{pumps}/a") is None

    stored = api.create(pumps, pump("", {"generateName": "gen-"}))
    name = stored["metadata"]["name"]
    assert (name[:4], len(name)) == ("gen-", 9)
    assert api.patch(f"{pumps}/{name}?dryRun=All", {"spec": {"room": "shed"}})["spec"]["room"] == "shed"
    api.delete(f"{pumps}/{name}?dryRun=All")
    assert api.get(f"{pumps}/{name}") == stored


def test_patches(api, pumps):
    path = f"{pumps}/a"
    api.create(pumps, pump("a", gear="fast", steps=["a"], limits={"low": 1}))
    merged = api.patch(path, {"spec": {"gear": None, "steps": ["b"], "limits": {"high": 2}}})
    assert merged["spec"] == {"gear": "slow", "steps": ["b"], "limits": {"low": 1, "high": 2}}

    def append_if(gear):
        test = {"op": "test", "path": "/spec/gear", "value": gear}
        return api.ask(
            "PATCH", path, [test, {"op": "add", "path": "/spec/steps/-", "value": "c"}], JSON_PATCH
        )

    assert append_if("fast").code == 422
    assert append_if("slow").body["spec"]["steps"] == ["b", "c"]
    assert api.ask("PATCH", path, {}, STRATEGIC).code == 415
    assert api.ask("PATCH", f"{path}?force=true", {}).faulty_fields == {"force"}


def test_a_strategic_patch_merges_the_lists_of_built_in_kinds(api, namespace):
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    api.create(maps, {"metadata": {"name": "a", "finalizers": ["test.example/a", "test.example/b"]}})
    changes = {"finalizers": ["test.example/c"], "$deleteFromPrimitiveList/finalizers": ["test.example/a"]}
    body = api.ask("PATCH", f"{maps}/a", {"metadata": changes}, STRATEGIC).body
    assert sorted(body["metadata"]["finalizers"]) == ["test.example/b", "test.example/c"]


def test_finalizers_hold_a_deleted_object(api, pumps):
    path = f"{pumps}/a"
    api.create(pumps, pump("a", {"finalizers": ["test.example/hold"]}))
    assert "deletionTimestamp" in api.ask("DELETE", path).body["metadata"]
    refused = api.ask("PATCH", path, {"metadata": {"finalizers": ["test.example/new"]}})
    assert refused.faulty_fields == {"metadata.finalizers"}
    api.patch(path, {"metadata": {"finalizers": None}})
    assert api.get(path) is None


@pytest.mark.parametrize(
    ("policy", "finalizers"),
    [("Background", []), ("Foreground", ["foregroundDeletion"]), ("Orphan", ["orphan"])],
)
def test_a_propagation_policy_becomes_a_finalizer(api, pumps, policy, finalizers):
    api.create(pumps, pump("a"))
    reply = api.ask("DELETE", f"{pumps}/a", {"propagationPolicy": policy})
    assert (reply.code, reply.body["metadata"].get("finalizers", [])) == (200, finalizers)


def test_deleting_a_collection_follows_the_selector(api, pumps):
    for name in "abc":
        api.create(pumps, pump(name, {"labels": {"name": name}}))
    api.delete(f"{pumps}?labelSelector=name!%3Db")
    assert [item["metadata"]["name"] for item in api.get(pumps)["items"]] == ["b"]


def test_the_scale_of_a_custom_resource(api, pumps):
    path = f"{pumps}/a"
    api.create(pumps, pump("a", copies=1))
    api.patch(f"{path}/status", {"status": {"copies": 1, "selector": "app=a"}})
    scale = api.get(f"{path}/scale")
    assert (scale["kind"], scale["status"]) == ("Scale", {"replicas": 1, "selector": "app=a"})

    api.replace(f"{path}/scale", scale | {"spec": {"replicas": 4}})
    assert api.get(path)["spec"]["copies"] == 4
    assert api.ask("PUT", f"{path}/scale", scale).refusal == (409, "Conflict")
    assert api.ask("PATCH", f"{path}/scale", {"spec": {"replicas": -1}}).code == 422


@pytest.mark.parametrize("field", ["specReplicasPath", "statusReplicasPath", "labelSelectorPath"])
def test_scale_paths_are_checked(api, field):
    crd = definition("unsound.example")
    crd["spec"]["versions"][1]["subresources"]["scale"][field] = ".metadata.name"
    assert api.ask("POST", CRDS, crd).faulty_fields == {f"spec.versions[1].subresources.scale.{field}"}


def test_deleting_a_definition_deletes_its_objects(api, namespace):
    crd = definition(f"{namespace}.example")
    crd["spec"]["names"] = {"kind": "Drain", "plural": "drains"}
    crd["metadata"]["name"] = f"drains.{namespace}.example"
    version = f"{namespace}.example/v1"
    drains = f"/apis/{version}/namespaces/{namespace}/drains"
    for _ in range(2):
        api.install_crds([crd])
        assert api.get(drains)["items"] == []
        api.create(drains, pump("a") | {"apiVersion": version, "kind": "Drain"})
        api.delete(f"{CRDS}/{crd['metadata']['name']}")
        wait_for(lambda: not api.get(f"{CRDS}/{crd['metadata']['name']}"), "the definition to go")
        wait_for(lambda: api.status_of(drains) == 404, "its resource to go")
