# A pod's spec that uses every sort of field: nested, embedded, repeated, optional, and those with an
# encoding of their own.
hostUsers: false
terminationGracePeriodSeconds: 0
nodeSelector: {kubernetes.io/os: linux}
imagePullSecrets: [{name: registry}]
hostAliases: [{ip: 192.0.2.1, hostnames: [plc]}]
dnsConfig: {options: [{name: ndots, value: ""}]}
securityContext:
  {runAsUser: 0, supplementalGroups: [20, 0], sysctls: [{name: net.ipv4.ip_forward, value: "1"}]}
tolerations: [{key: worn, operator: Exists, effect: NoExecute, tolerationSeconds: -1}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: hall, operator: In, values: [a, b]}]}]
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 5, podAffinityTerm: {topologyKey: hall, labelSelector: {}}}
topologySpreadConstraints: [{maxSkew: 1, topologyKey: hall, whenUnsatisfiable: ScheduleAnyway}]
volumes:
  - {name: ports, hostPath: {path: /dev}}
  - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
  - {name: settings, configMap: {name: plant, items: [{key: a, path: b, mode: 0}]}}
  - name: facts
    projected:
      sources:
        - secret: {name: plant, optional: false}
        - serviceAccountToken: {path: token}
        - downwardAPI: {items: [{path: cpu, resourceFieldRef: {containerName: main, resource: limits.cpu}}]}
initContainers: [{name: side, image: side, restartPolicy: Always}]
containers:
  - name: main
    image: pump:1
    args: ["", 温度]
    ports: [{name: web, containerPort: 80}]
    env:
      - {name: EMPTY}
      - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
      - {name: KEY, valueFrom: {secretKeyRef: {name: plant, key: key}}}
    envFrom: [{prefix: PLANT_, configMapRef: {name: plant}}]
    resources: {limits: {cpu: 250m, memory: 1e9}}
    volumeMounts: [{name: ports, mountPath: /dev, readOnly: true}]
    livenessProbe: {httpGet: {port: web, httpHeaders: [{name: X-Probe, value: ""}]}}
    readinessProbe: {tcpSocket: {port: 80}}
    startupProbe: {grpc: {port: 81}}
    lifecycle: {preStop: {sleep: {seconds: 0}}}
    securityContext: {privileged: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
