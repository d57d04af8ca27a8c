# Nothing is bound to it, and its token is not mounted.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cuttle-adaptor
  namespace: {{ .Release.Namespace | toJson }}
  labels: {app.kubernetes.io/name: cuttle}
automountServiceAccountToken: false
{{- range $name, $adaptor := .Values.adaptors }}
{{- if $adaptor.enabled }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cuttle-adaptor-{{ $name }}
  namespace: {{ $.Release.Namespace | toJson }}
  labels: &labels
    app.kubernetes.io/name: cuttle
    app.kubernetes.io/component: adaptor-{{ $name }}
spec:
  selector:
    matchLabels: *labels
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: cuttle-adaptor
      imagePullSecrets: {{ $.Values.imagePullSecrets | toJson }}
      nodeSelector: {{ $adaptor.nodeSelector | toJson }}
      tolerations: {{ $adaptor.tolerations | toJson }}
      containers:
        - name: adaptor
          image: {{ $.Values.image | toJson }}
          args:
            - adaptor
            - {{ $name }}
            - --metrics-addr=:8080
            {{- range $adaptor.args }}
            - {{ . | toJson }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
          # It has one event loop, so any answer shows that it is alive. Its links tell the rest.
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          resources: {{ $adaptor.resources | toJson }}
          securityContext:
            runAsUser: 0  # the limb's socket is for its owner only
            readOnlyRootFilesystem: true
            {{- if $adaptor.hostDevices }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
            {{- end }}
          volumeMounts:
            - {name: sockets, mountPath: /var/lib/octopus/adaptors}
            - {name: backlogs, mountPath: /var/run/octopus/mqtt}
            {{- if $adaptor.hostDevices }}
            - {name: dev, mountPath: /dev}
            {{- end }}
            {{- if $adaptor.systemBus }}
            - {name: dbus, mountPath: /run/dbus, readOnly: true}
            {{- end }}
      volumes:
        - name: sockets
          hostPath: {path: /var/lib/octopus/adaptors, type: DirectoryOrCreate}
        - name: backlogs  # not the node's /var/run, which a reboot empties
          hostPath: {path: "/var/lib/octopus/mqtt/{{ $name }}", type: DirectoryOrCreate}
        {{- if $adaptor.hostDevices }}
        - name: dev
          hostPath: {path: /dev, type: Directory}
        {{- end }}
        {{- if $adaptor.systemBus }}
        - name: dbus  # the folder, as the socket is made anew when the bus restarts
          hostPath: {path: /run/dbus, type: DirectoryOrCreate}
        {{- end }}
{{- end }}
{{- end }}
