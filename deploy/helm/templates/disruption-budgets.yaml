{{- range list "gateway" "worker" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $.Release.Name }}-{{ . }}
spec:
  maxUnavailable: {{ (get $.Values .).maxUnavailable }}
  selector:
    matchLabels: {{- include "taskfleet.selector" (list $.Release.Name .) | nindent 6 }}
{{- end }}
