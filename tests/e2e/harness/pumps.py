"""A custom kind for tests of the API itself, with a field of each sort that merging tells apart."""

from harness.api import Api, Reply

GROUP = "test.example"
API = f"{GROUP}/v1"

TEXT, COUNT = {"type": "string"}, {"type": "integer"}


def record(**properties) -> dict:
    return {"type": "object", "properties": properties}


def keyed_list(item: dict, *keys: str) -> dict:
    return {
        "type": "array",
        "items": item,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": list(keys),
    }


VALVE = record(port=COUNT, side=TEXT | {"default": "in"}, note=TEXT, flow=COUNT) | {"required": ["port"]}
SPEC = record(
    room=TEXT,
    gear=TEXT | {"enum": ["slow", "fast"], "default": "slow"},
    copies=COUNT,
    limits=record(low=COUNT, high=COUNT),
    origin=record(x=COUNT, y=COUNT) | {"x-kubernetes-map-type": "atomic"},
    steps={"type": "array", "items": TEXT},
    tags={"type": "array", "items": TEXT, "x-kubernetes-list-type": "set"},
    valves=keyed_list(VALVE, "port", "side"),
    extra={"type": "object", "x-kubernetes-preserve-unknown-fields": True},
)
STATUS = record(speed=COUNT, heat=COUNT, copies=COUNT, selector=TEXT)


def definition(group: str = GROUP) -> dict:
    scale = {
        "specReplicasPath": ".spec.copies",
        "statusReplicasPath": ".status.copies",
        "labelSelectorPath": ".status.selector",
    }
    common = {
        "served": True,
        "schema": {"openAPIV3Schema": record(spec=SPEC, status=STATUS)},
        "selectableFields": [{"jsonPath": ".spec.room"}],
    }
    older = common | {"name": "v1beta1", "storage": False}
    newer = common | {
        "name": "v1",
        "storage": True,
        "subresources": {"status": {}, "scale": scale},
        "additionalPrinterColumns": [{"name": "Gear", "type": "string", "jsonPath": ".spec.gear"}],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"pumps.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Pump", "plural": "pumps", "shortNames": ["pmp"]},
            "versions": [older, newer],
        },
    }


def pumps_in(namespace: str, api_version: str = API) -> str:
    return f"/apis/{api_version}/namespaces/{namespace}/pumps"


def pump(name: str, metadata: dict | None = None, **spec) -> dict:
    return {"apiVersion": API, "kind": "Pump", "metadata": {"name": name} | (metadata or {}), "spec": spec}


def apply(api: Api, path: str, manager: str, intent: dict | bytes, query: str = "") -> Reply:
    """A server-side apply."""
    headers = {"Content-Type": "application/apply-patch+yaml"}
    return api.ask("PATCH", f"{path}?fieldManager={manager}&{query}", intent, headers)
