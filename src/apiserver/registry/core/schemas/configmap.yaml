type: object
description: Up to 1 MiB of configuration.
properties:
  data:
    x-protobuf-field: 2
    type: object
    description: Values as text.
    additionalProperties: {type: string, default: ""}
  binaryData:
    x-protobuf-field: 3
    type: object
    description: Values in base64.
    additionalProperties: {type: string, format: byte, default: ""}
  immutable: {x-protobuf-field: 4, type: boolean, description: Forbids any change to the data.}
