{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels: {{- include "taskfleet.selector" (list .Release.Name "gateway") | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: { name: {{ quote .Values.secretName }}, key: METRICS_TOKEN }
      {{- if .Values.gateway.tlsSecretName }}
      scheme: https
      tlsConfig: {{ toJson .Values.serviceMonitor.tlsConfig }}
      {{- end }}
{{- end }}
