{{- $auth := .Values.auth }}
{{- $s3 := .Values.s3 }}
{{- $config := dict "listen" "0.0.0.0:7890" "http" "0.0.0.0:7891" "data-dir" "/var/cache/ptxd/data" }}

{{- if .Values.tls.enabled }}
  {{- $_ := set $config "tls-cert" "/run/ptxd/tls/tls.crt" }}
  {{- $_ := set $config "tls-key" "/run/ptxd/tls/tls.key" }}
{{- else if $auth.certificateRoles }}
  {{- fail "auth.certificateRoles needs tls.enabled" }}
{{- else if not .Values.insecure }}
  {{- fail "without TLS, anyone on the path can read tokens and change GPU code. To accept that, set insecure=true" }}
{{- else }}
  {{- $_ := set $config "insecure" true }}
{{- end }}

{{- if $auth.tokensSecret }}
  {{- $_ := set $config "tokens" "/run/ptxd/tokens/tokens" }}
{{- end }}
{{- if $auth.certificateRoles }}
  {{- $_ := set $config "tls-client-ca" "/run/ptxd/tls/ca.crt" }}
  {{- $_ := set $config "certificate-roles" "/etc/ptxd/roles" }}
{{- end }}
{{- if not (or $auth.tokensSecret $auth.certificateRoles) }}
  {{- if not .Values.insecure }}
    {{- fail "set auth.tokensSecret or auth.certificateRoles, or else insecure=true" }}
  {{- end }}
  {{- $_ := set $config "insecure" true }}
{{- end }}

{{- if $s3.bucket }}
  {{- if eq (empty $s3.credentialsSecret) (not $s3.awsCredentials) }}
    {{- fail "s3.bucket needs exactly one of s3.credentialsSecret and s3.awsCredentials" }}
  {{- end }}
  {{- $_ := set $config "s3-bucket" $s3.bucket }}
  {{- $_ := set $config "s3-prefix" $s3.prefix }}
  {{- $_ := set $config "s3-region" $s3.region }}
  {{- $_ := set $config "s3-credentials" (ternary "aws" "environment" $s3.awsCredentials) }}
  {{- if $s3.endpoint }}
    {{- $_ := set $config "s3-endpoint" $s3.endpoint }}
  {{- end }}
  {{- if $s3.caSecret }}
    {{- $_ := set $config "s3-ca" "/run/ptxd/s3/ca.crt" }}
  {{- end }}
{{- end -}}

apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ptxd.metadata" (list . "node") | nindent 2 }}
data:
  ptxd.toml: |
    {{- range $key, $value := merge $config .Values.node.config }}
    {{ $key }} = {{ toRawJson $value }}
    {{- end }}
  {{- with $auth.certificateRoles }}
  roles: |
    proxy ptxd-proxy
    {{- range $name, $role := . }}
    {{ $role }} {{ $name }}
    {{- end }}
  {{- end }}
