# Scheduling in a real slurmctld, against stock cons_tres. It needs root.
EXTRA_DIST += testsuite/bench/plugin_clock.c testsuite/bench/scheduling
CLEANFILES += plugin_clock.so

plugin_clock.so: $(srcdir)/testsuite/bench/plugin_clock.c
	$(AM_V_CC)$(CC) $(WARNING_FLAGS) -O2 -shared -fPIC -o $@ $<

# BENCH_FLAGS=--help lists the options.
bench: cluster-stage plugin_clock.so
	@PYTHONPATH=$(srcdir)/testsuite/cluster:$(srcdir)/testsuite/bench $(CLUSTER_ENVIRONMENT) \
		$(CLUSTER_PY) -B -m scheduling --clock=plugin_clock.so $(BENCH_FLAGS)

.PHONY: bench
