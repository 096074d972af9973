# Linked into the plugins: no Slurm header, no other library and no work at load.
noinst_LTLIBRARIES += libconfig.la
libconfig_la_SOURCES = \
	src/config/options.cpp src/config/options.h \
	src/config/syntax.cpp src/config/syntax.h \
	src/config/text.cpp src/config/text.h
