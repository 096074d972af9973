"""Runs the tests of Slurm's own expect suite that concern selection."""
