# Slurm's own expect tests, from its source tree, with stock cons_tres and then with ours.
EXTRA_DIST += testsuite/expect/slurm_suite

# EXPECT_FLAGS=--help lists the options.
check-expect: cluster-stage
	@PYTHONPATH=$(srcdir)/testsuite/cluster:$(srcdir)/testsuite/expect $(CLUSTER_ENVIRONMENT) \
		$(CLUSTER_PY) -B -m slurm_suite --source=$(SLURM_SOURCE) --build=$(SLURM_BUILD) \
		$(EXPECT_FLAGS)

clean-expect-results:
	rm -rf expect-results
clean-local: clean-expect-results

.PHONY: check-expect clean-expect-results
