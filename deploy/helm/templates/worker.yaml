{{- $selector := include "taskfleet.selector" (list .Release.Name "worker") -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-worker
  labels: {{- $selector | nindent 4 }}
spec:
  {{- if not .Values.keda.enabled }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      terminationGracePeriodSeconds: {{ add .Values.worker.graceSeconds 5 }}
      nodeSelector: {{ toJson .Values.worker.nodeSelector }}
      tolerations: {{ toJson .Values.worker.tolerations }}
      {{- include "taskfleet.pod" . | nindent 6 }}
      containers:
        - name: worker
          {{- include "taskfleet.container" . | nindent 10 }}
          args:
            - taskfleet
            - worker
            - --host=0.0.0.0
            - --http-port=7071
            - --namespace={{ .Values.fleetNamespace }}
            - --cpus={{ .Values.worker.cpus }}
            - --cache-size={{ .Values.worker.cacheSize }}
            - --grace={{ .Values.worker.graceSeconds }}s
            {{- range $name, $amount := .Values.worker.offers }}
            - --resource={{ $name }}={{ $amount }}
            {{- end }}
          env: {{- include "taskfleet.serverEnv" . | nindent 12 }}
          ports:
            - { name: http, containerPort: 7071 }
          resources: {{ merge (deepCopy .Values.worker.resources) (dict "requests" (dict "cpu" .Values.worker.cpus)) | toJson }}
          {{- include "taskfleet.probes" "HTTP" | nindent 10 }}
