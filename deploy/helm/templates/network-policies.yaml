{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $node := list . "node" }}
{{- $proxy := list . "proxy" }}
{{- /* A rule with no peers admits everyone, so one whose list is empty is left out. */ -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "ptxd.metadata" $node | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "ptxd.labels" $node }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {{ include "ptxd.labels" $proxy }}}
      ports: [{port: 7890}, {port: 7891}]
    - from:
        - podSelector: {matchLabels: {{ include "ptxd.labels" (list . "warm") }}}
      ports: [{port: 7890}]
    {{- with $policy.monitoring }}
    - from: {{ toJson . }}
      ports: [{port: 7891}]
    {{- end }}
  egress:
    {{- if .Values.s3.bucket }}
    {{- $url := urlParse .Values.s3.endpoint }}
    {{- $port := regexFind ":[0-9]+$" $url.host | trimPrefix ":" }}
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    - ports: [{port: {{ $port | default (eq $url.scheme "http" | ternary 80 443) }}}]
      to: {{ toJson $policy.objectStore }}
    {{- end }}
    {{- range $policy.extraEgress }}
    - {{ toJson . }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "ptxd.metadata" $proxy | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "ptxd.labels" $proxy }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {{ include "ptxd.labels" (list . "warm") }}}
        - podSelector: {matchLabels: {{ include "ptxd.labels" (list . "workload") }}}
        {{- range $policy.clients }}
        - {{ toJson . }}
        {{- end }}
      ports: [{port: 7890}]
    {{- with $policy.monitoring }}
    - from: {{ toJson . }}
      ports: [{port: 7891}]
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    - to:
        - podSelector: {matchLabels: {{ include "ptxd.labels" $node }}}
      ports: [{port: 7890}, {port: 7891}]
{{- end }}
