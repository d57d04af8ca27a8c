import { useMemo } from "preact/hooks";

import { idOf } from "../api";
import type { Health, Node, Row } from "../api";
import { countHealth } from "../fleet";
import type { Fleet } from "../fleet";
import { useTitle } from "../hooks";
import { Icon } from "../parts/icon";
import { Blank, HealthBar, Notice, counted, healthIcons, statusOf } from "../parts/states";
import { deviceHref, devicesHref } from "../route";

const linksShown = 6;
const urgency = { failing: 0, pending: 1, healthy: 2 };

// A node that links name is shown even if it does not exist.
function linksByNode(fleet: Fleet): [string, Row[]][] {
  const links = new Map<string, Row[]>(fleet.nodes.map((node) => [node.name, []]));
  for (const row of fleet.rows) {
    links.set(row.node, links.get(row.node) ?? []).get(row.node)?.push(row);
  }
  links.forEach((rows) => rows.sort((a, b) => urgency[a.health] - urgency[b.health]));
  return [...links].sort(([a], [b]) => (a < b ? -1 : 1));
}

function stateOf(node: Node | undefined): [Health, string] {
  if (!node) {
    return ["failing", "Not found"];
  }
  if (node.cordoned) {
    return ["pending", "Cordoned"];
  }
  return node.ready ? ["healthy", "Ready"] : ["pending", "Not ready"];
}

export function NodesPage({ fleet }: { fleet: Fleet }) {
  useTitle("Nodes");
  const links = useMemo(() => linksByNode(fleet), [fleet.rows, fleet.nodes]);
  const nodes = new Map(fleet.nodes.map((node) => [node.name, node]));
  return (
    <>
      <div class="heading">
        <h1>Nodes</h1>
      </div>
      {fleet.nodesTrouble && !fleet.trouble && (
        <Notice tone="pending" title="Only the nodes that links name are shown">
          <span class="cause">{fleet.nodesTrouble}</span>
        </Notice>
      )}
      {!links.length && (
        <Blank icon="node" title="No nodes">
          <p>A node is a machine that can reach devices, and runs a limb.</p>
        </Blank>
      )}
      <div class="nodes">
        {links.map(([name, rows]) => (
          <NodeCard key={name} name={name} node={nodes.get(name)} known={!fleet.nodesTrouble} rows={rows} />
        ))}
      </div>
    </>
  );
}

function NodeCard({ name, node, known, rows }: { name: string; node?: Node; known: boolean; rows: Row[] }) {
  const [tone, state] = stateOf(node);
  const counts = countHealth(rows);
  return (
    <section class="card node-card">
      <header>
        <span class="tile">
          <Icon name="node" />
        </span>
        <div class="name">
          <h2>{name || "No node given"}</h2>
          {node?.address !== name && <small>{node?.address}</small>}
        </div>
        {known && (
          <span class={`badge ${tone}`}>
            <Icon name={healthIcons[tone]} />
            {state}
          </span>
        )}
      </header>
      <HealthBar counts={counts} />
      <p>{rows.length ? `${counts.healthy} of ${counted(rows.length, "device")} healthy` : "No devices"}</p>
      <ul>
        {rows.slice(0, linksShown).map((row) => (
          <li key={idOf(row)}>
            <a href={deviceHref(idOf(row))} class={row.health}>
              <i class="dot" />
              <b>{row.name}</b>
              <small>{statusOf(row)}</small>
            </a>
          </li>
        ))}
      </ul>
      {rows.length > linksShown && <a href={devicesHref({ node: name })}>Show all {rows.length}</a>}
    </section>
  );
}
