"""Rounds of overlapping faults amid changes to links, each followed by a check: see docs/fault-testing.md."""

import statistics
from datetime import UTC, datetime

from faults.invariants import View, check, conditions_are_in_order, readings_due
from faults.plant import Plant
from faults.schedule import NODES, Planner

DEVICES = 6


def test_the_plant_recovers_from_seeded_faults(workspace, server_kind, pytestconfig):
    seed, faults = pytestconfig.getoption("seed"), pytestconfig.getoption("faults")
    planner, plant = Planner(seed, DEVICES), Plant(workspace, server_kind, DEVICES)
    # At the end every link visits both nodes, which must send what it has left there.
    rounds = [planner.full_house(), *planner.rounds(faults), *map(planner.full_house, NODES)]
    recoveries, states = [], 0

    for number, round_ in enumerate(rounds):
        began = f"round {number} of --seed {seed} --faults {faults}, begun at {datetime.now(UTC):%T.%f} UTC"
        try:
            plant.play(round_)
            recovery = check(plant)
            states += conditions_are_in_order(plant)
        except BaseException as failure:
            failure.add_note(f"\nIn {began}:\n{round_}")
            raise
        print(f"{began}: {len(round_.faults)} faults, sound {recovery:.1f} s after the last", flush=True)
        recoveries += [recovery] if round_.faults else []

    due = readings_due(plant)
    left = View(plant, due).left_readings - set(plant.ledger.receipts)
    assert due
    assert states
    changes = sum(len(each.changes) for each in rounds)
    print(f"{faults} faults, {changes} changes and {states} states of links")
    print(f"{len(due)} queued readings, of which deleted links left {len(left)} on disk")
    print(f"recovery: {statistics.median(recoveries):.1f} s at the median, {max(recoveries):.1f} s at most")
