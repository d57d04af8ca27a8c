type: object
description: A machine that work can be assigned to.
properties:
  spec:
    type: object
    default: {}
    properties:
      unschedulable: {type: boolean, description: Set by cordon and drain.}
      podCIDR: {type: string, description: The address range of the node's pods.}
      podCIDRs: {type: array, items: {type: string}, x-kubernetes-patch-strategy: merge}
      providerID: {type: string, description: The machine's name at its cloud provider.}
      externalID: {type: string}
      configSource: &config_source
        type: object
        properties:
          configMap:
            type: object
            properties:
              namespace: {type: string}
              name: {type: string}
              uid: {type: string}
              resourceVersion: {type: string}
              kubeletConfigKey: {type: string}
      taints:
        type: array
        description: Marks that keep away pods which do not tolerate them.
        items:
          type: object
          required: [key, effect]
          properties:
            key: {type: string}
            value: {type: string}
            effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
            timeAdded: {type: string, format: date-time}
  status:
    type: object
    default: {}
    properties:
      addresses:
        type: array
        description: Where the node can be reached.
        x-kubernetes-patch-strategy: merge
        x-kubernetes-patch-merge-key: type
        items:
          type: object
          properties:
            type: {type: string, default: ""}
            address: {type: string, default: ""}
      conditions:
        type: array
        description: The node's health.
        x-kubernetes-patch-strategy: merge
        x-kubernetes-patch-merge-key: type
        items:
          type: object
          properties:
            type: {type: string}
            status: {type: string}
            reason: {type: string}
            message: {type: string}
            lastHeartbeatTime: {type: string, format: date-time}
            lastTransitionTime: {type: string, format: date-time}
      capacity: &quantities
        type: object
        additionalProperties: {x-kubernetes-preserve-unknown-fields: true}  # "2Gi" or 0.5
      allocatable: *quantities
      phase: {type: string}
      daemonEndpoints:
        type: object
        default: {}
        properties:
          kubeletEndpoint:
            type: object
            default: {}
            properties:
              Port: {type: integer, format: int32, default: 0}
      nodeInfo:
        type: object
        default: {}
        description: The machine and its software.
        properties:
          architecture: &always {type: string, default: ""}
          bootID: *always
          containerRuntimeVersion: *always
          kernelVersion: *always
          kubeProxyVersion: *always
          kubeletVersion: *always
          machineID: *always
          operatingSystem: *always
          osImage: *always
          systemUUID: *always
          swap:
            type: object
            properties:
              capacity: {type: integer, format: int64}
      images:
        type: array
        items:
          type: object
          properties:
            names: {type: array, items: {type: string}}
            sizeBytes: {type: integer, format: int64}
      volumesInUse: {type: array, items: {type: string}}
      volumesAttached:
        type: array
        items:
          type: object
          properties:
            name: {type: string}
            devicePath: {type: string}
      config:
        type: object
        properties:
          assigned: *config_source
          active: *config_source
          lastKnownGood: *config_source
          error: {type: string}
      runtimeHandlers:
        type: array
        items:
          type: object
          properties:
            name: {type: string}
            features:
              type: object
              properties:
                recursiveReadOnlyMounts: {type: boolean}
                userNamespaces: {type: boolean}
      features:
        type: object
        properties:
          supplementalGroupsPolicy: {type: boolean}
