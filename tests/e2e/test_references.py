"""Secrets, ConfigMaps and the link's own fields, as the adaptor receives them."""

import base64
import json

import pytest

from harness.links import HEALTHY, UNHEALTHY
from harness.site import ADDRESSES
from harness.waiting import wait_until_equal

SOURCES = pytest.mark.parametrize(
    ("source", "kind"), [("secret", "Secret"), ("configMap", "ConfigMap")], ids=["secret", "configMap"]
)


def data(kind: str, **values: str) -> dict:
    return {"stringData" if kind == "Secret" else "data": values}


def downward(**paths: str) -> dict:
    items = [{"name": name, "fieldRef": {"fieldPath": path}} for name, path in paths.items()]
    return {"name": "own", "downwardAPI": {"items": items}}


def test_whole_objects_and_chosen_items(site):
    binary = b"\x00\xff\n"
    site.create(
        "Secret", "login", data={"key": base64.b64encode(binary).decode()}, stringData={"user": "ann"}
    )
    site.create("ConfigMap", "tuning", data={"gain": "2", "bias": "1"})
    site.scripted(
        references=[
            {"name": "all", "secret": {"name": "login"}},
            {"name": "some", "secret": {"name": "login", "items": ["user"]}},
            {"name": "tuning", "configMap": {"name": "tuning", "items": ["gain"]}},
        ]
    ).reaches(HEALTHY)

    assert site.node.scripted.stream().request(1).references == {
        "all": {"key": binary, "user": b"ann"},
        "some": {"user": b"ann"},
        "tuning": {"gain": b"2"},
    }


def test_the_downward_api(site):
    own = downward(
        name="metadata.name",
        namespace="metadata.namespace",
        uid="metadata.uid",
        room="metadata.labels['room']",
        note="metadata.annotations['example.com/note']",
        labels="metadata.labels",
        address="status.nodeInternalIP",
    )
    link = site.scripted(references=[own]).reaches(HEALTHY)
    site.api.patch(
        link.path, {"metadata": {"labels": {"room": "hall"}, "annotations": {"example.com/note": "new"}}}
    )

    assert site.node.scripted.stream().request(2).references["own"] == {
        "name": b"probe",
        "namespace": site.namespace.encode(),
        "uid": link.get("metadata", "uid").encode(),
        "room": b"hall",
        "note": b"new",
        "labels": b'room="hall"',
        "address": ADDRESSES["InternalIP"].encode(),
    }


def test_an_unknown_field_path_is_named(site):
    site.scripted(references=[downward(x="spec.nowhere")]).reaches(UNHEALTHY, saying="spec.nowhere")


@SOURCES
def test_missing_then_created_then_deleted(site, source, kind):
    link = site.scripted(references=[{"name": "r", source: {"name": "awaited"}}])
    link.reaches(UNHEALTHY, saying="awaited")

    path = site.create(kind, "awaited", **data(kind, a="1"))
    link.reaches(HEALTHY)
    assert site.node.scripted.stream().request(1).references == {"r": {"a": b"1"}}

    site.api.delete(path)
    link.reaches(UNHEALTHY, saying="awaited")


@SOURCES
def test_only_a_changed_value_is_sent_again(site, source, kind):
    path = site.create(kind, "shared", **data(kind, used="1", other="1"))
    site.scripted(references=[{"name": "r", source: {"name": "shared", "items": ["used"]}}]).reaches(HEALTHY)
    site.scripted("witness", references=[{"name": "r", source: {"name": "shared"}}]).reaches(HEALTHY)
    stream = site.node.scripted.stream()

    site.api.patch(path, data(kind, other="2"))
    site.node.scripted.stream("witness").request(2)  # so the limb has seen that edit
    site.api.patch(path, data(kind, used="2"))

    wait_until_equal(lambda: [request.references["r"]["used"] for request in stream.requests], [b"1", b"2"])
    assert site.node.scripted.streams() == [stream]


def test_a_secret_reaches_the_adaptor_alone(site):
    password = "correct horse"
    site.node.start_limb("--v", "9")
    site.create("Secret", "login", stringData={"password": password})
    link = site.scripted(references=[{"name": "r", "secret": {"name": "login"}}]).reaches(HEALTHY)

    public = (
        json.dumps([link.get(), link.device(), site.api.get(f"{site.core}/events")]) + site.node.limb.log()
    )
    assert password not in public
    assert base64.b64encode(password.encode()).decode() not in public
