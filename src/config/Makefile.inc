# Linked into the plugins: no Slurm header, no other library and no work at load.
noinst_LTLIBRARIES += libconfig.la
nodist_libconfig_la_SOURCES = unity/config.cpp
EXTRA_libconfig_la_SOURCES = $(UNITY_config)
UNITY_config = \
	src/config/hostlist.cpp src/config/hostlist.h \
	src/config/keys.cpp src/config/keys.h \
	src/config/options.cpp src/config/options.h \
	src/config/site.cpp src/config/site.h \
	src/config/syntax.cpp src/config/syntax.h \
	src/config/text.cpp src/config/text.h
dist_man_MANS += src/config/ledger.conf.5

if HAVE_TEST_LIBRARIES
check_PROGRAMS += config_test
TESTS += config_test
config_test_SOURCES = testsuite/unit/config/config_test.cpp
config_test_CPPFLAGS = $(UNIT_CPPFLAGS)
config_test_LDADD = libconfig.la $(GTEST_LIBS)
endif
