#!/usr/bin/python3
"""Scrolls and searches the console in headless Chromium, while every value of a large fleet changes."""

import argparse
import asyncio
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e"))

from report import markdown
from testbed.fleet import Figures, Fleet, Settings, percentile, start_gateway
from testbed.processes import Workspace, run_to_the_end, unused_port

from harness.browser import Browser

BUILD = Path(__file__).resolve().parents[1] / "build"

# Both give times in ms.
SCROLL = """
const frame = () => new Promise(requestAnimationFrame);
const gaps = [];
for (let last = await frame(); gaps.length < 600; ) {
  scrollBy(0, 40);
  const now = await frame();
  gaps.push(now - last);
  last = now;
}
return gaps;
"""
SEARCH = """
const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
const box = document.querySelector("input[type=search]");
const waits = [];
for (const key of arguments[0]) {
  await drawn();
  const began = performance.now();
  box.value += key;
  box.dispatchEvent(new Event("input"));
  await drawn();
  waits.push(performance.now() - began);
}
return waits;
"""


def use_console(profile: Path, url: str, size: int) -> Figures:
    with Browser(profile) as page:
        began = time.monotonic()
        page.open(url)
        page.shows(f"{size:,}", ".tally b")
        opening = time.monotonic() - began
        frames = page.run(SCROLL)
        keys = page.run(SEARCH, f"meter-{size - 1}")
        page.shows(f"meter-{size - 1}", ".row b")
    return {
        "console_open_s": opening,
        "frame_p50_ms": percentile(frames, 50),
        "frame_p99_ms": percentile(frames, 99),
        "keystroke_longest_ms": max(keys),
    }


async def run(size: int) -> None:
    programs = BUILD / "release/cuttle", BUILD / "release/bench_meters"
    settings = Settings(*programs, None, BUILD, "embedded", None, limbs=1, seconds=10, patience=300)
    async with Workspace(BUILD) as space:
        address = f"127.0.0.1:{unused_port()}"
        server = await start_gateway(space, settings, "--console-addr", address)
        fleet = Fleet(space, settings, server, server.processes, size)
        await fleet.bring_up_all()
        token = (space.folder / "data/console-token").read_text().strip()
        fleet.meters.churn(True)
        figures = await asyncio.to_thread(
            use_console, space.folder / "chromium", f"http://{address}/#token={token}", size
        )
    print(markdown({f"{size:,} devices": figures}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=5000, help="default: %(default)s")
    run_to_the_end(run(parser.parse_args().devices))
