# Patches for Slurm itself; see doc/upstream.md.
upstream-series:
	@$(srcdir)/contrib/upstream/make-series '$(SLURM_TREE)' upstream

clean-upstream-series:
	rm -f upstream/000[0-9]-*.patch
clean-local: clean-upstream-series

.PHONY: upstream-series clean-upstream-series
