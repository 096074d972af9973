"""The cost of scheduling in a real slurmctld, with our select plugin and with cons_tres."""
