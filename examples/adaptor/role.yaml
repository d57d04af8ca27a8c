# Lets limbs keep the model's objects. The limb in `cuttle up` does not need it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: memory-devices
  labels: {edge.cattle.io/aggregate-to-limb: "true"}
rules:
  - apiGroups: [devices.edge.cattle.io]
    resources: [memorydevices]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [devices.edge.cattle.io]
    resources: [memorydevices/status]
    verbs: [update]
