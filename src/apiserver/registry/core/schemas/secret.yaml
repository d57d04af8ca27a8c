type: object
description: Up to 1 MiB of confidential data, such as passwords and keys.
properties:
  data:
    x-protobuf-field: 2
    type: object
    description: The values in base64.
    additionalProperties: {type: string, format: byte, default: ""}
  type: {x-protobuf-field: 3, type: string, description: What the data is for. Opaque by default.}
  stringData:
    x-protobuf-field: 4
    type: object
    description: Values as plain text. They are moved into data and never shown here.
    additionalProperties: {type: string, default: ""}
  immutable: {x-protobuf-field: 5, type: boolean, description: Forbids any change to the data.}
