import { useMemo, useRef } from "preact/hooks";

import type { Row } from "../api";
import { countHealth } from "../fleet";
import type { Fleet } from "../fleet";
import { useShortcut, useTitle } from "../hooks";
import { DeviceList } from "../parts/device_list";
import { Icon } from "../parts/icon";
import { Blank, counted, statusOf } from "../parts/states";
import { devicesHref, replaceRoute } from "../route";

const facets = [
  ["kind", "model"],
  ["node", "node"],
  ["namespace", "namespace"],
] as const;

const tallies = [
  ["", "All"],
  ["healthy", "Healthy"],
  ["failing", "Failing"],
  ["pending", "Pending"],
] as const;

const searchTexts = new WeakMap<Row, string>();

function searchText(row: Row): string {
  let text = searchTexts.get(row);
  if (text === undefined) {
    const labels = Object.entries(row.labels).map(([key, value]) => `${key}=${value}`);
    const { name, namespace, node, kind, status, cause } = row;
    text = [name, namespace, node, kind, statusOf(row), status, cause, ...labels].join("\n").toLowerCase();
    searchTexts.set(row, text);
  }
  return text;
}

function matching(rows: Row[], filter: Record<string, string>): Row[] {
  const words = (filter.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return rows.filter(
    (row) =>
      facets.every(([field]) => !filter[field] || row[field] === filter[field]) &&
      words.every((word) => searchText(row).includes(word)),
  );
}

export function DevicesPage({ fleet, query }: { fleet: Fleet; query: URLSearchParams }) {
  useTitle("Devices");
  const search = useRef<HTMLInputElement>(null);
  useShortcut("/", () => search.current?.select());
  useShortcut("j", () => document.activeElement?.closest(".rows") ?? focusList());

  const filter = Object.fromEntries(query);
  const change = (field: string, value: string) => replaceRoute(devicesHref({ ...filter, [field]: value }));
  const found = useMemo(() => matching(fleet.rows, filter), [fleet.rows, query]);
  const rows = useMemo(() => found.filter((row) => row.health === (filter.health ?? row.health)), [found]);
  const counts = { "": found.length, ...countHealth(found) };
  const choices = useMemo(() => {
    const distinct = (field: "kind" | "node" | "namespace") =>
      [...new Set([filter[field] ?? "", ...fleet.rows.map((row) => row[field])])].filter(Boolean).sort();
    return { kind: distinct("kind"), node: distinct("node"), namespace: distinct("namespace") };
  }, [fleet.rows, query]);

  if (!fleet.rows.length) {
    return (
      <Blank icon="chip" title="No devices yet">
        <p>Add one from a template, or apply a DeviceLink. It appears here at once.</p>
        <AddButton />
      </Blank>
    );
  }
  return (
    <>
      <div class="heading">
        <h1>Devices</h1>
        <AddButton />
      </div>
      <div class="tallies" role="group" aria-label="Filter by state">
        {tallies.map(([health, label]) => (
          <button
            key={health}
            class={`tally ${counts[health] ? health : ""}`}
            aria-pressed={(filter.health ?? "") === health}
            onClick={() => change("health", filter.health === health ? "" : health)}
          >
            <span>
              {health && <i class="dot" />}
              {label}
            </span>
            <b>{counts[health].toLocaleString("en")}</b>
          </button>
        ))}
      </div>
      <div class="filters">
        <label class="search">
          <Icon name="search" />
          <input
            ref={search}
            type="search"
            aria-label="Search"
            placeholder="Search names, labels and causes"
            value={filter.q ?? ""}
            onInput={(event) => change("q", event.currentTarget.value)}
            onKeyDown={(event) => {
              if (event.key === "ArrowDown" || event.key === "Enter") {
                event.preventDefault();
                focusList();
              }
            }}
          />
          <kbd>/</kbd>
        </label>
        {facets.map(
          ([field, noun]) =>
            (choices[field].length > 1 || filter[field]) && (
              <select
                key={field}
                aria-label={`Filter by ${noun}`}
                value={filter[field] ?? ""}
                onChange={(event) => change(field, event.currentTarget.value)}
              >
                <option value="">All {noun}s</option>
                {choices[field].map((choice) => (
                  <option key={choice}>{choice}</option>
                ))}
              </select>
            ),
        )}
      </div>
      {rows.length ? (
        <DeviceList rows={rows} namespaces={choices.namespace.length > 1} />
      ) : (
        <Blank icon="search" title="Nothing matches">
          <a class="button" href="#/devices">
            Show {counted(fleet.rows.length, "device")}
          </a>
        </Blank>
      )}
    </>
  );
}

function focusList(): void {
  document.querySelector<HTMLElement>('.row[tabindex="0"]')?.focus();
}

function AddButton() {
  return (
    <a class="button primary" href="#/add" aria-keyshortcuts="a">
      <Icon name="plus" />
      Add device
    </a>
  );
}
