# The core alone, with no Slurm. BENCH_FLAGS=--help lists the options.
EXTRA_PROGRAMS += core_bench
CLEANFILES += core_bench
core_bench_SOURCES = \
	testsuite/bench/core/growth.cpp \
	testsuite/bench/core/site.cpp testsuite/bench/core/site.h \
	testsuite/bench/core/worst_case.cpp
core_bench_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/testsuite $(BENCHMARK_CFLAGS)
core_bench_LDADD = src/core/libcore.la $(BENCHMARK_LIBS)

bench-core: core_bench
	./core_bench --benchmark_min_time=0.1 $(BENCH_FLAGS)

.PHONY: bench-core
