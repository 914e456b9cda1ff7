# For `promtool test rules`: each alert of a cluster fires when it should, and only then.
rule_files:
  - ../../tuning/cluster-alerts.yml
evaluation_interval: 15s

tests:
  - name: a failover raises nothing
    interval: 15s
    input_series:
      - {series: 'ringfeed_cluster_lease_seconds{job="c", instance="a"}', values: 8x8 0 0 8x10}
      - {series: 'ringfeed_cluster_lease_seconds{job="c", instance="b"}', values: 8x20}
      - {series: 'ringfeed_cluster_elected{job="c", instance="a"}', values: 1x8 0x12}
      - {series: 'ringfeed_cluster_elected{job="c", instance="b"}', values: 0x9 1x11}
      - {series: 'ringfeed_cluster_unplaced_changefeeds{job="c", instance="b"}', values: 0x8 2 0x11}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[5m])', eval_time: 5m, exp_samples: []}

  - name: each fault raises its own alert, for its own cluster
    interval: 15s
    input_series:
      - {series: 'ringfeed_cluster_lease_seconds{job="cut", instance="a"}', values: 0x20}
      - {series: 'ringfeed_cluster_elected{job="cut", instance="a"}', values: 0x20}
      - {series: 'ringfeed_cluster_unplaced_changefeeds{job="cut", instance="a"}', values: 3x20}
      - {series: 'ringfeed_cluster_lease_seconds{job="stuck", instance="b"}', values: 8x20}
      - {series: 'ringfeed_cluster_elected{job="stuck", instance="b"}', values: 1x20}
      - {series: 'ringfeed_cluster_unplaced_changefeeds{job="stuck", instance="b"}', values: 2x20}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="RingfeedNoLease", job="cut"}', value: 1}
          - {labels: '{alertname="RingfeedNoCoordinator", job="cut"}', value: 1}
          - {labels: '{alertname="RingfeedChangefeedNotPlaced", job="stuck"}', value: 1}
