type: object
description: A scope for names. Deleting it deletes everything in it.
properties:
  spec:
    type: object
    default: {}
    properties:
      finalizers: {type: array, items: {type: string}, description: Emptied when the contents are gone.}
  status:
    type: object
    default: {}
    properties:
      phase: {type: string, default: Active, description: Active or Terminating.}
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
