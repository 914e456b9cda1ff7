# For `promtool test rules`: each alert fires when it should, and only then.
rule_files:
  - ../../tuning/alerts.yml
evaluation_interval: 1m

tests:
  - name: a healthy appliance raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="ringfeed"}', values: 1x20}
      - {series: 'up{job="another"}', values: 0x20}
      - {series: 'ticdc_owner_status{changefeed="a"}', values: 0x20}
      - {series: 'ticdc_owner_checkpoint_ts_lag{changefeed="a"}', values: 599x20}
      - {series: 'ticdc_owner_resolved_ts_lag{changefeed="a"}', values: 299x20}
      - {series: 'ringfeed_locked_tables{changefeed="a"}', values: 0x16 1 1 1 1}
      - {series: 'ringfeed_ddl_running_seconds{changefeed="a"}', values: 0+60x20}
      - {series: 'ringfeed_process_restarts_total{role="store"}', values: 7x10 8x10}
      - {series: ringfeed_store_backlog_bytes, values: 79x20}
      - {series: ringfeed_store_disk_cap_bytes, values: 100x20}
      - {series: ringfeed_store_disk_free_bytes, values: 2000000000x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: []}

  - name: each fault raises its own alert
    interval: 1m
    input_series:
      - {series: 'up{job="ringfeed"}', values: 0x20}
      - {series: 'ticdc_owner_status{changefeed="failed"}', values: 2x20}
      - {series: 'ticdc_owner_checkpoint_ts_lag{changefeed="failed"}', values: 900x20}
      - {series: 'ticdc_owner_status{changefeed="paused"}', values: 3x20}
      - {series: 'ticdc_owner_checkpoint_ts_lag{changefeed="paused"}', values: 50000x20}
      - {series: 'ticdc_owner_resolved_ts_lag{changefeed="paused"}', values: 50000x20}
      - {series: 'ticdc_owner_status{changefeed="cut-off"}', values: 6x20}
      - {series: 'ticdc_owner_resolved_ts_lag{changefeed="cut-off"}', values: 400x20}
      - {series: 'ringfeed_locked_tables{changefeed="locked"}', values: 1x20}
      - {series: 'ringfeed_ddl_running_seconds{changefeed="altering"}', values: 1000+60x20}
      - {series: 'ringfeed_process_restarts_total{role="store"}', values: 0+1x20}
      - {series: ringfeed_store_backlog_bytes, values: 81x20}
      - {series: ringfeed_store_disk_cap_bytes, values: 100x20}
      - {series: ringfeed_store_disk_free_bytes, values: 1000x20}
    promql_expr_test:
      - expr: sum by (alertname, changefeed) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RingfeedDown"}', value: 1}
          - {labels: '{alertname="RingfeedChangefeedFailed", changefeed="failed"}', value: 1}
          - {labels: '{alertname="RingfeedPausedLong", changefeed="paused"}', value: 1}
          - {labels: '{alertname="RingfeedChangefeedRetrying", changefeed="cut-off"}', value: 1}
          - {labels: '{alertname="RingfeedResolvedLag", changefeed="cut-off"}', value: 1}
          - {labels: '{alertname="RingfeedTableLocked", changefeed="locked"}', value: 1}
          - {labels: '{alertname="RingfeedDdlSlow", changefeed="altering"}', value: 1}
          - {labels: '{alertname="RingfeedProcessRestarting"}', value: 1}
          - {labels: '{alertname="RingfeedStoreNearCap"}', value: 1}
          - {labels: '{alertname="RingfeedDiskLow"}', value: 1}

  - name: lag alerts also while the state flaps
    interval: 1m
    input_series:
      - {series: 'ticdc_owner_status{changefeed="a"}', values: 0 6 0 6}
      - {series: 'ticdc_owner_checkpoint_ts_lag{changefeed="a"}', values: 540+60x3}
    alert_rule_test:
      - alertname: RingfeedCheckpointLag
        eval_time: 3m
        exp_alerts:
          - exp_labels: {changefeed: a, severity: critical}
            exp_annotations:
              summary: Changefeed a is 12m 0s behind
              description: "`ringfeed diagnose -c a` names the bottleneck."

  - name: an alert names the source, and goes by that source's state
    interval: 1m
    input_series:
      - {series: 'ticdc_owner_status{changefeed="a", source="east"}', values: 0x3}
      - {series: 'ticdc_owner_status{changefeed="a", source="west"}', values: 3x3}
      - {series: 'ticdc_owner_checkpoint_ts_lag{changefeed="a", source="east"}', values: 720x3}
      - {series: 'ticdc_owner_checkpoint_ts_lag{changefeed="a", source="west"}', values: 720x3}
    alert_rule_test:
      - alertname: RingfeedCheckpointLag
        eval_time: 3m
        exp_alerts:
          - exp_labels: {changefeed: a, source: east, severity: critical}
            exp_annotations:
              summary: Changefeed a@east is 12m 0s behind
              description: "`ringfeed diagnose -c a` names the bottleneck."
