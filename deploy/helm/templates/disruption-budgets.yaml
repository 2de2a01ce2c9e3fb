{{- range list "node" "proxy" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ptxd.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ include "ptxd.labels" (list $ .) }}
{{- end }}
