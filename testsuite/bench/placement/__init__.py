"""Placement on public traces, against stock cons_tres."""
