# Prometheus alert rules for a cluster of appliances, beside those in alerts.yml. Scrape every appliance, with one
# job for each cluster.
groups:
  - name: ringfeed-cluster
    rules:
      - alert: RingfeedNoLease
        expr: ringfeed_cluster_lease_seconds == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "ringfeed on {{ $labels.instance }} has no lease, so it writes nothing"
          description: "See that etcd runs and can be reached from there. `ringfeed diagnose` gives the error."

      - alert: RingfeedNoCoordinator
        expr: max by (job) (ringfeed_cluster_elected) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "No appliance of {{ $labels.job }} is the elected coordinator"
          description: "No changefeed can be created or taken over. See that etcd takes writes."

      # One without a lease may count by what it last heard.
      - alert: RingfeedChangefeedNotPlaced
        expr: max by (job) (ringfeed_cluster_unplaced_changefeeds and ringfeed_cluster_lease_seconds > 0) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} of the changefeeds of {{ $labels.job }} are on no appliance"
          description: "`ringfeed diagnose` names them, and the elected coordinator's log says why."
