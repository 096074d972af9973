# It also needs src/core/libcore.la and libutil.la.
noinst_LTLIBRARIES += libsnapshot.la
if UNITY
nodist_libsnapshot_la_SOURCES = unity/snapshot.cpp
EXTRA_libsnapshot_la_SOURCES = $(UNITY_snapshot)
else
libsnapshot_la_SOURCES = $(UNITY_snapshot)
endif
UNITY_snapshot = \
	src/core/explain/diagnose.cpp src/core/explain/diagnose.h \
	src/snapshot/codec.cpp src/snapshot/codec.h \
	src/snapshot/directory.cpp src/snapshot/directory.h \
	src/snapshot/loaded.cpp src/snapshot/loaded.h \
	src/snapshot/rate_limiter.h \
	src/snapshot/reason_text.cpp src/snapshot/reason_text.h \
	src/snapshot/snapshot.h

# What only sledger asks of a snapshot, and the plugin need not carry.
noinst_LTLIBRARIES += libadvice.la
if UNITY
nodist_libadvice_la_SOURCES = unity/advice.cpp
EXTRA_libadvice_la_SOURCES = $(UNITY_advice)
else
libadvice_la_SOURCES = $(UNITY_advice)
endif
UNITY_advice = \
	src/core/explain/suggest.cpp src/core/explain/suggest.h \
	src/core/explain/stranded.cpp src/core/explain/stranded.h

if HAVE_TEST_LIBRARIES
check_PROGRAMS += snapshot_test
TESTS += snapshot_test
snapshot_test_SOURCES = testsuite/unit/snapshot/snapshot_test.cpp
snapshot_test_CPPFLAGS = $(UNIT_CPPFLAGS) -DSAMPLES='"$(abs_srcdir)/testsuite/unit/snapshot/samples"'
snapshot_test_LDADD = $(SLEDGER_LIBS) $(GTEST_LIBS)
endif
EXTRA_DIST += testsuite/unit/snapshot/samples
