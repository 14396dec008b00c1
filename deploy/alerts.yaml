# Prometheus rules for taskfleet. Every gateway reports the whole fleet, so each rule takes the largest of their values
# before it adds anything up.
groups:
  - name: taskfleet
    rules:
      - alert: TaskfleetMetricsAbsent
        expr: absent(taskfleet_store_used_bytes)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No gateway serves metrics
          description: Every gateway is down, or none can reach Redis. Look at /readyz, and run `taskfleet doctor`.

      - alert: TaskfleetStoreFilling
        expr: max(taskfleet_store_used_bytes / taskfleet_store_ceiling_bytes) > 0.65
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Redis is {{ $value | humanizePercentage }} full
          description: New work is refused at 75%. Raise maxmemory, shorten --retention, or free results.

      - alert: TaskfleetStoreFull
        expr: max(taskfleet_store_used_bytes / taskfleet_store_ceiling_bytes) >= 0.74
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Redis is full, and submissions wait or are refused
          description: Raise maxmemory, or cancel a backlog with `taskfleet cancel`.

      - alert: TaskfleetNoWorkers
        expr: >
          max by (fleet_namespace) (taskfleet_tasks_ready) > 0
          and max by (fleet_namespace) (taskfleet_nodes{state="working"}) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} tasks are ready in {{ $labels.fleet_namespace }}, and it has no worker"
          description: Start one with `taskfleet worker`, or look at what should have.

      - alert: TaskfleetQueueStalled
        expr: max by (fleet_namespace) (taskfleet_queue_unserved_seconds) > 600
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: A queue in {{ $labels.fleet_namespace }} has not moved for {{ $value | humanizeDuration }}
          description: No node has what its tasks need, or all are busy with long tasks. See `taskfleet nodes`.

      - alert: TaskfleetTasksWaitLong
        expr: >
          histogram_quantile(0.95,
            max by (fleet_namespace, function, le) (rate(taskfleet_task_wait_seconds_bucket[10m]))) > 300
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One in twenty {{ $labels.function }} tasks waits over {{ $value | humanizeDuration }}
          description: Add workers, unless `taskfleet limits` shows that a limit holds them.

      - alert: TaskfleetTasksFailing
        expr: >
          max by (fleet_namespace, function) (rate(taskfleet_tasks_ended_total{state="failed"}[10m]))
          / sum by (fleet_namespace, function) (
            max by (fleet_namespace, function, state) (rate(taskfleet_tasks_ended_total[10m]))) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.function }} tasks fail"
          description: See `taskfleet ls --state failed`. Once the cause is mended, `taskfleet retry` resumes them.

      - alert: TaskfleetTasksRetrying
        expr: >
          max by (fleet_namespace, function) (rate(taskfleet_task_retries_total[10m]))
          / max by (fleet_namespace, function) (rate(taskfleet_task_run_seconds_count[10m])) > 0.25
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.function }} attempts are retried"
          description: "`taskfleet show ID` gives the error of each attempt."
