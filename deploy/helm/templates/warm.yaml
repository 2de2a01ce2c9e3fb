{{- if .Values.warm.enabled }}
{{- $warm := .Values.warm }}
{{- if not $warm.targets }}{{ fail "warm.enabled needs warm.targets" }}{{ end }}
{{- if ne (empty $warm.image) (empty $warm.paths) }}{{ fail "set both warm.image and warm.paths, or neither" }}{{ end }}
{{- if not (or $warm.image .Values.auth.tokensSecret .Values.auth.certificateRoles) }}
  {{- fail "only an admin learns what the clients use, and without auth there is none. Set warm.image and warm.paths" }}
{{- end }}
{{- $secret := $warm.secret | default (ternary "ptxd-admin" "ptxd-client" (empty $warm.image)) }}
{{- $env := include "ptxd.client.env" . | fromYaml -}}

apiVersion: batch/v1
kind: Job
metadata:
  {{- include "ptxd.metadata" (list . "warm") | nindent 2 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- if not $warm.image }}
  # Each node knows only what it was asked for, so each gets a pod.
  completionMode: Indexed
  completions: {{ int .Values.node.replicas }}
  parallelism: {{ int .Values.node.replicas }}
  {{- $_ := set $env "PTXD_SERVER" (print (include "ptxd.scheme" .) (include "ptxd.name" .) "-node-$(NODE)." (include "ptxd.nodeDomain" .) ":7890") }}
  {{- end }}
  template:
    metadata:
      labels: {{ include "ptxd.labels" (list . "warm") }}
    spec:
      {{- include "ptxd.pod" (list . "warm") | nindent 6 }}
      restartPolicy: Never
      {{- if $warm.image }}
      initContainers:
        {{- include "ptxd.client.install" . | nindent 8 }}
      {{- end }}
      containers:
        - name: warm
          {{- if $warm.image }}
          image: {{ quote $warm.image }}
          {{- else }}
          {{- include "ptxd.image" . | nindent 10 }}
          {{- end }}
          {{- include "ptxd.confined" true | nindent 10 }}
          command: [/opt/ptxd/bin/ptxctl, warm, --target, {{ join "," $warm.targets | quote }}]
          args: {{ $warm.paths | default (list "--from-cache") | toJson }}
          env:
            {{- if not $warm.image }}
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
            {{- end }}
            {{- include "ptxd.envList" $env | trim | nindent 12 }}
          resources: {{ toJson $warm.resources }}
          volumeMounts:
            {{- if $warm.image }}
            - {name: ptxd, mountPath: /opt/ptxd, readOnly: true}
            {{- end }}
            {{- include "ptxd.client.mounts" . | nindent 12 }}
      volumes:
        {{- include "ptxd.client.volumes" (list . $secret) | nindent 8 }}
{{- end }}
