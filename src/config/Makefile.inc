# Linked into the plugins: no Slurm header, no other library and no work at load.
noinst_LTLIBRARIES += libconfig.la
libconfig_la_SOURCES = \
	src/config/hostlist.cpp src/config/hostlist.h \
	src/config/options.cpp src/config/options.h \
	src/config/site.cpp src/config/site.h \
	src/config/syntax.cpp src/config/syntax.h \
	src/config/text.cpp src/config/text.h
