"""A client for the Kubernetes API. It speaks HTTP itself, as a library would be slower than the server."""

import asyncio
import json
import re
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from testbed.processes import PATIENCE, Failure

Json = dict[str, Any]


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, token: str) -> None:
        self._reader, self._writer, self._token = reader, writer, token
        self._length: int | None = None

    async def send(self, method: str, path: str, body: str = "", media: str = "application/json") -> int:
        """Gives the reply's status. Its body must be read next."""
        content = body.encode()
        self._writer.write(
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {self._token}\r\n"
            f"Content-Type: {media}\r\nContent-Length: {len(content)}\r\n\r\n".encode()
            + content
        )
        try:
            async with asyncio.timeout(PATIENCE):
                head = await self._reader.readuntil(b"\r\n\r\n")
        except TimeoutError:
            raise Failure(f"{method} {path}: no reply in {PATIENCE} s") from None
        length = re.search(rb"(?i)\ncontent-length: (\d+)", head)
        self._length = int(length[1]) if length else None
        return int(head.split(maxsplit=2)[1])

    async def chunks(self) -> AsyncIterator[bytes]:
        if self._length is not None:
            yield await self._reader.readexactly(self._length)
            return
        while size := int(await self._reader.readuntil(b"\r\n"), 16):
            yield (await self._reader.readexactly(size + 2))[:-2]
        await self._reader.readexactly(2)

    async def ask(self, method: str, path: str, body: str = "", media: str = "application/json") -> bytes:
        status = await self.send(method, path, body, media)
        reply = b"".join([chunk async for chunk in self.chunks()])
        if status >= 300:
            raise Failure(f"{method} {path}: {status} {reply[:500]!r}")
        return reply


@dataclass
class Api:
    port: int
    token: str
    authority: Path

    def __post_init__(self) -> None:
        self._tls = ssl.create_default_context(cafile=self.authority)

    def write_kubeconfig(self, path: Path) -> Path:
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(self.authority)}
        parts = {"cluster": cluster, "user": {"token": self.token}}
        parts["context"] = {"cluster": "bench", "user": "bench"}
        lists = {f"{kind}s": [{"name": "bench", kind: part}] for kind, part in parts.items()}
        path.write_text(
            json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "bench"} | lists)
        )
        return path

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Connection]:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port, ssl=self._tls, limit=1 << 20)
        try:
            yield Connection(reader, writer, self.token)
        finally:
            writer.transport.abort()

    async def ask(self, method: str, path: str, body: str = "", media: str = "application/json") -> bytes:
        async with self.connect() as connection:
            return await connection.ask(method, path, body, media)

    async def get(self, path: str) -> Json:
        return dict(json.loads(await self.ask("GET", path)))

    async def patch(self, path: str, changes: Json) -> None:
        await self.ask("PATCH", path, json.dumps(changes), "application/merge-patch+json")

    async def serves(self, path: str) -> bool:
        async with self.connect() as connection:
            return await connection.send("GET", path) == 200

    async def items(self, path: str) -> AsyncIterator[Json]:
        place = ""
        while True:
            page = await self.get(f"{path}?limit=500&continue={quote(place)}")
            for item in page["items"]:
                yield item
            if not (place := page["metadata"].get("continue")):
                return

    async def create_all(self, path: str, objects: Iterable[str], writers: int) -> float:
        """Gives the seconds taken."""
        waiting = iter(objects)

        async def create_in_turn() -> None:
            async with self.connect() as connection:
                for each in waiting:
                    await connection.ask("POST", path, each)

        began = time.monotonic()
        await asyncio.gather(*(create_in_turn() for _ in range(writers)))
        return time.monotonic() - began

    async def version_of(self, path: str) -> str:
        return str((await self.get(f"{path}?limit=1"))["metadata"]["resourceVersion"])

    async def follow(self, path: str, version: str, on_event: Callable[[bytes], None]) -> None:
        """Watches until cancelled. Events stay text, since parsing them all would slow the benchmark."""
        while True:
            with suppress(EOFError, ConnectionError):
                last = b""
                async for last in self._watch(path, version):
                    on_event(last)
            if last:  # a server ends a watch that falls behind; after an error, start from the present
                version = json.loads(last)["object"].get("metadata", {}).get("resourceVersion", "")
            await asyncio.sleep(0.05)

    async def _watch(self, path: str, version: str) -> AsyncIterator[bytes]:
        async with self.connect() as connection:
            status = await connection.send("GET", f"{path}?watch=true&resourceVersion={version}")
            if status == 429:  # its cache is still filling
                return
            if status != 200:
                raise Failure(f"watching {path}: {status}")
            rest = b""
            async for chunk in connection.chunks():
                *events, rest = (rest + chunk).split(b"\n")
                for event in events:
                    yield event

    async def requests_for(self, *resources: str) -> int:
        """How many the server has answered, by its own count. Watches are left out."""
        total = 0.0
        for line in (await self.ask("GET", "/metrics")).decode().splitlines():
            counted = line.startswith("apiserver_request_total{") and 'verb="WATCH"' not in line
            if counted and any(f',resource="{resource}"' in line for resource in resources):
                total += float(line.rpartition(" ")[2])
        return int(total)
