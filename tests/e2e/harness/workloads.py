"""The smallest valid objects of Kubernetes' own kinds, and how to ask about them."""

from harness.api import Api

STRATEGIC = {"Content-Type": "application/strategic-merge-patch+json"}
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}


def core(namespace: str, plural: str) -> str:
    return f"/api/v1/namespaces/{namespace}/{plural}"


def apps(namespace: str, plural: str) -> str:
    return f"/apis/apps/v1/namespaces/{namespace}/{plural}"


def named(name: str, **spec) -> dict:
    return {"metadata": {"name": name}, "spec": spec}


def container(**members) -> dict:
    return {"name": "main", "image": "pump:1"} | members


def pod(name="a", **spec) -> dict:
    return named(name, **{"containers": [container()]} | spec)


def template(**spec) -> dict:
    return {"metadata": {"labels": {"app": "pump"}}, "spec": pod(**spec)["spec"]}


def workload(name="a", **spec) -> dict:
    return named(name, **{"selector": {"matchLabels": {"app": "pump"}}, "template": template()} | spec)


def row(api: Api, path: str) -> dict:
    """What `kubectl get -o wide` shows of an object, without its name and age."""
    table = api.ask("GET", path, headers=TABLE).body
    names = (column["name"] for column in table["columnDefinitions"])
    cells = zip(names, table["rows"][0]["cells"], strict=True)
    return {name: cell for name, cell in cells if name not in ("Name", "Age")}


def selected(api: Api, collection: str, fields: str) -> list[str]:
    return [item["metadata"]["name"] for item in api.get(f"{collection}?fieldSelector={fields}")["items"]]


def faults(api: Api, method: str, path: str, body: dict) -> set[str]:
    """The fields for which a write is refused."""
    reply = api.ask(method, path, body)
    assert reply.refusal == (422, "Invalid"), reply.text
    return reply.faulty_fields
