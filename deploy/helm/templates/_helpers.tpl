{{/* Short enough for the labels that Kubernetes derives from a StatefulSet's name. */}}
{{- define "ptxd.name" -}}
{{ ternary .Release.Name (print .Release.Name "-ptxd") (contains "ptxd" .Release.Name) | trunc 40 | trimSuffix "-" }}
{{- end }}

{{/* The domain in which each node has its name. */}}
{{- define "ptxd.nodeDomain" -}}
{{ include "ptxd.name" . }}-node.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{- define "ptxd.scheme" -}}
{{ if .Values.tls.enabled }}tls://{{ end }}
{{- end }}

{{/* PTXD_SERVER for a client. */}}
{{- define "ptxd.server" -}}
{{ include "ptxd.scheme" . }}{{ include "ptxd.name" . }}.{{ .Release.Namespace }}.svc:7890
{{- end }}

{{/* Takes (list $ COMPONENT), and gives one line. */}}
{{- define "ptxd.labels" -}}
{{ dict "app.kubernetes.io/name" "ptxd" "app.kubernetes.io/instance" (first .).Release.Name "app.kubernetes.io/component" (last .) | toJson }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "ptxd.metadata" -}}
name: {{ include "ptxd.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{ include "ptxd.labels" . }}
{{- end }}

{{/* Takes (list $ COMPONENT), and gives what all pods' specs have. */}}
{{- define "ptxd.pod" -}}
{{- $values := (first .).Values }}
{{- $own := get $values (last .) -}}
automountServiceAccountToken: false
# Else a Service's name could set a PTXD_ variable.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
  {{- with $own.supplementalGroups }}
  supplementalGroups: {{ toJson . }}
  {{- end }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{ merge (dict "kubernetes.io/arch" "amd64") ($own.nodeSelector | default dict) | toJson }}
{{- with $own.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "ptxd.spread" -}}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{ include "ptxd.labels" . }}
{{- end }}

{{- define "ptxd.image" -}}
image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Takes whether the root is read-only. */}}
{{- define "ptxd.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: {{ . }}
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes (list VOLUME SECRET). */}}
{{- define "ptxd.secretVolume" -}}
- name: {{ first . }}
  secret: {secretName: {{ last . | quote }}, defaultMode: 0440}
{{- end }}
