{{- $proxy := list . "proxy" }}
{{- $name := include "ptxd.name" . -}}

apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "ptxd.labels" $proxy }}
  annotations: {{ toJson .Values.proxy.service.annotations }}
spec:
  type: {{ .Values.proxy.service.type }}
  {{- if ne .Values.proxy.service.type "ClusterIP" }}
  # Keeps the client's address, which the network policy and the nodes' fair queue go by.
  externalTrafficPolicy: Local
  {{- end }}
  selector: {{ include "ptxd.labels" $proxy }}
  ports:
    - {name: grpc, port: 7890, targetPort: grpc}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "ptxd.metadata" $proxy | nindent 2 }}
spec:
  replicas: {{ int .Values.proxy.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{ include "ptxd.labels" $proxy }}
  template:
    metadata:
      labels: {{ include "ptxd.labels" $proxy }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7891"
    spec:
      {{- include "ptxd.pod" $proxy | nindent 6 }}
      {{- include "ptxd.spread" $proxy | nindent 6 }}
      terminationGracePeriodSeconds: {{ add (get .Values.node.config "drain-delay") (get .Values.node.config "drain-timeout") }}
      containers:
        - name: haproxy
          {{- include "ptxd.image" . | nindent 10 }}
          {{- include "ptxd.confined" true | nindent 10 }}
          command: [ptxd-proxy]
          args:
            {{- range until (int .Values.node.replicas) }}
            - {{ $name }}-node-{{ . }}.{{ include "ptxd.nodeDomain" $ }}:7890
            {{- end }}
          env:
            - {name: PTXD_PROXY_DRAIN_DELAY, value: {{ get .Values.node.config "drain-delay" | int | quote }}}
            {{- if .Values.tls.enabled }}
            - {name: PTXD_PROXY_TLS, value: /run/ptxd/tls}
            {{- else }}
            - {name: PTXD_INSECURE, value: "1"}
            {{- end }}
            {{- if .Values.auth.certificateRoles }}
            - {name: PTXD_PROXY_CLIENT_CERTIFICATES, value: {{ empty .Values.auth.tokensSecret | ternary "required" "optional" }}}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7890}
            - {name: http, containerPort: 7891}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson .Values.proxy.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.tls.enabled }}
            - {name: tls, mountPath: /run/ptxd/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if .Values.tls.enabled }}
        {{- include "ptxd.secretVolume" (list "tls" .Values.tls.proxySecret) | nindent 8 }}
        {{- end }}
