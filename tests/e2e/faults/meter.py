"""A Modbus device that numbers its readings, so that each can be followed to the broker."""

import time
from collections import namedtuple

from harness.plc import HOLDING, Plc, register

SERIAL, LEVEL, SETPOINT = 0, 2, 3  # holding registers
TIMEOUT = 2  # seconds
Served = namedtuple("Served", "serial time")


def properties(setpoint: int) -> list[dict]:
    # The deadband keeps the serial from refreshing a stale status, which would hide it.
    return [
        register("serial", "uint32", SERIAL, 2) | {"deadband": 2**32},
        register("level", "uint16", LEVEL),
        register("setpoint", "uint16", SETPOINT, value=str(setpoint)),
    ]


class Meter(Plc):
    def __init__(self):
        super().__init__()
        self.serial = 0
        self.written: list[int] = []
        # The reads on one connection, up to a write. An adaptor writes whenever it starts afresh.
        self.runs: list[list[Served]] = []

    def drift(self):
        self.set(HOLDING, LEVEL, [self.get(HOLDING, LEVEL) + 1])

    def values(self) -> dict[str, int]:
        return {"level": self.get(HOLDING, LEVEL), "setpoint": self.get(HOLDING, SETPOINT)}

    def _recording(self, handler: type) -> type:
        meter = self

        class Numbering(handler):
            run = None

            def execute(self, request, *address):
                if request.function_code == HOLDING:
                    if self.run is None:
                        meter.runs.append(run := [])
                        self.run = run
                    meter.serial += 1
                    meter.set(HOLDING, SERIAL, list(divmod(meter.serial, 1 << 16)))
                    self.run.append(Served(meter.serial, time.monotonic()))
                else:
                    self.run = None
                    meter.written += request.values
                super().execute(request, *address)

        return Numbering
