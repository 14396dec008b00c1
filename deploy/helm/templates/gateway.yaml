{{- $selector := include "taskfleet.selector" (list .Release.Name "gateway") }}
{{- $tls := .Values.gateway.tlsSecretName -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-gateway
  labels: {{- $selector | nindent 4 }}
spec:
  replicas: {{ .Values.gateway.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      terminationGracePeriodSeconds: {{ add .Values.gateway.graceSeconds 10 }}
      nodeSelector: {{ toJson .Values.gateway.nodeSelector }}
      tolerations: {{ toJson .Values.gateway.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      {{- include "taskfleet.pod" . | nindent 6 }}
        {{- with $tls }}
        - { name: tls, secret: { secretName: {{ quote . }} } }
        {{- end }}
      containers:
        - name: gateway
          {{- include "taskfleet.container" . | nindent 10 }}
            {{- if $tls }}
            - { name: tls, mountPath: /etc/taskfleet/tls, readOnly: true }
            {{- end }}
          args:
            - taskfleet
            - gateway
            - --host=0.0.0.0
            - --retention={{ .Values.gateway.retention }}
            - --grace={{ .Values.gateway.graceSeconds }}s
            {{- if $tls }}
            - --tls-cert=/etc/taskfleet/tls/tls.crt
            - --tls-key=/etc/taskfleet/tls/tls.key
            {{- end }}
          env: {{- include "taskfleet.serverEnv" . | nindent 12 }}
          ports:
            - { name: grpc, containerPort: 7070 }
            - { name: http, containerPort: 7071 }
          resources: {{ toJson .Values.gateway.resources }}
          {{- include "taskfleet.probes" (ternary "HTTP" "HTTPS" (empty $tls)) | nindent 10 }}
          lifecycle:
            # It goes on serving until the Service has stopped sending it new connections.
            preStop: { exec: { command: [sleep, "5"] } }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-gateway
  labels: {{- $selector | nindent 4 }}
spec:
  selector: {{- $selector | nindent 4 }}
  ports:
    - { name: grpc, port: 7070, targetPort: grpc }
    - { name: http, port: 7071, targetPort: http }
