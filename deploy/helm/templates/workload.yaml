{{- if .Values.workload.enabled }}
{{- $workload := .Values.workload }}
{{- if not (and $workload.image $workload.command) }}{{ fail "workload.enabled needs workload.image and workload.command" }}{{ end }}
{{- $env := include "ptxd.client.env" . | fromYaml }}
{{- range $name, $value := $workload.env }}{{ $_ := set $env $name $value }}{{ end -}}

apiVersion: batch/v1
kind: Job
metadata:
  # A Job cannot be changed, so each revision has its own.
  name: {{ include "ptxd.name" . }}-workload-{{ .Release.Revision }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "ptxd.labels" (list . "workload") }}
spec:
  template:
    metadata:
      labels: {{ include "ptxd.labels" (list . "workload") }}
    spec:
      {{- include "ptxd.pod" (list . "workload") | nindent 6 }}
      restartPolicy: Never
      initContainers:
        {{- include "ptxd.client.install" . | nindent 8 }}
      containers:
        - name: program
          image: {{ quote $workload.image }}
          {{- include "ptxd.confined" false | nindent 10 }}
          # It takes the HIP that comes with ptxd only if the image has none.
          command: [/opt/ptxd/bin/ptxctl, run, --]
          args: {{ toJson $workload.command }}
          env:
            {{- include "ptxd.envList" $env | trim | nindent 12 }}
          resources: {{ toJson $workload.resources }}
          volumeMounts:
            - {name: ptxd, mountPath: /opt/ptxd, readOnly: true}
            {{- include "ptxd.client.mounts" . | nindent 12 }}
      volumes:
        {{- include "ptxd.client.volumes" (list . $workload.secret) | nindent 8 }}
{{- end }}
