{{- define "taskfleet.selector" -}}
app.kubernetes.io/name: taskfleet
app.kubernetes.io/instance: {{ index . 0 | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "taskfleet.secret" -}}
{{- $root := index . 0 -}}
valueFrom:
  secretKeyRef: { name: {{ $root.Values.secretName | quote }}, key: {{ index . 1 }}, optional: {{ hasPrefix "AWS_" (index . 1) }} }
{{- end }}

{{/* What the specs of all pods share. It ends with their list of volumes. */}}
{{- define "taskfleet.pod" -}}
# A Service named taskfleet would otherwise set TASKFLEET_PORT, which is a flag's variable.
enableServiceLinks: false
automountServiceAccountToken: false
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
securityContext:
  runAsNonRoot: true
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
volumes:
  - { name: tmp, emptyDir: {} }
  {{- range .Values.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* What all containers share. It ends with their list of mounts. They set `args`, so the image's init stays. */}}
{{- define "taskfleet.container" -}}
image: "{{ required "Set image.repository." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: { drop: [ALL] }
volumeMounts:
  - { name: tmp, mountPath: /tmp }
  {{- range .Values.volumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "taskfleet.env" -}}
- name: TASKFLEET_REDIS
  {{- include "taskfleet.secret" (list . "REDIS_URL") | nindent 2 }}
{{- range $name, $value := .Values.env }}
- { name: {{ quote $name }}, value: {{ quote $value }} }
{{- end }}
{{- end }}

{{- define "taskfleet.serverEnv" -}}
{{ include "taskfleet.env" . }}
- { name: TASKFLEET_BLOBS, value: {{ required "Set s3.location." .Values.s3.location | quote }} }
{{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
- name: {{ . }}
  {{- include "taskfleet.secret" (list $ .) | nindent 2 }}
{{- end }}
{{- with .Values.s3.region }}
- { name: AWS_REGION, value: {{ quote . }} }
{{- end }}
{{- with .Values.s3.endpoint }}
- { name: AWS_ENDPOINT_URL_S3, value: {{ quote . }} }
{{- end }}
{{- end }}

{{/* Takes the scheme. Liveness does not depend on Redis, so an outage there restarts nothing. */}}
{{- define "taskfleet.probes" -}}
startupProbe:
  httpGet: { path: /healthz, port: http, scheme: {{ . }} }
  periodSeconds: 1
  failureThreshold: 120
livenessProbe:
  httpGet: { path: /healthz, port: http, scheme: {{ . }} }
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: { path: /readyz, port: http, scheme: {{ . }} }
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}
