import type { Model, Schema } from "./api";
import type { IconName } from "./parts/icon";

// A label, a dotted path, and what the form starts with. Types, choices and help come from the model.
export type Field = readonly [label: string, path: string, initial?: string];

export interface Template {
  id: string;
  kind: string;
  title: string;
  summary?: string; // in place of the model's description
  icon: IconName;
  adaptor: string;
  fields: Field[]; // below the device's spec
  property?: Field[]; // below each entry of its `properties`
}

const interval: Field = ["Read every", "parameters.syncInterval", "1s"];
const gear: Field[] = [["On", "on", "true"], ["Gear", "gear", "middle"]];
const modbusProperty: Field[] = [
  ["Name", "name", "temperature"],
  ["Register", "visitor.register", "HoldingRegister"],
  ["Offset", "visitor.offset", "0"],
  ["Type", "type", "int16"],
  ["Quantity", "visitor.quantity", "1"],
  ["Read only", "readOnly", "true"],
];

const builtIn: Template[] = [
  {
    id: "modbus-tcp",
    kind: "ModbusDevice",
    title: "Modbus TCP",
    summary: "A PLC, a meter or a drive on the network, or behind a Modbus gateway.",
    icon: "bus",
    adaptor: "modbus",
    fields: [["Address", "protocol.tcp.endpoint"], ["Unit", "protocol.tcp.workerID", "1"], interval],
    property: modbusProperty,
  },
  {
    id: "modbus-rtu",
    kind: "ModbusDevice",
    title: "Modbus RTU",
    summary: "A Modbus unit on one of the node's serial ports, such as an RS-485 line.",
    icon: "bus",
    adaptor: "modbus",
    fields: [
      ["Serial port", "protocol.rtu.endpoint"],
      ["Unit", "protocol.rtu.workerID", "1"],
      interval,
      ["Baud rate", "protocol.rtu.baudRate", "19200"],
      ["Parity", "protocol.rtu.parity", "E"],
      ["Stop bits", "protocol.rtu.stopBits", "1"],
    ],
    property: modbusProperty,
  },
  {
    id: "opcua",
    kind: "OPCUADevice",
    title: "OPC UA",
    icon: "tree",
    adaptor: "opcua",
    fields: [["Endpoint", "protocol.endpoint"], interval],
    property: [
      ["Name", "name", "level"],
      ["Node ID", "visitor.nodeID", "ns=2;s=Level"],
      ["Type", "type", "double"],
      ["Read only", "readOnly", "true"],
    ],
  },
  {
    id: "mqtt",
    kind: "MQTTDevice",
    title: "MQTT",
    icon: "topic",
    adaptor: "mqtt",
    fields: [
      ["Broker", "protocol.client.server"],
      ["Topic", "protocol.message.topic", "devices/:name"],
      ["Pattern", "protocol.pattern", "AttributedMessage"],
    ],
    property: [["Name", "name", "temperature"], ["Path", "path"], ["Type", "type", "float"]],
  },
  {
    id: "ble",
    kind: "BluetoothDevice",
    title: "Bluetooth LE",
    summary: "A sensor or a switch in range of the node, read through its GATT characteristics.",
    icon: "radio",
    adaptor: "ble",
    fields: [["Name or address", "protocol.endpoint"], ["Read every", "parameters.syncInterval", "1m"]],
    property: [
      ["Name", "name", "battery"],
      ["Characteristic", "visitor.characteristicUUID", "2a19"],
      ["Access", "accessMode", "ReadOnly"],
    ],
  },
  {
    id: "fan",
    kind: "DummySpecialDevice",
    title: "Simulated fan",
    icon: "wave",
    adaptor: "dummy",
    fields: [["Location", "protocol.location", "workshop"], ...gear],
  },
  { id: "plain-fan", kind: "DummyDevice", title: "Plain fan", icon: "wave", adaptor: "dummy", fields: gear },
  {
    id: "random",
    kind: "DummyProtocolDevice",
    title: "Random values",
    icon: "wave",
    adaptor: "dummy",
    fields: [["Label", "protocol.ip", "simulated"], ["Type of “level”", "properties.level.type", "int"]],
  },
];

function requiredFields(schema: Schema, above: string[] = []): Field[] {
  return (schema.required ?? []).flatMap((name): Field[] => {
    const field = schema.properties?.[name] ?? {};
    const path = [...above, name];
    return field.type === "object" ? requiredFields(field, path) : [[name, path.join(".")]];
  });
}

// Any other model gets a form of its required fields.
export function templatesFor(models: Model[]): [Template, Model][] {
  const known = builtIn.flatMap((template): [Template, Model][] => {
    const model = models.find(({ kind }) => kind === template.kind);
    return model ? [[{ ...template, adaptor: `adaptors.edge.cattle.io/${template.adaptor}` }, model]] : [];
  });
  const others = models
    .filter((model) => !known.some(([, used]) => used === model))
    .map((model): [Template, Model] => {
      const { kind, apiVersion, spec } = model;
      const id = `${kind}.${apiVersion.split("/")[0] ?? ""}`;
      return [{ id, kind, title: kind, icon: "chip", adaptor: "", fields: requiredFields(spec) }, model];
    });
  return [...known, ...others];
}
