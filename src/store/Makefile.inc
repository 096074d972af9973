# The health and receipt files also need libhealth.la and libconfig.la.
noinst_LTLIBRARIES += libstore.la
nodist_libstore_la_SOURCES = unity/store.cpp
EXTRA_libstore_la_SOURCES = $(UNITY_store)
UNITY_store = \
	src/store/descriptor.h \
	src/store/file.cpp src/store/file.h \
	src/store/health_files.cpp src/store/health_files.h \
	src/store/health_keeper.cpp src/store/health_keeper.h \
	src/store/pages.h \
	src/store/receipts.cpp src/store/receipts.h \
	src/store/worker.cpp src/store/worker.h

if HAVE_TEST_LIBRARIES
check_PROGRAMS += store_test
TESTS += store_test
store_test_SOURCES = testsuite/unit/store/store_test.cpp testsuite/unit/store/scratch_directory.h
store_test_CPPFLAGS = $(UNIT_CPPFLAGS) -DSAMPLES='"$(abs_srcdir)/testsuite/unit/store/samples"'
store_test_LDADD = libstore.la libhealth.la libconfig.la $(GTEST_LIBS)
endif
EXTRA_DIST += testsuite/unit/store/samples
