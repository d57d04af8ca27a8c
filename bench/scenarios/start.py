"""`cuttle up` on an empty data folder: the time to a first healthy link, and its memory with none."""

import statistics
import time

from testbed.fleet import Settings, shows_healthy, start_gateway
from testbed.meters import LINKS, Meters
from testbed.processes import Workspace

from scenarios import Tables

ROUNDS = 5


async def seconds_to_first_link(settings: Settings) -> float:
    async with Workspace(settings.folder) as space:
        manifests = space.folder / "manifests"
        manifests.mkdir()
        (manifests / "meter.json").write_text(Meters(space, settings.meters, 1).link(0))
        server = await start_gateway(space, settings, "--manifests", manifests)
        async with server.api.connect() as connection:

            async def is_healthy() -> bool:
                return shows_healthy(await connection.ask("GET", LINKS))

            await space.wait_for("a healthy link", is_healthy)
        return time.monotonic() - server.began


async def run(settings: Settings) -> Tables:
    times = [await seconds_to_first_link(settings) for _ in range(ROUNDS)]
    figures = {"first_link_median_s": statistics.median(times), "first_link_longest_s": max(times)}
    async with Workspace(settings.folder) as space:
        gateway = (await start_gateway(space, settings)).processes
        await space.sleep(settings.settle)
        figures |= {"idle_rss_mib": gateway.mebibytes("Rss"), "idle_pss_mib": gateway.mebibytes("Pss")}
    return {"start": {"Cuttle": figures}}
