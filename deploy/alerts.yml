# Prometheus alert rules. Scrape /metrics of every replica, as the job saltern, with a read-only token.
groups:
  - name: saltern
    rules:
      - alert: SalternFetchIsStale
        expr: min by (job) (saltern_last_fetch_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: saltern has not reached all of its git remotes for over ten minutes, so pushes are not arriving.
      - alert: SalternReleaseIsHeld
        expr: max by (job, saltenv) (saltern_held) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The head of {{ $labels.saltenv }} has been held for half an hour, and its minions keep an older release.
      - alert: SalternMinionsAreFailing
        expr: max by (job, saltenv) (saltern_failing_minions / saltern_minions) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the minions of {{ $labels.saltenv }} failed their last highstate. saltern runs has the causes.
      - alert: SalternTaskIsFailing
        expr: max by (job) (saltern_failing_tasks) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A build, a sweep, a notification or a post to a forge keeps failing. saltern status has the cause.
      - alert: SalternReplicaIsCutOff
        expr: saltern_cluster_connected == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is cut off from NATS. It serves its last release, and refuses changes."
      - alert: SalternIsDown
        expr: up{job="saltern"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
