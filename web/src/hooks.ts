import { useEffect, useRef, useState } from "preact/hooks";

import { call, failureOf } from "./api";
import type { Failure } from "./api";

export interface Fetched<T> {
  data?: T; // the last that came, even if a later request failed
  failure?: Failure;
}

// Gets `path`, and again whenever one of `causes` changes. A slow server is asked once at a time.
export function useFetched<T>(path: string, causes: unknown[]): Fetched<T> {
  const [fetched, setFetched] = useState<Fetched<T>>({});
  const state = useRef({ busy: false, wanted: false }).current;
  useEffect(() => {
    state.wanted = true;
    void (async () => {
      while (state.wanted && !state.busy) {
        Object.assign(state, { busy: true, wanted: false });
        try {
          setFetched({ data: await call<T>("GET", path) });
        } catch (error) {
          setFetched((before) => ({ ...before, failure: failureOf(error) }));
        }
        state.busy = false;
      }
    })();
  }, causes);
  return fetched;
}

// Runs `action` on a plain key, unless the user is typing or a dialog is open.
export function useShortcut(key: string, action: () => void): void {
  useEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const busy = (event.target as Element).closest("input, textarea, select, dialog");
      if (event.key === key && !busy && !event.ctrlKey && !event.metaKey && !event.altKey) {
        event.preventDefault();
        action();
      }
    };
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  }, [key, action]);
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Cuttle`;
  }, [title]);
}
