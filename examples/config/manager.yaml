# For `cuttle brain --config`. A limb can share it. Every key is optional: see docs/operating.md.
apiVersion: controller-runtime.sigs.k8s.io/v1alpha1
kind: ControllerManagerConfiguration
syncPeriod: 10h
cacheNamespace: "" # every namespace
gracefulShutDown: 20s # less than the 30s that a pod is given
leaderElection:
  leaderElect: true
  leaseDuration: 15s
  renewDeadline: 10s
  retryPeriod: 2s
  resourceLock: leases
  resourceName: octopus-brain-leader-election-id
  resourceNamespace: default
controller:
  groupKindConcurrency:
    DeviceLink.edge.cattle.io: 8
  cacheSyncTimeout: 2m
  recoverPanic: true
metrics:
  bindAddress: ":8080"
health:
  healthProbeBindAddress: ":8081"
  readinessEndpointName: /readyz
  livenessEndpointName: /healthz
webhook:
  host: "" # every address
  port: 9443
  certDir: /etc/cuttle/webhook
