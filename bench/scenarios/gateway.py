"""`cuttle up` with 1,000 meters and with 10,000, and how the cost of each grows between them."""

from testbed.fleet import Figures, Fleet, Settings, start_gateway
from testbed.processes import Workspace

from scenarios import Tables


async def measure(settings: Settings, size: int) -> Figures:
    async with Workspace(settings.folder) as space:
        server = await start_gateway(space, settings)
        fleet = Fleet(space, settings, server, server.processes, size)
        await space.sleep(settings.settle)
        idle = fleet.product.mebibytes("Rss")
        figures = await fleet.bring_up() | await fleet.stay_quiet() | await fleet.change_some()
        loaded = fleet.product.mebibytes("Rss")
        return figures | {
            "loaded_rss_mib": loaded,
            "peak_rss_mib": fleet.product.peak_mebibytes(),
            "device_kib": (loaded - idle) * 1024 / size,
            "device_bring_up_ms": figures["all_healthy_s"] * 1000 / size,
            "device_cpu_us_per_s": figures["quiet_cores"] * 1e6 / size,
        }


async def run(settings: Settings) -> Tables:
    sizes = settings.devices or [1000, 10_000]
    return {"gateway": {f"{size:,} devices": await measure(settings, size) for size in sizes}}
