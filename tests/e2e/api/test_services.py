from ipaddress import ip_address, ip_network

import pytest

from harness.workloads import core, faults, named, row, selected

WEB = [{"port": 80}]


@pytest.fixture
def services(namespace) -> str:
    return core(namespace, "services")


def endpoints(*subsets: dict) -> dict:
    return {"metadata": {"name": "a"}, "subsets": subsets}


def addresses(*ips: str) -> list[dict]:
    return [{"ip": ip} for ip in ips]


def test_a_service_gets_an_address_and_defaults(api, services):
    made = api.create(services, named("a", ports=WEB, selector={"app": "pump"}, sessionAffinity="ClientIP"))
    address = made["spec"]["clusterIP"]
    assert ip_address(address) in ip_network("10.43.0.0/16")
    assert made["status"] == {"loadBalancer": {}}
    assert made["spec"] == {
        "type": "ClusterIP",
        "clusterIP": address,
        "clusterIPs": [address],
        "ipFamilies": ["IPv4"],
        "ipFamilyPolicy": "SingleStack",
        "internalTrafficPolicy": "Cluster",
        "ports": [{"port": 80, "targetPort": 80, "protocol": "TCP"}],
        "selector": {"app": "pump"},
        "sessionAffinity": "ClientIP",
        "sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 10800}},
    }
    assert selected(api, services, f"spec.clusterIP={address},spec.type=ClusterIP") == ["a"]
    assert row(api, f"{services}/a") == {
        "Type": "ClusterIP",
        "Cluster-IP": address,
        "External-IP": "<none>",
        "Port(s)": "80/TCP",
        "Selector": "app=pump",
    }


def test_some_services_have_no_address(api, services):
    headless = api.create(services, named("headless", clusterIP="None"))["spec"]
    assert (headless["clusterIPs"], headless["ipFamilies"]) == (["None"], ["IPv4", "IPv6"])
    alias = {"type": "ExternalName", "externalName": "plant.example"}
    assert api.create(services, named("alias", **alias))["spec"] == alias | {"sessionAffinity": "None"}


def test_what_one_service_has_no_other_gets_until_it_is_deleted(api, services):
    spec = api.create(services, named("a", type="NodePort", ports=WEB))["spec"]
    assert 30000 <= spec["ports"][0]["nodePort"] <= 32767
    same_address = named("b", clusterIP=spec["clusterIP"], ports=WEB)
    same_port = named("c", type="NodePort", ports=spec["ports"])
    assert faults(api, "POST", services, same_address) == {"spec.clusterIPs"}
    assert faults(api, "POST", services, same_port) == {"spec.ports[0].nodePort"}
    assert api.ask("DELETE", f"{services}/a").body["kind"] == "Service"
    assert api.create(services, same_address)["spec"]["clusterIP"] == spec["clusterIP"]
    assert api.create(services, same_port)["spec"]["ports"] == spec["ports"]


def test_an_update_keeps_what_was_given_and_a_new_type_drops_it(api, services):
    path = f"{services}/a"
    sent = named("a", type="LoadBalancer", externalTrafficPolicy="Local", ports=WEB)
    made = api.create(services, sent)
    assert made["spec"]["healthCheckNodePort"] != made["spec"]["ports"][0]["nodePort"]
    assert api.replace(path, sent)["spec"] == made["spec"]
    assert faults(api, "PATCH", path, {"spec": {"clusterIP": "10.43.0.9"}}) == {"spec.clusterIPs[0]"}

    assert row(api, path)["External-IP"] == "<pending>"
    api.patch(f"{path}/status", {"status": {"loadBalancer": {"ingress": addresses("192.0.2.7")}}})
    assert row(api, path)["External-IP"] == "192.0.2.7"

    inner = api.patch(path, {"spec": {"type": "ClusterIP"}})
    dropped = {"allocateLoadBalancerNodePorts", "externalTrafficPolicy", "healthCheckNodePort"}
    assert made["spec"].keys() - inner["spec"].keys() == dropped
    assert ("nodePort" in inner["spec"]["ports"][0], inner["status"]) == (False, {"loadBalancer": {}})
    alias = api.patch(path, {"spec": {"type": "ExternalName", "externalName": "plant.example"}})
    assert alias["spec"].keys() == {"type", "externalName", "ports", "sessionAffinity"}


def test_a_refusal_names_the_fields(api, services):
    for spec, fields in (
        ({}, {"spec.ports"}),
        ({"ports": [{"port": 80, "name": "a"}, {"port": 81}]}, {"spec.ports[1].name"}),
        ({"ports": [{"port": 80, "name": "a"}, {"port": 80, "name": "b"}]}, {"spec.ports[1]"}),
        ({"ports": [{"port": 80, "targetPort": "Web"}]}, {"spec.ports[0].targetPort"}),
        ({"ports": [{"port": 80, "nodePort": 30001}]}, {"spec.ports[0].nodePort"}),
        ({"ports": [{"port": 80, "nodePort": 80}], "type": "NodePort"}, {"spec.ports[0].nodePort"}),
        ({"ports": WEB, "clusterIP": "192.0.2.1"}, {"spec.clusterIPs"}),
        ({"ports": WEB, "clusterIP": "None", "type": "NodePort"}, {"spec.clusterIPs[0]"}),
        ({"ports": WEB, "ipFamilies": ["IPv6"]}, {"spec.ipFamilies[0]"}),
        ({"ports": WEB, "externalTrafficPolicy": "Local"}, {"spec.externalTrafficPolicy"}),
        ({"type": "ExternalName"}, {"spec.externalName"}),
    ):
        assert faults(api, "POST", services, named("a", **spec)) == fields
    assert faults(api, "POST", services, named("1st", ports=WEB)) == {"metadata.name"}


def test_endpoints(api, namespace):
    path = core(namespace, "endpoints/a")
    ports = [{"name": "a", "port": 80}, {"name": "b", "port": 81}]
    made = api.ask(
        "PUT", path, endpoints({"addresses": addresses("192.0.2.1", "2001:db8::1"), "ports": ports})
    )
    assert (made.code, made.body["subsets"][0]["ports"][0]["protocol"]) == (201, "TCP")
    assert row(api, path) == {"Endpoints": "192.0.2.1:80,[2001:db8::1]:80,192.0.2.1:81 + 1 more..."}

    assert faults(api, "PUT", path, endpoints({"ports": ports})) == {"subsets[0]"}
    for ip in ("plant.example", "0.0.0.0", "169.254.0.9", "::ffff:169.254.0.9", "fe80::1", "224.0.0.1"):
        assert faults(api, "PUT", path, endpoints({"addresses": addresses(ip)})) == {
            "subsets[0].addresses[0].ip"
        }


def test_only_the_embedded_server_allows_an_endpoint_on_loopback(api, namespace, server_kind):
    reply = api.ask("POST", core(namespace, "endpoints"), endpoints({"addresses": addresses("127.0.0.1")}))
    assert reply.code == {"embedded": 201, "kubernetes": 422}[server_kind]
