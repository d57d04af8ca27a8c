type: object
description: A scope for names. Deleting it deletes everything in it.
properties:
  spec:
    x-protobuf-field: 2
    type: object
    default: {}
    properties:
      finalizers: {x-protobuf-field: 1, type: array, items: {type: string}, description: Gone with the contents.}
  status:
    x-protobuf-field: 3
    type: object
    default: {}
    properties:
      phase: {x-protobuf-field: 1, type: string, default: Active, description: Active or Terminating.}
      conditions:
        type: array
        x-kubernetes-patch-strategy: merge
        x-kubernetes-patch-merge-key: type
        items:
          type: object
          properties:
            type: {type: string}
            status: {type: string}
            reason: {type: string}
            message: {type: string}
            lastTransitionTime: {type: string, format: date-time}
