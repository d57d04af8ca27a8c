# The fields that every object has.
type: object
properties:
  apiVersion: {type: string, description: The API group and version of this object's schema.}
  kind: {type: string, description: The type of this object.}
  metadata:
    type: object
    description: What identifies the object and tracks its life.
    properties:
      name: {type: string, description: Unique among objects of this kind in the namespace.}
      generateName: {type: string, description: A prefix from which the server makes a name if none is given.}
      namespace: {type: string, description: The namespace that holds the object.}
      uid: {type: string, description: Tells this object from all others that ever had its name.}
      resourceVersion: {type: string, description: Changes with every write. Send it back to detect conflicts.}
      generation: {type: integer, format: int64, description: Counts changes to the desired state.}
      creationTimestamp: {type: string, format: date-time, description: When the object was created.}
      deletionTimestamp: {type: string, format: date-time, description: When deletion was requested.}
      deletionGracePeriodSeconds: {type: integer, format: int64, description: The time given to shut down.}
      labels: {type: object, additionalProperties: {type: string}, description: Short values to select by.}
      annotations: {type: object, additionalProperties: {type: string}, description: Free-form values for tools.}
      finalizers:
        type: array
        description: A deleted object stays until this list is empty.
        items: {type: string}
        x-kubernetes-patch-strategy: merge
      ownerReferences:
        type: array
        description: The object is deleted when all of these are gone.
        x-kubernetes-patch-strategy: merge
        x-kubernetes-patch-merge-key: uid
        items:
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            name: {type: string}
            uid: {type: string}
            controller: {type: boolean, description: This owner manages the object.}
            blockOwnerDeletion: {type: boolean, description: The owner's foreground deletion waits for the object.}
      managedFields:
        type: array
        description: "Accepted, and not kept."
        items: {type: object, x-kubernetes-preserve-unknown-fields: true}
      selfLink: {type: string, description: "Accepted, and not kept."}
