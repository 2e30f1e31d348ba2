# For promtool test rules.
rule_files: [../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'saltern_last_fetch_age_seconds{job="saltern", instance="a"}', values: 0+60x60}
      - {series: 'saltern_last_fetch_age_seconds{job="saltern", instance="b"}', values: 5x20 60+60x40}
      - {series: 'saltern_held{job="saltern", instance="a", saltenv="base"}', values: 0x10 1x50}
      - {series: 'saltern_held{job="saltern", instance="b", saltenv="base"}', values: 0x10 1x50}
      - {series: 'saltern_held{job="saltern", instance="a", saltenv="dev"}', values: 1x20 0x40}
    alert_rule_test:
      # One replica that lags is no stale fetch.
      - {eval_time: 20m, alertname: SalternFetchIsStale, exp_alerts: []}
      - eval_time: 45m
        alertname: SalternFetchIsStale
        exp_alerts:
          - exp_labels: {job: saltern, severity: warning}
            exp_annotations: {summary: "saltern has not reached all of its git remotes for over ten minutes, so pushes are not arriving."}
      - {eval_time: 35m, alertname: SalternReleaseIsHeld, exp_alerts: []}
      - eval_time: 45m
        alertname: SalternReleaseIsHeld
        exp_alerts:
          - exp_labels: {job: saltern, saltenv: base, severity: warning}
            exp_annotations: {summary: "The head of base has been held for half an hour, and its minions keep an older release."}
