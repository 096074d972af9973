"""A seeded mix of jobs, disturbances and restarts on a real slurmctld."""
