"""A seeded mix of jobs, upsets and restarts on a real slurmctld."""
