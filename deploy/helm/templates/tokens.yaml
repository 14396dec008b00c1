{{- if .Values.createTokens -}}
# Not on upgrades: that would make a revoked token valid again.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-tokens
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  activeDeadlineSeconds: 240
  template:
    spec:
      restartPolicy: OnFailure
      {{- include "taskfleet.pod" . | nindent 6 }}
      containers:
        - name: tokens
          {{- include "taskfleet.container" . | nindent 10 }}
          args:
            - sh
            - -ec
            - |
              printenv ADMIN_TOKEN | taskfleet token create --stdin --role admin --name helm
              printenv METRICS_TOKEN | taskfleet token create --stdin --role read --name prometheus
          env: {{- include "taskfleet.env" . | nindent 12 }}
            - { name: TASKFLEET_NAMESPACE, value: {{ quote .Values.fleetNamespace }} }
            {{- range list "ADMIN_TOKEN" "METRICS_TOKEN" }}
            - name: {{ . }}
              {{- include "taskfleet.secret" (list $ .) | nindent 14 }}
            {{- end }}
{{- end }}
