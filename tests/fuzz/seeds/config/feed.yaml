# A changefeed for the shop in Zürich.
memory-quota: 256MiB
case-sensitive: false
enable-sync-point: true
sync-point-interval: 1h30m
force-replicate: true
filter:
  rules: ["shop.*", "café.*", "!shop./^tmp/"]
  ignore-txn-start-ts: [17179869541]
  event-filters:
    - <<: &orders {matcher: [shop.order]}
      ignore-event: [delete, truncate table]
      ignore-insert-value-expr: total < 0.5 OR city = 'Zürich'
sink:
  dispatchers:
    - matcher: [shop.*]
      target-schema: "{schema}_copy"
  column-selectors:
    - <<: *orders
      columns: ["*", "!pin"]
  mysql-config:
    worker-count: 8
