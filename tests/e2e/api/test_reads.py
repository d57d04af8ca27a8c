"""Lists, watches, tables, and what the server says of itself."""

import itertools
import json
import re
from contextlib import closing

from harness.pumps import API, GROUP, apply, pump
from harness.waiting import wait_for, wait_until_equal

AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


def names(listed: dict) -> str:
    return "".join(item["metadata"]["name"] for item in listed["items"])


def first_events(api, target: str, count: int) -> list[dict]:
    def attempt():
        """kube-apiserver answers the first watches of a new resource with 429."""
        with closing(api.send("GET", f"{target}&watch=true")) as connection:
            reply = connection.getresponse()
            return reply.status == 200 and [json.loads(line) for line in itertools.islice(reply, count)]

    return wait_for(attempt, "the watch to be served")


def test_pages_come_from_one_snapshot(api, pumps):
    for name in "abcde":
        api.create(pumps, pump(name, {"labels": {"all": ""}}))
    first = api.get(f"{pumps}?limit=2")
    api.delete(f"{pumps}/c")
    api.create(pumps, pump("f"))
    second = api.get(f"{pumps}?limit=2&continue={first['metadata']['continue']}")
    last = api.get(f"{pumps}?limit=2&continue={second['metadata']['continue']}")

    pages = [(names(page), page["metadata"].get("remainingItemCount")) for page in (first, second, last)]
    assert pages == [("ab", 3), ("cd", 1), ("e", None)]
    assert not last["metadata"].get("continue")
    assert "remainingItemCount" not in api.get(f"{pumps}?limit=2&labelSelector=all")["metadata"]


def test_selectors(api, pumps):
    api.create(pumps, pump("a", {"labels": {"size": "1"}}, room="hall"))
    api.create(pumps, pump("b", {"labels": {"size": "2"}}, room="shed"))
    api.create(pumps, pump("c"))
    for query, wanted in {
        "labelSelector=size": "ab",
        "labelSelector=!size": "c",
        "labelSelector=size!%3D1": "bc",
        "labelSelector=size+in+(2,3)": "b",
        "labelSelector=size>1": "b",
        "fieldSelector=metadata.name%3Dc": "c",
        "fieldSelector=spec.room!%3Dhall": "bc",
    }.items():
        assert names(api.get(f"{pumps}?{query}")) == wanted, query
    for query in ("labelSelector=size+in+1", "fieldSelector=spec.gear%3Dslow"):
        assert api.ask("GET", f"{pumps}?{query}").code == 400


def test_a_watch_shows_objects_entering_and_leaving_its_selector(api, pumps):
    version = api.create(pumps, pump("a"))["metadata"]["resourceVersion"]
    for labels in ({"on": "1"}, {"on": "2"}, {"on": None}, {"on": "3"}):
        api.patch(f"{pumps}/a", {"metadata": {"labels": labels}})
    api.delete(f"{pumps}/a")

    events = first_events(api, f"{pumps}?labelSelector=on&resourceVersion={version}", 5)
    assert [(event["type"], event["object"]["metadata"]["labels"]["on"]) for event in events] == [
        ("ADDED", "1"),
        ("MODIFIED", "2"),
        ("DELETED", "2"),
        ("ADDED", "3"),
        ("DELETED", "3"),
    ]


def test_tables_and_bare_metadata(api, pumps):
    api.create(pumps, pump("a"))

    def view(shape):
        return api.ask(
            "GET", pumps, headers={"Accept": f"application/json;as={shape};v=v1;g=meta.k8s.io"}
        ).body

    table = view("Table")
    assert [column["name"] for column in table["columnDefinitions"]] == ["Name", "Gear"]
    assert [row["cells"] for row in table["rows"]] == [["a", "slow"]]
    assert set(view("PartialObjectMetadataList")["items"][0]) == {"apiVersion", "kind", "metadata"}


def test_aggregated_discovery(api, pumps):
    def groups():
        reply = api.ask("GET", "/apis", headers={"Accept": f"{AGGREGATED},application/json"})
        assert reply.headers["Content-Type"] == AGGREGATED
        return {item["metadata"]["name"]: item["versions"] for item in reply.body["items"]}

    wait_for(lambda: len(groups().get(GROUP, [])) == 2, "both versions to be listed")
    newer, older = groups()[GROUP]
    assert (newer["version"], older["version"], newer["freshness"]) == ("v1", "v1beta1", "Current")
    assert list(groups()).index("rbac.authorization.k8s.io") < list(groups()).index("edge.cattle.io")

    (resource,) = newer["resources"]
    kind = {"group": GROUP, "version": "v1", "kind": "Pump"}
    assert set(resource.pop("verbs")) == {
        *("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
    }
    assert {each["subresource"]: each["responseKind"] for each in resource.pop("subresources")} == {
        "status": kind,
        "scale": {"group": "autoscaling", "version": "v1", "kind": "Scale"},
    }
    assert resource == {
        "resource": "pumps",
        "singularResource": "pump",
        "shortNames": ["pmp"],
        "scope": "Namespaced",
        "responseKind": kind,
    }


def test_discovery_is_plain_unless_asked_and_is_not_sent_twice(api):
    assert api.get("/apis")["kind"] == "APIGroupList"
    assert api.get("/api")["versions"] == ["v1"]
    reply = api.ask("GET", "/api", headers={"Accept": AGGREGATED})
    assert "pods" in [each["resource"] for each in reply.body["items"][0]["versions"][0]["resources"]]
    assert (
        api.ask("GET", "/api", headers={"Accept": AGGREGATED, "If-None-Match": reply.headers["ETag"]}).code
        == 304
    )


def test_every_reference_in_openapi_resolves(api, pumps):
    for path in ("api/v1", "apis/apps/v1", f"apis/{API}"):
        document = wait_for(lambda path=path: api.get(f"/openapi/v3/{path}"), path)
        references = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document)))
        assert references
        assert references <= set(document["components"]["schemas"])


def test_requests_are_counted_under_the_same_labels(api, pumps):
    def counts():
        rows = re.findall(r"(?m)^apiserver_request_total\{(.*)\} (\S+)$", api.ask("GET", "/metrics").text)
        return {labels: float(count) for labels, count in rows if f'group="{GROUP}"' in labels}

    def labels(code, verb, scope="resource", subresource="", dry_run=""):
        return (
            f'code="{code}",component="apiserver",dry_run="{dry_run}",group="{GROUP}",resource="pumps",'
            f'scope="{scope}",subresource="{subresource}",verb="{verb}",version="v1"'
        )

    before = counts()
    api.create(f"{pumps}?dryRun=All", pump("a"))
    apply(api, f"{pumps}/a", "ann", pump("a"))
    api.patch(f"{pumps}/a/status", {"status": {"speed": 1}})
    api.get(f"{pumps}/absent")
    api.get(pumps)
    api.delete(pumps)
    api.get(pumps.replace("pumps", "unserved"))
    wanted = {
        labels(201, "POST", dry_run="All"): 1,
        labels(201, "APPLY"): 1,
        labels(200, "PATCH", subresource="status"): 1,
        labels(404, "GET"): 1,
        labels(200, "LIST", "namespace"): 1,
        labels(200, "DELETE", "namespace"): 1,
    }

    def growth():
        grown = {key: count - before.get(key, 0) for key, count in counts().items() if "WATCH" not in key}
        return {key: count for key, count in grown.items() if count}

    wait_until_equal(growth, wanted)
