# For `promtool test rules`.
rule_files: [alerts.yaml]

tests:
  - name: a healthy service is quiet
    interval: 1m
    input_series:
      - {series: 'up{job="handoff"}', values: 1x20}
      - {series: handoff_ready, values: 1x20}
      - {series: handoff_log_lost_records, values: 0x20}
      - {series: 'handoff_oldest_undelivered_seconds{destination="oncall"}', values: 2x20}
      - {series: 'handoff_oldest_queued_seconds{destination="oncall"}', values: 2x20}
      - {series: 'handoff_events_total{outcome="refused"}', values: 3x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: a stuck card is one alert, however many replicas see it
    interval: 1m
    input_series:
      - {series: 'handoff_oldest_undelivered_seconds{destination="oncall",instance="a"}', values: 0+60x10}
      - {series: 'handoff_oldest_undelivered_seconds{destination="oncall",instance="b"}', values: 0+60x10}
    promql_expr_test:
      - expr: count(ALERTS{alertname="HandoffCardUndelivered",alertstate="firing"})
        eval_time: 8m
        exp_samples: [{value: 1}]

  - name: a lost record alerts for a day
    interval: 1m
    input_series:
      - {series: handoff_log_lost_records, values: 0x5 1x1500}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="HandoffLogDamaged"})', eval_time: 7m, exp_samples: [{value: 1}]}
      - {expr: 'count(ALERTS{alertname="HandoffLogDamaged"})', eval_time: 25h, exp_samples: []}

  - name: a queue that grows old alerts for its destination alone, and a short burst does not
    interval: 1m
    input_series:
      - {series: 'handoff_oldest_queued_seconds{destination="oncall"}', values: 0+60x10}
      - {series: 'handoff_oldest_queued_seconds{destination="owners"}', values: 0 60 110 0x8}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="HandoffQueueOld"}', eval_time: 2m, exp_samples: []}
      - expr: count by (destination) (ALERTS{alertname="HandoffQueueOld",alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{destination="oncall"}', value: 1}]

  - name: a service that is not scraped at all is down
    promql_expr_test:
      - expr: count(ALERTS{alertname="HandoffDown",alertstate="firing"})
        eval_time: 3m
        exp_samples: [{value: 1}]

  - name: Socket Mode is down once no replica is connected
    interval: 1m
    input_series:
      - {series: 'handoff_slack_socket_down{instance="a"}', values: 1x10}
      - {series: 'handoff_slack_socket_down{instance="b"}', values: 0x4 1x5}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="HandoffSlackSocketDown"}', eval_time: 4m, exp_samples: []}
      - expr: count(ALERTS{alertname="HandoffSlackSocketDown",alertstate="firing"})
        eval_time: 8m
        exp_samples: [{value: 1}]

  - name: a failed reload alerts until one succeeds
    interval: 1m
    input_series:
      - {series: 'handoff_config_reload_failing{instance="a"}', values: 0 1 1 0}
    promql_expr_test:
      - expr: count(ALERTS{alertname="HandoffReloadFailed",alertstate="firing"})
        eval_time: 2m
        exp_samples: [{value: 1}]
      - {expr: 'ALERTS{alertname="HandoffReloadFailed"}', eval_time: 3m, exp_samples: []}
