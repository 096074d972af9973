# Linked into the plugins: no Slurm header, no other library and no work at load.
noinst_LTLIBRARIES += libconf.la
nodist_libconf_la_SOURCES = unity/conf.cpp
EXTRA_libconf_la_SOURCES = $(UNITY_conf)
UNITY_conf = \
	src/conf/cluster_conf.cpp src/conf/cluster_conf.h \
	src/conf/hostlist.cpp src/conf/hostlist.h \
	src/conf/keys.cpp src/conf/keys.h \
	src/conf/options.cpp src/conf/options.h \
	src/conf/syntax.cpp src/conf/syntax.h \
	src/conf/text.cpp src/conf/text.h
dist_man_MANS += src/conf/ledger.conf.5

if HAVE_TEST_LIBRARIES
check_PROGRAMS += config_test
TESTS += config_test
config_test_SOURCES = testsuite/unit/config/config_test.cpp
config_test_CPPFLAGS = $(UNIT_CPPFLAGS)
config_test_LDADD = libconf.la $(GTEST_LIBS)
endif
