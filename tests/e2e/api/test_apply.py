"""Server-side apply, and the managed fields that every write keeps."""

import json

import pytest

from harness.pumps import API, apply, pump, pumps_in

LEAF = {}


def owned(body: dict) -> dict:
    """The fields of each entry, by "manager", or "manager/subresource"."""
    return {
        "/".join(filter(None, (entry["manager"], entry.get("subresource")))): entry["fieldsV1"]
        for entry in body["metadata"].get("managedFields", [])
    }


def test_an_apply_creates_and_owns_only_what_it_states(api, pumps):
    spec = {
        "limits": {"low": 1},
        "origin": {"x": 1},
        "steps": ["a"],
        "tags": ["red"],
        "valves": [{"port": 1}],
        "extra": {"deep": {"list": [1]}},
    }
    intent = pump("a", {"labels": {"k": "v"}, "finalizers": ["test.example/hold"]}, **spec)
    reply = apply(api, f"{pumps}/a", "ann", intent | {"status": {"speed": 1}})

    assert (reply.code, reply.body["spec"]["gear"], reply.body.get("status")) == (201, "slow", None)
    (entry,) = reply.body["metadata"]["managedFields"]
    assert entry.pop("time").endswith("Z")
    assert entry == {
        "manager": "ann",
        "operation": "Apply",
        "apiVersion": API,
        "fieldsType": "FieldsV1",
        "fieldsV1": {
            "f:metadata": {"f:labels": {"f:k": LEAF}, "f:finalizers": {'v:"test.example/hold"': LEAF}},
            "f:spec": {
                "f:limits": {"f:low": LEAF},
                "f:origin": LEAF,
                "f:steps": LEAF,
                "f:tags": {'v:"red"': LEAF},
                "f:valves": {'k:{"port":1,"side":"in"}': {".": LEAF, "f:port": LEAF}},
                "f:extra": {"f:deep": {".": LEAF, "f:list": LEAF}},
            },
        },
    }
    again = apply(api, f"{pumps}/a", "ann", intent)
    assert again.code == 200
    assert again.body["metadata"]["resourceVersion"] == reply.body["metadata"]["resourceVersion"]


def test_another_value_conflicts_unless_forced(api, pumps):
    path = f"{pumps}/a"
    apply(api, path, "ann", pump("a", room="hall", valves=[{"port": 1, "flow": 5}]))

    refused = apply(api, path, "bob", pump("a", room="shed"))
    assert refused.refusal == (409, "Conflict")
    assert refused.body["message"] == 'Apply failed with 1 conflict: conflict with "ann": .spec.room'
    assert refused.body["details"]["causes"][0]["reason"] == "FieldManagerConflict"

    both = pump("a", room="shed", valves=[{"port": 1, "flow": 6}])
    assert apply(api, path, "bob", both).faulty_fields == {
        ".spec.room",
        '.spec.valves[port=1,side="in"].flow',
    }
    assert api.get(path)["spec"]["room"] == "hall"

    forced = apply(api, path, "bob", both, "force=true").body
    assert forced["spec"]["room"] == "shed"
    assert owned(forced)["ann"] == {
        "f:spec": {"f:valves": {'k:{"port":1,"side":"in"}': {".": LEAF, "f:port": LEAF}}}
    }


def test_a_field_goes_with_its_last_owner(api, pumps):
    path = f"{pumps}/a"
    for manager in ("ann", "bob"):
        apply(api, path, manager, pump("a", room="hall", gear="fast", limits={"low": 1}))

    assert apply(api, path, "ann", pump("a", room="hall")).body["spec"]["limits"] == {"low": 1}
    assert apply(api, path, "bob", pump("a", room="hall")).body["spec"] == {"room": "hall", "gear": "slow"}


def test_lists_and_maps_merge_as_their_types_say(api, pumps):
    path = f"{pumps}/a"
    apply(api, path, "ann", pump("a", tags=["a", "b"], valves=[{"port": 1}], steps=["x"], origin={"x": 1}))

    spec = apply(api, path, "bob", pump("a", tags=["c", "b"], valves=[{"port": 1, "side": "out"}])).body[
        "spec"
    ]
    assert spec["tags"] == ["a", "c", "b"]
    assert spec["valves"] == [{"port": 1, "side": "in"}, {"port": 1, "side": "out"}]
    assert apply(api, path, "eve", pump("a", steps=["y"], origin={"y": 1})).faulty_fields == {
        ".spec.steps",
        ".spec.origin",
    }
    assert apply(api, path, "ann", pump("a", room="hall")).body["spec"] == {
        "room": "hall",
        "gear": "slow",
        "tags": ["c", "b"],
        "valves": [{"port": 1, "side": "out"}],
    }


def test_other_writes_take_fields_over_without_conflict(api, pumps):
    path = f"{pumps}/a"
    created = api.ask(
        "POST", pumps, pump("a", room="hall", copies=1), {"User-Agent": "maker/1.0 (linux)"}
    ).body
    assert owned(created) == {
        "maker": {"f:spec": {".": LEAF, "f:room": LEAF, "f:gear": LEAF, "f:copies": LEAF}}
    }

    patched = api.patch(f"{path}?fieldManager=mover", {"spec": {"room": "shed", "copies": None}})
    assert owned(patched) == {
        "maker": {"f:spec": {".": LEAF, "f:gear": LEAF}},
        "mover": {"f:spec": {"f:room": LEAF}},
    }
    message = apply(api, path, "ann", pump("a", room="hall")).body["message"]
    assert message.endswith(f'conflict with "mover" using {API}: .spec.room')

    without_entries = patched | {
        "metadata": {"name": "a", "resourceVersion": patched["metadata"]["resourceVersion"]}
    }
    assert owned(api.replace(path, without_entries)) == owned(patched)


def test_subresources_have_owners_of_their_own(api, pumps):
    path = f"{pumps}/a"
    assert apply(api, f"{path}/status", "ann", pump("a")).code == 404
    apply(api, path, "ann", pump("a", room="hall", copies=1))

    intent = pump("a", room="shed") | {"status": {"speed": 1}}
    body = apply(api, f"{path}/status", "ann", intent).body
    assert (body["spec"]["room"], body["status"]) == ("hall", {"speed": 1})

    api.patch(f"{path}/status?fieldManager=meter", {"status": {"heat": 2}})
    api.patch(f"{path}/scale?fieldManager=scaler", {"spec": {"replicas": 3}})
    assert owned(api.get(path)) == {
        "ann": {"f:spec": {"f:room": LEAF}},
        "ann/status": {"f:status": {"f:speed": LEAF}},
        "meter/status": {"f:status": {"f:heat": LEAF}},
        "scaler/scale": {"f:spec": {"f:copies": LEAF}},
    }
    assert apply(api, f"{path}/status", "ann", pump("a")).body["status"] == {"heat": 2}


def test_a_manager_is_one_in_every_version(api, pumps, namespace):
    apply(api, f"{pumps}/a", "ann", pump("a", room="hall", copies=1))
    older = "test.example/v1beta1"
    body = apply(
        api, f"{pumps_in(namespace, older)}/a", "ann", pump("a", room="shed") | {"apiVersion": older}
    ).body
    assert body["spec"] == {"room": "shed", "gear": "slow"}
    assert [entry["apiVersion"] for entry in body["metadata"]["managedFields"]] == [older]


def test_cleared_entries_stay_away_until_an_apply(api, pumps):
    path = f"{pumps}/a"
    api.create(pumps, pump("a", room="hall"))
    assert owned(api.patch(path, {"metadata": {"managedFields": [{}]}})) == {}
    assert owned(api.patch(path, {"spec": {"room": "shed"}})) == {}

    assert "before-first-apply" in apply(api, path, "ann", pump("a", room="hall")).body["message"]
    assert set(owned(apply(api, path, "ann", pump("a", copies=1)).body)) == {"ann", "before-first-apply"}


def test_a_client_may_rewrite_the_entries_with_sound_ones(api, pumps):
    path = f"{pumps}/a"
    (entry,) = api.create(f"{pumps}?fieldManager=ann", pump("a", room="hall"))["metadata"]["managedFields"]

    def managers_after(**changes):
        return list(owned(api.patch(path, {"metadata": {"managedFields": [entry | changes]}})))

    assert managers_after(manager="bob", fieldsV1={"no step": {}}) == ["ann"]
    assert managers_after(manager="bob") == ["bob"]


def test_only_ten_updaters_are_told_apart(api, pumps):
    api.create(f"{pumps}?fieldManager=m00", pump("a", {"labels": {"l0": ""}}))
    for number in range(1, 13):
        body = api.patch(f"{pumps}/a?fieldManager=m{number:02}", {"metadata": {"labels": {f"l{number}": ""}}})
    assert set(owned(body)) == {"ancient-changes", *(f"m{number:02}" for number in range(4, 13))}
    assert set(owned(body)["ancient-changes"]["f:metadata"]["f:labels"]) == {
        ".",
        "f:l0",
        "f:l1",
        "f:l2",
        "f:l3",
    }


def test_yaml_and_dry_run(api, pumps):
    text = f"apiVersion: {API}\nkind: Pump\nmetadata: {{name: a}}\nspec:\n  room: hall\n".encode()
    reply = apply(api, f"{pumps}/a", "ann", text, "dryRun=All")
    assert (reply.code, reply.body["spec"]["room"]) == (201, "hall")
    assert api.get(f"{pumps}/a") is None


def test_a_deployment_is_shared_between_managers(api, namespace):
    path = f"/apis/apps/v1/namespaces/{namespace}/deployments/web"

    def intent(*containers, **spec):
        template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": containers}}
        return {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "web"},
            "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template, **spec},
        }

    main = {"name": "main", "image": "main:1", "ports": [{"containerPort": 80}]}
    first = apply(api, path, "ann", intent(main, replicas=2)).body
    assert owned(first)["ann"]["f:spec"]["f:selector"] == LEAF
    assert apply(api, path, "ann", intent(main, replicas=2)).body == first

    apply(api, path, "bob", intent({"name": "side", "image": "side:1"}))
    spec = apply(api, path, "ann", intent({"name": "main", "image": "main:2"})).body["spec"]
    containers = [(each["image"], each.get("ports")) for each in spec["template"]["spec"]["containers"]]
    assert (spec["replicas"], containers) == (1, [("main:2", None), ("side:1", None)])

    def scale(manager, replicas, query=""):
        wanted = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "web"}}
        return apply(api, f"{path}/scale", manager, wanted | {"spec": {"replicas": replicas}}, query)

    assert scale("scaler", 3, "force=true").body["spec"] == {"replicas": 3}
    assert owned(api.get(path))["scaler/scale"] == {"f:spec": {"f:replicas": LEAF}}
    assert scale("other", 4).refusal == (409, "Conflict")


@pytest.mark.parametrize(
    ("manager", "intent", "code"),
    [
        ("", pump("a"), 422),
        ("x" * 129, pump("a"), 422),
        ("ann", pump("other"), 400),
        ("ann", {"metadata": {"name": "a"}}, 400),
        ("ann", pump("a", {"managedFields": [{"manager": "bob"}]}), 400),
        ("ann", pump("a", {"uid": "of-one-that-is-gone"}), 409),
        ("ann", pump("a", gear="warp"), 422),
    ],
    ids=["no manager", "long manager", "name", "no kind", "entries", "uid", "value"],
)
def test_refusals(api, pumps, manager, intent, code):
    assert apply(api, f"{pumps}/a", manager, intent).code == code


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"typo": 1}, "typo"),
        ({"tags": ["a", "a"]}, "duplicate"),
        ({"valves": [{"port": 1}] * 2}, "duplicate"),
    ],
    ids=json.dumps,
)
def test_what_cannot_be_merged_is_refused(api, pumps, server_kind, spec, cause):
    reply = apply(api, f"{pumps}/a", "ann", pump("a", **spec), "fieldValidation=Ignore")
    assert reply.code == {"embedded": 400, "kubernetes": 500}[server_kind]
    assert cause in reply.body["message"]
