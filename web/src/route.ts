import { useEffect, useState } from "preact/hooks";

import { keepToken } from "./api";

// "#/devices/default/boiler", or "#/devices?health=failing".
export interface Route {
  path: string[];
  query: URLSearchParams;
  tokensSeen: number;
}

let tokensSeen = 0;
let lastList = "#/devices";

// The printed address has the token in its fragment, which no request carries. It leaves the address bar.
function currentRoute(): Route {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (token) {
    keepToken(token);
    tokensSeen++;
    history.replaceState(null, "", "#/devices");
  }
  const [path = "", query] = location.hash.slice(2).split("?");
  lastList = path === "devices" ? location.hash : lastList;
  return { path: path.split("/"), query: new URLSearchParams(query), tokensSeen };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

export function go(href: string): void {
  location.hash = href;
}

// Leaves no entry in the history.
export function replaceRoute(href: string): void {
  history.replaceState(null, "", href);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function devicesHref(query: Record<string, string> = {}): string {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return text ? `#/devices?${text}` : "#/devices";
}

// The list, as it was last filtered.
export function listHref(): string {
  return lastList;
}

export function deviceHref(id: string): string {
  return `#/devices/${id}`;
}
