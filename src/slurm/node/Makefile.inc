# Apart from the rest, because it runs without Slurm: in tests and in the benchmark.
noinst_LTLIBRARIES += libstepfilter.la
libstepfilter_la_SOURCES = src/slurm/node/step_filter.cpp src/slurm/node/step_filter.h
libstepfilter_la_LIBADD = libdevices.la

noinst_LTLIBRARIES += libnode.la
nodist_libnode_la_SOURCES = unity/node.cpp
EXTRA_libnode_la_SOURCES = $(UNITY_node)
UNITY_node = \
	src/slurm/compat_node.cpp src/slurm/compat_node.h \
	src/slurm/compat_node_controller.cpp src/slurm/compat_node_controller.h \
	src/slurm/compat_node_gres.cpp src/slurm/compat_node_gres.h \
	src/slurm/compat_node_headers.h \
	src/slurm/node/launch.cpp src/slurm/node/launch.h \
	src/slurm/node/setup.cpp src/slurm/node/setup.h \
	src/slurm/node/survey.cpp src/slurm/node/survey.h
libnode_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
libnode_la_LIBADD = libstepfilter.la libconfig.la libversion.la
