{{- $node := list . "node" }}
{{- $name := print (include "ptxd.name" .) "-node" }}
{{- $config := .Values.node.config }}
{{- $secrets := dict }}
{{- if .Values.tls.enabled }}{{ $_ := set $secrets "tls" .Values.tls.nodeSecret }}{{ end }}
{{- with .Values.auth.tokensSecret }}{{ $_ := set $secrets "tokens" . }}{{ end }}
{{- with and .Values.s3.bucket .Values.s3.caSecret }}{{ $_ := set $secrets "s3" . }}{{ end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "ptxd.metadata" $node | nindent 2 }}
  annotations: {{ toJson .Values.node.serviceAccountAnnotations }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "ptxd.metadata" $node | nindent 2 }}
spec:
  clusterIP: None
  # If a draining node lost its name, the proxy would cut its calls off.
  publishNotReadyAddresses: true
  selector: {{ include "ptxd.labels" $node }}
  ports:
    - {name: grpc, port: 7890}
    - {name: http, port: 7891}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "ptxd.metadata" $node | nindent 2 }}
spec:
  serviceName: {{ $name }}
  replicas: {{ int .Values.node.replicas }}
  podManagementPolicy: Parallel
  # Cluster DNS may keep a pod's old address for 30 s. The next node waits until it is gone.
  minReadySeconds: 35
  selector:
    matchLabels: {{ include "ptxd.labels" $node }}
  template:
    metadata:
      labels: {{ include "ptxd.labels" $node }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/node-config.yaml") . | sha256sum | quote }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "7891"
    spec:
      {{- include "ptxd.pod" $node | nindent 6 }}
      {{- include "ptxd.spread" $node | nindent 6 }}
      serviceAccountName: {{ $name }}
      # The last 15 s are for writes to the shared tier.
      terminationGracePeriodSeconds: {{ add (get $config "drain-delay") (get $config "drain-timeout") 15 }}
      containers:
        - name: ptxd
          {{- include "ptxd.image" . | nindent 10 }}
          {{- include "ptxd.confined" true | nindent 10 }}
          {{- with and .Values.s3.bucket .Values.s3.credentialsSecret }}
          env:
            {{- $secret := . }}
            {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" "AWS_SESSION_TOKEN" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}, optional: {{ eq . "AWS_SESSION_TOKEN" }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 7890}
            - {name: http, containerPort: 7891}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson .Values.node.resources }}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/ptxd}
            - {name: config, mountPath: /etc/ptxd, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range $volume, $_ := $secrets }}
            - {name: {{ $volume }}, mountPath: /run/ptxd/{{ $volume }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: tmp, emptyDir: {}}
        {{- range $volume, $secret := $secrets }}
        {{- include "ptxd.secretVolume" (list $volume $secret) | nindent 8 }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: cache
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.node.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.node.storage.size }}}
