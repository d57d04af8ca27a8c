# The fields that every object has.
type: object
properties:
  apiVersion: {type: string, description: The API group and version of this object's schema.}
  kind: {type: string, description: The type of this object.}
  metadata:
    x-protobuf-field: 1
    type: object
    description: What identifies the object and tracks its life.
    properties:
      name: {x-protobuf-field: 1, type: string, description: Unique among its kind in the namespace.}
      generateName: {x-protobuf-field: 2, type: string, description: A prefix for the server to make a name of.}
      namespace: {x-protobuf-field: 3, type: string, description: The namespace that holds the object.}
      selfLink: {x-protobuf-field: 4, type: string, description: Accepted but not kept.}
      uid: {x-protobuf-field: 5, type: string, description: Tells it from all others that ever had its name.}
      resourceVersion: {x-protobuf-field: 6, type: string, description: Send it back to detect conflicts.}
      generation: {x-protobuf-field: 7, type: integer, description: Counts changes to the desired state.}
      creationTimestamp: {x-protobuf-field: 8, type: string, format: date-time}
      deletionTimestamp: {x-protobuf-field: 9, type: string, format: date-time}
      deletionGracePeriodSeconds: {x-protobuf-field: 10, type: integer}
      labels:
        x-protobuf-field: 11
        type: object
        description: Short values to select by.
        additionalProperties: {type: string, default: ""}
      annotations:
        x-protobuf-field: 12
        type: object
        description: Free-form values for tools.
        additionalProperties: {type: string, default: ""}
      ownerReferences:
        x-protobuf-field: 13
        type: array
        description: The object is deleted when all of these are gone.
        x-kubernetes-patch-strategy: merge
        x-kubernetes-patch-merge-key: uid
        items:
          type: object
          properties:
            kind: {x-protobuf-field: 1, type: string}
            name: {x-protobuf-field: 3, type: string}
            uid: {x-protobuf-field: 4, type: string}
            apiVersion: {x-protobuf-field: 5, type: string}
            controller: {x-protobuf-field: 6, type: boolean, description: This owner manages the object.}
            blockOwnerDeletion: {x-protobuf-field: 7, type: boolean, description: Foreground deletion waits.}
      finalizers:
        x-protobuf-field: 14
        type: array
        description: A deleted object stays until this list is empty.
        items: {type: string}
        x-kubernetes-patch-strategy: merge
      managedFields:
        type: array
        description: Accepted but not kept.
        items: {type: object, x-kubernetes-preserve-unknown-fields: true}
