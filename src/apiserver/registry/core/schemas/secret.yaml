type: object
description: Up to 1 MiB of confidential data, such as passwords and keys.
properties:
  type: {type: string, description: What the data is for. Opaque by default.}
  data: {type: object, additionalProperties: {type: string, format: byte}, description: The values in base64.}
  stringData:
    type: object
    additionalProperties: {type: string}
    description: Values as plain text. They are moved into data and never shown here.
  immutable: {type: boolean, description: Forbids any change to the data.}
