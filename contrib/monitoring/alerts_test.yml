# For `promtool test rules`: all is well for an hour, and then everything goes wrong.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: slurm_ledger_snapshot_timestamp_seconds, values: 0+60x60 3600x60}
      - {series: slurm_ledger_failed_audits_total, values: 0x90 1x30}
      - {series: slurm_ledger_guard_hits_total, values: 2x90 3x30}
      - {series: slurm_ledger_gpus, values: 100x121}
      - {series: 'slurm_ledger_stranded_gpus{degree="unusable"}', values: 5x121}
      - {series: 'slurm_ledger_stranded_gpus{degree="cramped"}', values: 5x60 6x60}
      - {series: slurm_ledger_suspect_nodes, values: 0x60 1x60}
      - series: 'slurm_ledger_decision_duration_seconds_bucket{mode="run_now",le="0.1"}'
        values: 0+100x60 6000x60
      - series: 'slurm_ledger_decision_duration_seconds_bucket{mode="run_now",le="1"}'
        values: 0+100x121
      - series: 'slurm_ledger_decision_duration_seconds_bucket{mode="run_now",le="+Inf"}'
        values: 0+100x121
    promql_expr_test:
      - {expr: count(ALERTS), eval_time: 59m, exp_samples: []}
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 120m
        exp_samples: [{labels: '{}', value: 6}]
