"""A brain, a limb and the Modbus adaptor on --server, with 1,000 meters; then Octopus's, if given."""

from testbed.fleet import Figures, Fleet, Settings, start_cluster
from testbed.meters import NODE
from testbed.processes import Workspace
from testbed.products import Cuttle, Octopus
from testbed.servers import add_node

from scenarios import Tables


async def measure(settings: Settings, product: Cuttle | Octopus, size: int) -> Figures:
    async with Workspace(settings.folder) as space:
        server = await start_cluster(space, settings, product)
        await add_node(server.api, NODE)
        kubeconfig = server.api.write_kubeconfig(space.folder / "kubeconfig")
        brain = product.start_brain(space, kubeconfig)
        node = await product.start_node(space, kubeconfig, NODE)
        fleet = Fleet(space, settings, server, brain + node.limb + node.adaptor, size)
        await space.sleep(settings.settle)
        idle = fleet.product.mebibytes("Pss")
        figures = await fleet.bring_up() | await fleet.stay_quiet() | await fleet.change_some()
        return {"idle_pss_mib": idle, "loaded_pss_mib": fleet.product.mebibytes("Pss")} | figures


async def run(settings: Settings) -> Tables:
    table = {}
    for size in settings.devices or [1000]:
        table[f"Cuttle, {size:,} devices"] = await measure(settings, Cuttle(settings.cuttle), size)
        if settings.octopus:
            table[f"Octopus, {size:,} devices"] = await measure(settings, Octopus(settings.octopus), size)
    return {"cluster": table}
