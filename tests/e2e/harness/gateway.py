"""An embedded API server that one test has to itself, and the commands that work on its folder."""

from pathlib import Path

from harness.api import Api
from harness.processes import Workspace, free_port
from harness.servers import Server

MAPS = "/api/v1/namespaces/default/configmaps"


class Gateway:
    def __init__(self, workspace: Workspace, *flags, name="data"):
        self.workspace, self.data, self.port = workspace, workspace.folder / name, free_port()
        self.process = workspace.start_cuttle(
            "apiserver", "--data-dir", self.data, "--listen", f"127.0.0.1:{self.port}", *flags
        )
        self._server = Server.once_ready(self.process, self.data / "kubeconfig")
        self.api = self._server.api

    def start_again(self):
        self.process.start()
        self._server.wait_until_ready()

    def cuttle(self, command: str, *arguments, check=True):
        binary = self.workspace.binary
        return self.workspace.run(binary, command, "--data-dir", self.data, *arguments, check=check)

    def kubeconfig(self, *flags) -> Path:
        path = self.workspace.folder / "issued"
        self.cuttle("kubeconfig", path, "--overwrite", *flags)
        return path

    def certified_administrator(self, *flags) -> Api:
        """Further requests on one of its connections need no header."""
        return Api(self.kubeconfig("--user", "root", "--group", "system:masters", *flags))
