# Prometheus alert rules for ringfeed. List this file under rule_files, and scrape with job_name: ringfeed.
groups:
  - name: ringfeed
    rules:
      - alert: RingfeedDown
        expr: up{job=~".*ringfeed.*"} == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "ringfeed on {{ $labels.instance }} does not answer"
          description: "Run `systemctl status ringfeed` there. Its changefeeds may be standing still."

      - alert: RingfeedChangefeedFailed
        expr: ticdc_owner_status == 2
        labels:
          severity: critical
        annotations:
          summary: "Changefeed {{ $labels.changefeed }}{{ with $labels.source }}@{{ . }}{{ end }} has failed"
          description: "`ringfeed diagnose -c {{ $labels.changefeed }}` gives the error and its remedy."

      - alert: RingfeedChangefeedRetrying
        expr: ticdc_owner_status == 6
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Changefeed {{ $labels.changefeed }}{{ with $labels.source }}@{{ . }}{{ end }}
            keeps meeting an error
          description: "`ringfeed diagnose -c {{ $labels.changefeed }}` gives the error and its remedy."

      # Paused and failed changefeeds lag too, but have alerts of their own. The verdict stays out of the labels,
      # since each change of it would start `for` anew.
      - alert: RingfeedCheckpointLag
        expr: ticdc_owner_checkpoint_ts_lag > 600 and (ticdc_owner_status == 0 or ticdc_owner_status == 6)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            Changefeed {{ $labels.changefeed }}{{ with $labels.source }}@{{ . }}{{ end }}
            is {{ $value | humanizeDuration }} behind
          description: "`ringfeed diagnose -c {{ $labels.changefeed }}` names the bottleneck."

      - alert: RingfeedResolvedLag
        expr: ticdc_owner_resolved_ts_lag > 300 and (ticdc_owner_status == 0 or ticdc_owner_status == 6)
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            The store lacks {{ $value | humanizeDuration }} of changes for
            {{ $labels.changefeed }}{{ with $labels.source }}@{{ . }}{{ end }}
          description: "The cause is before the store. Run `ringfeed diagnose -c {{ $labels.changefeed }}`."

      - alert: RingfeedPausedLong
        expr: ticdc_owner_checkpoint_ts_lag > 12 * 3600 and ticdc_owner_status == 3
        labels:
          severity: warning
        annotations:
          summary: >-
            Paused changefeed {{ $labels.changefeed }}{{ with $labels.source }}@{{ . }}{{ end }}
            is {{ $value | humanizeDuration }} behind
          description: "Resume or remove it before the source purges the binlog that it needs."

      - alert: RingfeedTableLocked
        expr: ringfeed_locked_tables > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            A table of {{ $labels.changefeed }}{{ with $labels.source }}@{{ . }}{{ end }}
            is locked on the target
          description: "`ringfeed diagnose -c {{ $labels.changefeed }}` names it."

      - alert: RingfeedDdlSlow
        expr: ringfeed_ddl_running_seconds > 1800
        labels:
          severity: warning
        annotations:
          summary: >-
            A DDL of {{ $labels.changefeed }}{{ with $labels.source }}@{{ . }}{{ end }}
            has run for {{ $value | humanizeDuration }}
          description: "See in SHOW PROCESSLIST on the target whether it works or waits for a lock."

      - alert: RingfeedProcessRestarting
        expr: increase(ringfeed_process_restarts_total[15m]) >= 3
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.role }} on {{ $labels.instance }} keeps restarting"
          description: "The appliance's log says why."

      - alert: RingfeedStoreNearCap
        expr: ringfeed_store_backlog_bytes / ringfeed_store_disk_cap_bytes > 0.8
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The store on {{ $labels.instance }} is at {{ $value | humanizePercentage }} of --disk-cap"
          description: "Free the changefeed that lags most, or raise --disk-cap."

      - alert: RingfeedDiskLow
        expr: ringfeed_store_disk_free_bytes < 1024 ^ 3
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The data folder on {{ $labels.instance }} has {{ $value | humanize1024 }}B free"
          description: "Make room on that disk, and set --disk-cap below what it can hold."
