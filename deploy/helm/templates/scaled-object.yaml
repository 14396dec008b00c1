{{- if .Values.keda.enabled }}
{{- $url := required "Set keda.prometheusUrl." .Values.keda.prometheusUrl }}
{{- $ours := printf `namespace="%s",service="%s-gateway",fleet_namespace="%s"` .Release.Namespace .Release.Name .Values.fleetNamespace }}
{{- $offers := merge (dict "cpu" .Values.worker.cpus) .Values.worker.offers (dict "actors" 200) -}}
# The largest of the triggers' answers wins. Each gateway reports the whole fleet, hence `max`. When there are no metrics
# a query has no answer, which is an error and leaves the workers as they are.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ .Release.Name }}-worker
spec:
  scaleTargetRef: { name: {{ .Release.Name }}-worker }
  minReplicaCount: {{ .Values.keda.minWorkers }}
  maxReplicaCount: {{ .Values.keda.maxWorkers }}
  pollingInterval: 5
  cooldownPeriod: {{ .Values.keda.cooldownSeconds }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: { stabilizationWindowSeconds: {{ min 3600 .Values.keda.cooldownSeconds }} }
  triggers:
    {{- range $resource, $amount := omit $offers "memory" }}
    - type: prometheus
      metadata:
        serverAddress: {{ quote $url }}
        ignoreNullValues: "false"
        threshold: {{ quote $amount }}
        query: >-
          max(taskfleet_resource_used{ {{- $ours }},resource="{{ $resource }}"}
          + taskfleet_resource_demand{ {{- $ours }},resource="{{ $resource }}"})
          or 0 * max(taskfleet_nodes{ {{- $ours -}} })
    {{- end }}
    # One worker stays for tasks that wait without a CPU, and for those too quick for a scrape to see.
    - type: prometheus
      metadata:
        serverAddress: {{ quote $url }}
        ignoreNullValues: "false"
        threshold: "1"
        query: >-
          group(taskfleet_tasks{ {{- $ours }},state="running"} > 0
          or rate(taskfleet_tasks_ended_total{ {{- $ours -}} }[1m]) > 0)
          or 0 * max(taskfleet_nodes{ {{- $ours -}} })
{{- end }}
