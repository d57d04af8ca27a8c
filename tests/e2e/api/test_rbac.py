"""Roles, bindings, impersonation and access reviews."""

from dataclasses import dataclass

import pytest

from harness.api import Api, Reply
from harness.waiting import wait_for, wait_until_equal

GROUP = "rbac.authorization.k8s.io"
RBAC = f"/apis/{GROUP}/v1"
REVIEWS = "/apis/authorization.k8s.io/v1"
WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def rule(verbs: str, resources: str, group="", **more) -> dict:
    return {"verbs": verbs.split(), "apiGroups": [group], "resources": resources.split()} | more


def named(name: str, **members) -> dict:
    return {"metadata": {"name": name}} | members


def binding(name: str, role: str, user: str, kind="Role") -> dict:
    return named(name, roleRef={"kind": kind, "name": role}, subjects=[{"kind": "User", "name": user}])


@dataclass
class Guest:
    """A user without rights, named as the test's namespace, for whom the administrator acts."""

    api: Api
    name: str

    def __post_init__(self):
        self.core, self.rbac = f"/api/v1/namespaces/{self.name}", f"{RBAC}/namespaces/{self.name}"

    def ask(self, method: str, path: str, body=None) -> Reply:
        return self.api.ask(method, path, body, {"Impersonate-User": self.name})

    def code(self, method: str, path: str, body=None) -> int:
        return self.ask(method, path, body).code

    def grant(self, *rules: dict, role="own"):
        self.api.create(f"{self.rbac}/roles", named(role, rules=rules))
        self.api.create(f"{self.rbac}/rolebindings", binding(role, role, self.name))
        wait_for(lambda: rules[0] in self.rules(), "the role to take effect")

    def rules(self) -> list[dict]:
        review = self.ask("POST", f"{REVIEWS}/selfsubjectrulesreviews", {"spec": {"namespace": self.name}})
        return review.body["status"]["resourceRules"]


@pytest.fixture
def guest(api, namespace) -> Guest:
    return Guest(api, namespace)


def test_a_wrong_token_is_refused(api):
    for method, body in (("GET", None), ("POST", named("unseen"))):
        reply = api.ask(method, "/api/v1/namespaces", body, {"Authorization": "Bearer wrong"})
        assert reply.refusal == (401, "Unauthorized")


def test_a_user_without_roles_may_only_look_around(guest):
    for path in ("/api", "/apis", "/api/v1", "/version", "/readyz", "/openapi/v3"):
        assert guest.code("GET", path) == 200, path

    who = f'User "{guest.name}" cannot'
    assert guest.ask("GET", f"{guest.core}/secrets/key").body["message"] == (
        f'secrets "key" is forbidden: {who} get resource "secrets" in API group "" '
        f'in the namespace "{guest.name}"'
    )
    assert guest.ask("GET", f"{RBAC}/clusterroles").body["message"] == (
        f'clusterroles.{GROUP} is forbidden: {who} list resource "clusterroles" in API group "{GROUP}" '
        "at the cluster scope"
    )
    assert guest.ask("GET", "/metrics").body["message"] == f'forbidden: {who} get path "/metrics"'


def test_a_role_gives_its_verbs_resources_and_names_in_its_namespace_alone(api, guest):
    guest.grant(
        rule("get list", "configmaps nodes namespaces"),
        rule("get list create", "secrets", resourceNames=["open"]),
    )
    for name in ("open", "shut"):
        api.create(f"{guest.core}/secrets", named(name))

    wanted = {
        f"GET {guest.core}/configmaps": 200,
        f"GET {guest.core}/configmaps/absent": 404,
        f"GET {guest.core}/configmaps?watch=true": 403,
        f"DELETE {guest.core}/configmaps": 403,
        "GET /api/v1/namespaces/default/configmaps": 403,
        "GET /api/v1/configmaps": 403,
        f"GET /api/v1/configmaps?fieldSelector=metadata.namespace={guest.name}": 403,
        f"GET {guest.core}/secrets/open": 200,
        f"GET {guest.core}/secrets/shut": 403,
        f"GET {guest.core}/secrets": 403,
        f"GET {guest.core}/secrets?fieldSelector=metadata.name=open": 200,
        f"GET {guest.core}/secrets?fieldSelector=metadata.name!=open": 403,
        f"POST {guest.core}/secrets": 403,
        f"GET {guest.core}": 200,
        f"GET {guest.core}/status": 403,
        "GET /api/v1/namespaces": 403,
        "GET /api/v1/nodes": 403,
        f"GET {guest.core}/nodes": 404,
    }
    assert {line: guest.code(*line.split()) for line in wanted} == wanted


def test_rights_follow_the_role_and_end_with_the_binding(api, guest):
    guest.grant(rule("list", "configmaps"))
    api.patch(f"{guest.rbac}/roles/own", {"rules": [rule("list", "secrets")]})
    wait_until_equal(lambda: guest.code("GET", f"{guest.core}/secrets"), 200)
    assert guest.code("GET", f"{guest.core}/configmaps") == 403

    api.delete(f"{guest.rbac}/rolebindings/own")
    wait_until_equal(lambda: guest.code("GET", f"{guest.core}/secrets"), 403)


def test_a_write_that_creates_needs_the_right_to_create(guest):
    guest.grant(rule("update patch", "roles", GROUP))
    assert guest.code("PUT", f"{guest.rbac}/roles/new", named("new")) == 403

    manifest = named("new", apiVersion=f"{GROUP}/v1", kind="Role")
    headers = {"Impersonate-User": guest.name, "Content-Type": "application/apply-patch+yaml"}
    assert guest.api.ask("PATCH", f"{guest.rbac}/roles/new?fieldManager=m", manifest, headers).code == 403


def test_nobody_writes_a_role_with_more_than_they_hold(guest):
    guest.grant(rule("create patch", "roles", GROUP), rule("get list", "configmaps"))
    roles = f"{guest.rbac}/roles"
    narrower = rule("get", "configmaps", resourceNames=["one"])
    assert guest.code("POST", roles, named("narrower", rules=[narrower])) == 201

    for wider in (rule("*", "configmaps"), rule("get", "*"), rule("get", "configmaps", "*")):
        assert guest.code("POST", roles, named("wider", rules=[wider])) == 403
    refused = guest.ask("PATCH", f"{roles}/own", {"rules": [rule("get", "secrets")]})
    assert refused.body["message"] == (
        f'roles.{GROUP} "own" is forbidden: user "{guest.name}" (groups=["system:authenticated"]) '
        "is attempting to grant RBAC permissions not currently held:\n"
        '{APIGroups:[""], Resources:["secrets"], Verbs:["get"]}'
    )

    guest.grant(rule("escalate", "roles", GROUP), role="trusted")
    assert guest.code("POST", roles, named("wider", rules=[rule("*", "*")])) == 201


def test_nobody_binds_a_role_with_more_than_they_hold(guest):
    guest.grant(rule("create", "rolebindings", GROUP))
    bindings = f"{guest.rbac}/rolebindings"
    crowning = binding("crown", "cluster-admin", guest.name, "ClusterRole")
    assert guest.code("POST", bindings, binding("share", "own", "friend")) == 201
    assert guest.code("POST", bindings, binding("early", "yet-to-come", guest.name)) == 404
    assert guest.code("POST", bindings, crowning) == 403

    guest.grant(rule("bind", "clusterroles", GROUP, resourceNames=["cluster-admin"]), role="trusted")
    assert guest.code("POST", bindings, crowning) == 201
    wait_until_equal(lambda: guest.code("GET", f"{guest.core}/secrets"), 200)
    assert guest.code("GET", "/api/v1/secrets") == 403


def test_only_an_administrator_writes_an_aggregation_rule(api, guest):
    api.create(f"{RBAC}/clusterroles", named(guest.name, rules=[rule("create", "clusterroles", GROUP)]))
    api.create(f"{RBAC}/clusterrolebindings", binding(guest.name, guest.name, guest.name, "ClusterRole"))
    trial = f"{RBAC}/clusterroles?dryRun=All"
    wait_until_equal(lambda: guest.code("POST", trial, named("plain")), 201)

    gathering = named("greedy", aggregationRule={"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]})
    assert "must have cluster-admin privileges" in guest.ask("POST", trial, gathering).body["message"]


@pytest.mark.parametrize(
    ("plural", "members", "fields"),
    [
        ("roles", {"rules": [{}]}, {"rules[0].verbs", "rules[0].apiGroups", "rules[0].resources"}),
        ("roles", {"rules": [{"verbs": ["get"], "nonResourceURLs": ["/"]}]}, {"rules[0].nonResourceURLs"}),
        ("rolebindings", {}, {"roleRef.kind", "roleRef.name"}),
        (
            "rolebindings",
            {"roleRef": {"kind": "Role", "name": "a"}, "subjects": [{"kind": "Robot"}]},
            {"subjects[0].kind", "subjects[0].name"},
        ),
    ],
)
def test_validation(api, guest, plural, members, fields):
    reply = api.ask("POST", f"{guest.rbac}/{plural}", named("bad", **members))
    assert (reply.code, reply.faulty_fields) == (422, fields)


def test_a_binding_is_defaulted_and_keeps_its_role(api, guest):
    made = api.create(f"{guest.rbac}/rolebindings", binding("a:b", "first", "ann"))
    assert made["roleRef"] == {"apiGroup": GROUP, "kind": "Role", "name": "first"}
    assert made["subjects"] == [{"apiGroup": GROUP, "kind": "User", "name": "ann"}]

    reply = api.ask("PATCH", f"{guest.rbac}/rolebindings/a:b", {"roleRef": {"name": "second"}})
    assert (reply.code, reply.faulty_fields) == (422, {"roleRef"})


@pytest.mark.parametrize(
    ("headers", "groups"),
    [
        ({"User": "ann"}, ["system:authenticated"]),
        ({"User": "ann", "Group": "staff"}, ["staff", "system:authenticated"]),
        (
            {"User": "system:serviceaccount:plant:robot"},
            ["system:serviceaccounts", "system:serviceaccounts:plant", "system:authenticated"],
        ),
    ],
)
def test_impersonation_implies_groups(api, headers, groups):
    reply = api.ask("POST", WHO_AM_I, {}, {f"Impersonate-{name}": value for name, value in headers.items()})
    assert reply.body["status"]["userInfo"] == {"username": headers["User"], "groups": groups}


def test_reviews_name_the_binding(api, guest):
    guest.grant(rule("update", "*/status"))

    def verdict(path: str, **attributes) -> dict:
        asked = {"namespace": guest.name, "verb": "update", "resource": "pods"} | attributes
        return api.create(path, {"spec": {"user": guest.name, "resourceAttributes": asked}})["status"]

    reason = f'RBAC: allowed by RoleBinding "own/{guest.name}" of Role "own" to User "{guest.name}"'
    local = f"{REVIEWS}/namespaces/{guest.name}/localsubjectaccessreviews"
    for path in (f"{REVIEWS}/subjectaccessreviews", local):
        assert verdict(path, subresource="status") == {"allowed": True, "reason": reason}
        assert verdict(path) == {"allowed": False}

    elsewhere = {"user": "ann", "resourceAttributes": {"namespace": "default"}}
    assert api.ask("POST", local, {"spec": elsewhere}).code == 422
    assert api.ask("POST", f"{REVIEWS}/selfsubjectaccessreviews", {"spec": {}}).code == 422
    assert guest.code("POST", f"{REVIEWS}/subjectaccessreviews", {"spec": elsewhere}) == 403


def test_kubectl_makes_roles_and_asks_about_them(api, guest, kubectl):
    kubectl("create role reader --verb=get,list --resource=configmaps --resource-name=one")
    kubectl(f"create rolebinding reader --role=reader --group=staff --serviceaccount={guest.name}:robot")
    assert api.get(f"{guest.rbac}/roles/reader")["rules"] == [
        rule("get list", "configmaps", resourceNames=["one"])
    ]
    row = kubectl("get rolebinding reader -o wide --no-headers").stdout.split()
    assert (row[1], row[3:]) == ("Role/reader", ["staff", f"{guest.name}/robot"])

    def answer(question: str) -> str:
        return kubectl(f"auth can-i {question}", check=False).stdout.strip()

    wait_until_equal(lambda: answer("get configmaps/one --as=ann --as-group=staff"), "yes")
    assert answer(f"get configmaps/one --as=system:serviceaccount:{guest.name}:robot") == "yes"
    assert answer("get configmaps/one --as=ann") == "no"
    assert answer("get /version --as=ann") == "yes"
    assert "[one]" in answer("--list --as=ann --as-group=staff")
    assert "staff" in kubectl("auth whoami --as=ann --as-group=staff").stdout
