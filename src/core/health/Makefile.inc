noinst_LTLIBRARIES += libhealth.la
nodist_libhealth_la_SOURCES = unity/health.cpp
EXTRA_libhealth_la_SOURCES = $(UNITY_health)
UNITY_health = \
	src/core/health/boots.cpp src/core/health/boots.h \
	src/core/health/codec.cpp src/core/health/codec.h \
	src/core/health/lost_run.cpp src/core/health/lost_run.h \
	src/core/health/records.cpp src/core/health/records.h \
	src/core/health/words.cpp src/core/health/words.h

if HAVE_TEST_LIBRARIES
check_PROGRAMS += health_test
TESTS += health_test
health_test_SOURCES = testsuite/unit/health/health_test.cpp
health_test_CPPFLAGS = $(UNIT_CPPFLAGS)
health_test_LDADD = libhealth.la $(GTEST_LIBS)
endif
