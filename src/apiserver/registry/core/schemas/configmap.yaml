type: object
description: Up to 1 MiB of configuration.
properties:
  data: {type: object, additionalProperties: {type: string}, description: Values as text.}
  binaryData: {type: object, additionalProperties: {type: string, format: byte}, description: Values in base64.}
  immutable: {type: boolean, description: Forbids any change to the data.}
