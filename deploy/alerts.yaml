# Prometheus alert rules for replicas that are scraped as the job "handoff".
# Send them by a way that does not depend on handoff or on its destinations.
groups:
  - name: handoff
    rules:
      - alert: HandoffDown
        expr: absent(up{job="handoff"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of handoff answers
          description: No card reaches anyone. Read the service's log.

      - alert: HandoffNotReady
        expr: handoff_ready == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot take events"
          description: Its /readyz says why, and `handoff doctor` says how to fix it.

      - alert: HandoffCardUndelivered
        expr: max by (destination) (handoff_oldest_undelivered_seconds) > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A card has not reached {{ $labels.destination }} for {{ $value | humanizeDuration }}
          description: Run `handoff doctor`. `handoff redrive --to NAME` sends the cards that failed elsewhere.

      - alert: HandoffQueueOld
        expr: max by (destination) (handoff_oldest_queued_seconds) > 120
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A card has waited {{ $value | humanizeDuration }} for its turn at {{ $labels.destination }}
          description: Cards come faster than its rate limit allows. Find the agent in the inbox, and stop it or use `handoff silence add`.

      - alert: HandoffIntakeStalled
        expr: max(handoff_intake_lag_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An event has waited in the intake for {{ $value | humanizeDuration }}
          description: It is kept, but nobody has been told of it. See whether the log is full.

      - alert: HandoffSlackSocketDown
        expr: min(handoff_slack_socket_down) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica is connected to Slack over Socket Mode
          description: Cards still arrive, but their buttons do nothing. `handoff doctor` says why.

      - alert: HandoffLogDamaged
        # The count never falls, so this fires for a day after each rise.
        expr: max(handoff_log_lost_records) > (max(max_over_time(handoff_log_lost_records[1d] offset 1d)) or vector(0))
        labels: {severity: critical}
        annotations:
          summary: The log has lost {{ $value }} records
          description: Cards that may have lost one take no approval. Run `handoff audit verify`, and check the disk.

      - alert: HandoffDestinationRefuses
        expr: sum by (destination, result) (increase(handoff_delivery_attempts_total{result=~"bad_.*"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} refuses messages: {{ $labels.result }}"
          description: A fallback may be hiding this. Run `handoff doctor`.

      - alert: HandoffCardUnclaimed
        expr: max(handoff_oldest_unclaimed_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A card has waited {{ $value | humanizeDuration }} for someone to claim it
          description: An agent is standing still. Open the inbox.

      - alert: HandoffEventsRefused
        expr: sum(increase(handoff_events_total{outcome="refused"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: An agent sends events that cannot be read as cards
          description: The inbox shows each with its cause.

      - alert: HandoffReloadFailed
        expr: handoff_config_reload_failing == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} could not reload its configuration"
          description: The old one is in force, so anyone who was removed still has access. The service's log has the cause.

      - alert: HandoffCheckpointFailing
        expr: handoff_checkpoint_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot sign the log, or copy its checkpoints out"
          description: Read the service's log, and run `handoff audit verify`.

      - alert: HandoffReplicaBehind
        expr: handoff_index_lag_records > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not keep up with the log"
          description: Look at the load and the free space of its disk.
