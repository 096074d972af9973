# The health and receipt files also need libhealth.la and libconfig.la.
noinst_LTLIBRARIES += libstore.la
libstore_la_SOURCES = \
	src/store/descriptor.h \
	src/store/file.cpp src/store/file.h \
	src/store/health_files.cpp src/store/health_files.h \
	src/store/health_keeper.cpp src/store/health_keeper.h \
	src/store/receipts.cpp src/store/receipts.h \
	src/store/worker.cpp src/store/worker.h \
	src/store/writer.h
