"""The Modbus adaptor against pymodbus, with mbpoll as a second witness."""

import re
import struct

from harness.links import HEALTHY, UNHEALTHY
from harness.plc import COILS, DISCRETE_INPUTS, HOLDING, INPUT, Call, register
from harness.processes import peer
from harness.waiting import wait_until_equal

ORDERS = ["BigEndian", "BigEndianSwap", "LittleEndian", "LittleEndianSwap"]

# A type, a value, and its bytes as they travel in each of the orders.
NUMBERS = [
    ("uint16", "258", "0102 0102 0201 0201"),
    ("int16", "-2", "fffe fffe feff feff"),
    ("uint32", "16909060", "01020304 02010403 04030201 03040102"),
    ("uint", "4294967294", "fffffffe fffffeff feffffff fffeffff"),
    ("int32", "-2", "fffffffe fffffeff feffffff fffeffff"),
    ("int", "16909060", "01020304 02010403 04030201 03040102"),
    ("uint64", "72623859790382856", "0102030405060708 0201040306050807 0807060504030201 0708050603040102"),
    ("int64", "-2", "fffffffffffffffe fffffffffffffeff feffffffffffffff fffeffffffffffff"),
    ("float", "123.456", "42f6e979 f64279e9 79e9f642 e97942f6"),
    ("double", "123.456", "405edd2f1a9fbe77 5e402fdd9f1a77be 77be9f1a2fdd5e40 be771a9fdd2f405e"),
    ("hexString", "0a1b", "0a1b 0a1b 0a1b 0a1b"),
]


def words(wire: str) -> list[int]:
    return list(struct.unpack(f">{len(wire) // 4}H", bytes.fromhex(wire)))


def lay_out_numbers() -> tuple[list[dict], list[int]]:
    """A property for each type and order, end to end, and the registers that hold their values."""
    properties, registers = [], []
    for kind, value, wires in NUMBERS:
        for order, wire in zip(ORDERS, wires.split(), strict=True):
            held = words(wire)
            properties.append(
                register(f"{kind}-{order}", kind, len(registers), len(held), value=value, endianness=order)
            )
            registers += held
    return properties, registers


def mbpoll(workspace, plc, table: str, address: int, count: int) -> list[int]:
    flags = ["-1", "-0", "-p", plc.port, "-t", table, "-r", address, "-c", count]
    output = workspace.run(peer("mbpoll"), *flags, "127.0.0.1").stdout
    return [int(value) for value in re.findall(r"^\[\d+\]:\s+(\d+)", output, re.MULTILINE)]


def test_reads_every_type_in_every_byte_order(site, plc):
    properties, registers = lay_out_numbers()
    plc.set(HOLDING, 0, registers)
    link = site.meter(plc.spec(*(entry | {"readOnly": True} for entry in properties))).reaches(HEALTHY)

    wait_until_equal(link.readings, {entry["name"]: entry["value"] for entry in properties})
    assert {call.function for call in plc.calls} == {HOLDING}


def test_writes_every_type_in_every_byte_order(site, plc, workspace):
    properties, registers = lay_out_numbers()
    site.meter(plc.spec(*properties)).reaches(HEALTHY)

    assert mbpoll(workspace, plc, "4", 0, len(registers)) == registers


def test_reads_bits_and_input_registers(site, plc):
    plc.set(COILS, 0, [1, 0, 1, 0, 0, 0, 0, 0, 0, 1])
    plc.set(DISCRETE_INPUTS, 5, [1])
    plc.set(INPUT, 7, words("43961333"))
    to_celsius = [{"type": "Subtract", "value": "273.15"}]
    spec = plc.spec(
        register("coils", "hexString", 0, 10, "CoilRegister"),
        register("valve", "boolean", 1, table="CoilRegister"),
        register("door", "boolean", 5, table="DiscreteInputRegister"),
        register("heat", "float", 7, 2, "InputRegister", orderOfOperations=to_celsius),
    )
    link = site.meter(spec).reaches(HEALTHY)

    wait_until_equal(link.readings, {"coils": "0502", "valve": "false", "door": "true", "heat": "300.15"})
    assert link.readings("operatedValue") == {"coils": None, "valve": None, "door": None, "heat": "26.999994"}


def test_an_edited_value_is_written_once(site, plc, workspace):
    def properties(limit, pump):
        return [
            register("limit", "uint16", 3, value=limit),
            register("pump", "boolean", 2, table="CoilRegister", value=pump),
        ]

    link = site.meter(plc.spec(*properties("10", "false"))).reaches(HEALTHY)
    link.edit_template(properties=properties("20", "true"))
    wait_until_equal(link.readings, {"limit": "20", "pump": "true"})
    plc.is_polled(6)

    assert mbpoll(workspace, plc, "4", 3, 1) == [20]
    assert mbpoll(workspace, plc, "0", 2, 1) == [1]
    assert [call.function for call in plc.calls if call.function > INPUT] == [16, 15, 16, 15]


def test_units_behind_one_endpoint_share_a_connection(site, plc):
    links = {}
    for unit in (1, 2, 3):
        plc.set(HOLDING, 0, [unit * 11], unit)
        links[unit] = site.meter(plc.spec(unit=unit), f"unit-{unit}")
    for unit, link in links.items():
        wait_until_equal(link.readings, {"level": str(unit * 11)})

    assert plc.connections == 1


def test_adjacent_registers_are_read_in_one_request(site, plc):
    spec = plc.spec(register("c", "uint16", 13), register("a", "uint16", 10), register("b", "float", 11, 2))
    site.meter(spec).reaches(HEALTHY)
    plc.is_polled(3)

    assert set(plc.calls[-3:]) == {Call(unit=1, function=HOLDING, address=10, count=4)}


def test_an_unreachable_device_is_named_and_awaited(site, plc):
    plc.switch_off()
    link = site.meter(plc.spec()).reaches(UNHEALTHY, saying=plc.endpoint)
    assert "refused" in link.get("status", "conditions", -1, "message").lower()

    plc.switch_on()
    link.reaches(HEALTHY)


def test_a_device_is_lost_and_comes_back(site, plc):
    link = site.meter(plc.spec()).reaches(HEALTHY)
    plc.switch_off()
    link.reaches(UNHEALTHY, saying=plc.endpoint)

    plc.set(HOLDING, 0, [42])
    plc.switch_on()
    wait_until_equal(link.reaches(HEALTHY).readings, {"level": "42"})
