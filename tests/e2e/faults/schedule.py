"""What goes wrong and what is changed, and when: a pure function of the seed."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

NODES = ("a", "b")
ROUND = 10.0  # seconds
LONGEST_FAULT = 4.0
LONG_ROUND = 65.0
LONG_FAULT = 55.0  # past a Lease's lapse, and past the time in which a silent connection is given up

# An action, and the kind of thing that it hits. "x>y" is the route from x to y.
Hazard = tuple[str, str]
ROUTES = ("brain>apiserver", "limb>apiserver", "adaptor>broker", "adaptor>device")
KILLS = [("kill", kind) for kind in ("brain", "limb", "adaptor", "apiserver", "broker", "device")]
PAUSES = [("pause", kind) for kind in ("brain", "limb", "adaptor")]
BREAKS = [(action, route) for action in ("cut", "freeze") for route in ROUTES]
HAZARDS = [*KILLS, *PAUSES, *BREAKS, ("kill", "limb"), ("kill", "adaptor"), ("freeze", "limb>apiserver")]

ALL_CHANGES = ("edit", "edit", "move", "move", "delete")


@dataclass(frozen=True)
class Fault:
    at: float
    until: float
    action: str
    target: str

    def __str__(self) -> str:
        return f"{self.action} {self.target} until {self.until:.2f}"

    def clashes_with(self, other: "Fault") -> bool:
        return self.target == other.target and self.at <= other.until and other.at <= self.until


@dataclass(frozen=True)
class Wish:
    """What the user wants of one device's link. No set-point is used twice."""

    name: str
    node: str
    setpoint: int


@dataclass(frozen=True)
class Change:
    at: float
    action: str
    device: int
    wish: Wish | None

    def __str__(self) -> str:
        return f"{self.action} the link of device {self.device}" + (f": {self.wish}" if self.wish else "")


@dataclass(frozen=True)
class Drift:
    """The device's own value changes."""

    at: float
    device: int

    def __str__(self) -> str:
        return f"the level of device {self.device} changes"


@dataclass(frozen=True)
class Round:
    faults: list[Fault]
    changes: list[Change]
    drifts: list[Drift]

    def __str__(self) -> str:
        steps: list[Fault | Change | Drift] = [*self.faults, *self.changes, *self.drifts]
        return "\n".join(f"{step.at:6.2f} s  {step}" for step in sorted(steps, key=lambda step: step.at))


class Planner:
    def __init__(self, seed: int, devices: int, reuse_names: bool = True):
        self._random = random.Random(seed)
        self._reuse_names = reuse_names
        self._setpoints = itertools.count(1)
        self._wishes: list[Wish | None] = [None] * devices

    def rounds(self, faults: int) -> Iterator[Round]:
        """Each has every hazard, but every second spares the API server, which is slow to come back."""
        for number, done in enumerate(range(0, faults, len(HAZARDS))):
            swaps = {("kill", "apiserver"): ("cut", "limb>apiserver")} if number % 2 else {}
            hazards = [swaps.get(hazard, hazard) for hazard in HAZARDS]
            yield self.round(
                self._random.sample(hazards, len(hazards))[: faults - done], long=number % 6 == 3
            )

    def round(
        self,
        hazards: Sequence[Hazard],
        actions: Sequence[str] = ALL_CHANGES,
        changes: int = 24,
        long: bool = False,
    ) -> Round:
        """In a long round, a limb and one other thing are in trouble for most of the time."""
        length = LONG_ROUND if long else ROUND
        of_limbs = [hazard for hazard in hazards if hazard[1].startswith("limb")]
        lasting = of_limbs[:1] + [hazard for hazard in hazards if hazard not in of_limbs][:1] if long else []
        brief = list(hazards)
        faults: list[Fault] = []
        for hazard in lasting:
            brief.remove(hazard)
            faults.append(self._fault(hazard, length, (LONG_FAULT, LONG_FAULT), faults))
        for hazard in brief:
            faults.append(self._fault(hazard, length, (0.05, LONGEST_FAULT), faults))
        return Round(
            faults,
            [self._change(at, self._random.choice(actions)) for at in self._times(changes, length)],
            [Drift(at, self._any_device()) for at in self._times(2 * len(self._wishes), length)],
        )

    def full_house(self, node: str | None = None) -> Round:
        """No faults. Every device gets a link: on `node`, or else on the nodes in turn."""
        changes = []
        for device, wish in enumerate(self._wishes):
            home = node or NODES[device % len(NODES)]
            if not wish:
                changes.append(self._create(0, device, home))
            elif wish.node != home:
                changes.append(self._record(Change(0, "move", device, replace(wish, node=home))))
        return Round([], changes, [])

    def _fault(self, hazard: Hazard, length: float, lasts: tuple[float, float], others: list[Fault]) -> Fault:
        action, kind = hazard
        while True:
            duration = self._random.uniform(*lasts)
            at = self._random.uniform(0, length - duration)
            fault = Fault(at, at + duration, action, self._one_of(kind))
            if not any(map(fault.clashes_with, others)):
                return fault

    def _one_of(self, kind: str) -> str:
        if kind.endswith("device"):
            return f"{kind} {self._any_device()}"
        return (
            f"{kind} {self._random.choice(NODES)}" if kind in ("limb", "adaptor", "limb>apiserver") else kind
        )

    def _any_device(self) -> int:
        return self._random.randrange(len(self._wishes))

    def _times(self, count: int, length: float) -> list[float]:
        return sorted(self._random.uniform(0, length) for _ in range(count))

    def _change(self, at: float, action: str) -> Change:
        device = self._any_device()
        wish = self._wishes[device]
        if not wish:
            return self._create(at, device, self._random.choice(NODES))
        if action == "edit":
            wish = replace(wish, setpoint=next(self._setpoints))
        elif action == "move":
            wish = replace(wish, node=NODES[1 - NODES.index(wish.node)])
        else:
            wish = None
        return self._record(Change(at, action, device, wish))

    def _create(self, at: float, device: int, node: str) -> Change:
        setpoint = next(self._setpoints)
        name = f"meter-{device}" if self._reuse_names else f"meter-{device}-{setpoint}"
        return self._record(Change(at, "create", device, Wish(name, node, setpoint)))

    def _record(self, change: Change) -> Change:
        self._wishes[change.device] = change.wish
        return change
