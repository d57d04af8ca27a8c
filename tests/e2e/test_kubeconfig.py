"""Each way that a kubeconfig can give credentials, against kube-apiserver."""

import shutil

import pytest
import yaml

from harness.links import HEALTHY
from harness.servers import inline, kubeconfig_for, write_yaml

pytestmark = pytest.mark.only("kubernetes")


@pytest.fixture
def token(server):
    return yaml.safe_load(server.api.kubeconfig.read_text())["users"][0]["user"]["token"]


@pytest.fixture
def folder(shared, workspace, token):
    """Holds the credentials, so that a kubeconfig here can name them by relative paths."""
    for name in ("server.crt", "client.crt", "client.key"):
        shutil.copy(shared.folder / name, workspace.folder)
    (workspace.folder / "token").write_text(token + "\n")
    return workspace.folder


@pytest.fixture
def cluster(server):
    return {"server": server.api.url, "certificate-authority": "server.crt"}


@pytest.mark.parametrize("form", ["token", "tokenFile", "certificate files", "certificate data"])
def test_credentials(site, folder, cluster, token, form):
    users = {
        "token": {"token": token},
        "tokenFile": {"tokenFile": "token"},
        "certificate files": {"client-certificate": "client.crt", "client-key": "client.key"},
        "certificate data": {
            "client-certificate-data": inline(folder / "client.crt"),
            "client-key-data": inline(folder / "client.key"),
        },
    }
    kubeconfig = write_yaml(folder / "config", kubeconfig_for(cluster, users[form]))
    site.node.start_limb("--kubeconfig", kubeconfig, env={"KUBECONFIG": str(folder / "overruled")})

    site.scripted().reaches(HEALTHY)


def test_merged_files_of_which_the_first_wins(site, folder, cluster, token):
    first = write_yaml(folder / "first", kubeconfig_for(cluster, {"token": token}) | {"clusters": []})
    second = write_yaml(
        folder / "second", kubeconfig_for(cluster, {"token": "wrong"}) | {"current-context": "other"}
    )
    site.node.start_limb(env={"KUBECONFIG": f"{first}:{folder / 'absent'}:{second}"})

    site.scripted().reaches(HEALTHY)
