{{/* What a pod needs to be a client, in an image that knows nothing of ptxd. */}}

{{- define "ptxd.client.install" -}}
- name: install-ptxd
  {{- include "ptxd.image" . | nindent 2 }}
  command: [cp, -R, /opt/ptxd/., /mnt]
  {{- include "ptxd.confined" true | nindent 2 }}
  resources:
    requests: {cpu: 100m, memory: 64Mi}
  volumeMounts:
    - {name: ptxd, mountPath: /mnt}
{{- end }}

{{- define "ptxd.client.hasSecret" -}}
{{ if or .Values.tls.enabled .Values.auth.tokensSecret }}true{{ end }}
{{- end }}

{{/* A map from variable to value. */}}
{{- define "ptxd.client.env" -}}
PTXD_SERVER: {{ include "ptxd.server" . }}
PTXD_CACHE_DIR: /tmp/ptxd
{{- if .Values.tls.enabled }}
PTXD_CA_FILE: /run/ptxd/client/ca.crt
{{- else }}
PTXD_INSECURE: "1"
{{- end }}
{{- if .Values.auth.tokensSecret }}
PTXD_TOKEN_FILE: /run/ptxd/client/token
{{- else if .Values.auth.certificateRoles }}
PTXD_CERT_FILE: /run/ptxd/client/tls.crt
PTXD_KEY_FILE: /run/ptxd/client/tls.key
{{- end }}
{{- end }}

{{/* Takes such a map, and gives a container's list. */}}
{{- define "ptxd.envList" -}}
{{- range $name, $value := . }}
- {name: {{ quote $name }}, value: {{ toJson $value }}}
{{- end }}
{{- end }}

{{- define "ptxd.client.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if include "ptxd.client.hasSecret" . }}
- {name: client, mountPath: /run/ptxd/client, readOnly: true}
{{- end }}
{{- end }}

{{/* Takes (list $ SECRET). */}}
{{- define "ptxd.client.volumes" -}}
- {name: ptxd, emptyDir: {}}
- {name: tmp, emptyDir: {}}
{{- if include "ptxd.client.hasSecret" (first .) }}
{{ include "ptxd.secretVolume" (list "client" (last .)) }}
{{- end }}
{{- end }}
