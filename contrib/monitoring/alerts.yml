# Prometheus alert rules for the output of `sledger metrics`. doc/sledger.md says how to collect it.
groups:
  - name: slurm-ledger
    rules:
      - alert: LedgerSnapshotStale
        expr: time() - slurm_ledger_snapshot_timestamp_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: The newest snapshot is over ten minutes old.
          description: slurmctld is down, SnapshotDir cannot be written, or the collector has stopped.
      - alert: LedgerAuditFailed
        expr: increase(slurm_ledger_failed_audits_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: The ledger differed from slurmctld's jobs, and was rebuilt.
          description: Look for "ledger audit:" in slurmctld's log, and run sledger audit.
      - alert: LedgerGuardHit
        expr: increase(slurm_ledger_guard_hits_total[1h]) > 0
        labels: {severity: info}
        annotations:
          summary: A job's partition changed under the scheduler.
          description: Look for "partition guard:" in slurmctld's log.
      - alert: LedgerGpusStranded
        expr: sum without (degree) (slurm_ledger_stranded_gpus) > 0.1 * slurm_ledger_gpus
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the GPUs are idle for lack of CPUs or memory.
          description: sledger stranded names the jobs.
      - alert: LedgerNodesSuspect
        expr: slurm_ledger_suspect_nodes > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some nodes have recently failed to boot, lost a job or lost a device.
          description: sledger health names them.
      - alert: LedgerDecisionsSlow
        expr: >-
          histogram_quantile(0.99,
            sum without (mode) (rate(slurm_ledger_decision_duration_seconds_bucket[15m]))) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One decision in a hundred holds slurmctld's locks for over 100 ms.
          description: DebugFlags=SelectType logs the jobs that do not fit.
