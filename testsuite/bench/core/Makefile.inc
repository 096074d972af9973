# The core alone, with no Slurm. BENCH_FLAGS=--help lists the options.
EXTRA_PROGRAMS += core_bench
CLEANFILES += core_bench
nodist_core_bench_SOURCES = unity/core_bench.cpp
EXTRA_core_bench_SOURCES = $(UNITY_core_bench)
UNITY_core_bench = \
	testsuite/bench/core/growth.cpp \
	testsuite/bench/core/site.cpp testsuite/bench/core/site.h \
	testsuite/bench/core/worst_case.cpp
core_bench_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/testsuite $(BENCHMARK_CFLAGS)
core_bench_LDADD = src/core/libcore.la $(BENCHMARK_LIBS)

# The caps stop a search that explodes: 2 GiB, and five minutes for all the cases together.
bench-core: core_bench
	prlimit --as=2147483648 --cpu=300 ./core_bench --benchmark_min_time=0.1 $(BENCH_FLAGS)

.PHONY: bench-core
