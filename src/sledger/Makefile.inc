# All but main(), so that tests can link it.
noinst_LTLIBRARIES += libsledger.la
nodist_libsledger_la_SOURCES = unity/sledger.cpp
EXTRA_libsledger_la_SOURCES = $(UNITY_sledger)
UNITY_sledger = \
	src/sledger/audit.cpp \
	src/sledger/check.cpp \
	src/sledger/check/confinement.cpp \
	src/sledger/check/finding.cpp src/sledger/check/finding.h \
	src/sledger/check/gres.cpp \
	src/sledger/check/machine.cpp src/sledger/check/machine.h \
	src/sledger/check/plugin_version.cpp src/sledger/check/plugin_version.h \
	src/sledger/check/plugins.cpp \
	src/sledger/check/shape.cpp \
	src/sledger/command.h \
	src/sledger/health.cpp \
	src/sledger/json.cpp src/sledger/json.h \
	src/sledger/lost.cpp \
	src/sledger/map.cpp \
	src/sledger/map/page.cpp src/sledger/map/terminal.cpp \
	src/sledger/map/tile.cpp src/sledger/map/tile.h \
	src/sledger/metrics.cpp \
	src/sledger/output.cpp src/sledger/output.h \
	src/sledger/outlook.cpp src/sledger/outlook.h \
	src/sledger/power.cpp \
	src/sledger/replay.cpp \
	src/sledger/rescue.cpp \
	src/sledger/rescue_plan.cpp src/sledger/rescue_plan.h \
	src/sledger/rescue_view.cpp src/sledger/rescue_view.h \
	src/sledger/sbatch_options.cpp src/sledger/sbatch_options.h \
	src/sledger/scene.cpp src/sledger/scene.h \
	src/sledger/setup.cpp src/sledger/setup.h \
	src/sledger/slurm_commands.cpp src/sledger/slurm_commands.h \
	src/sledger/stranded.cpp \
	src/sledger/try.cpp \
	src/sledger/why.cpp
libsledger_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS) -DLEDGER_SLURM_LIBDIR='"$(SLURM_LIBDIR)"'
SLEDGER_LIBS = libsledger.la libreplay.la libadvice.la libsnapshot.la src/core/libcore.la \
	libstore.la libhealth.la libconfig.la $(HWLOC_LIBS)

bin_PROGRAMS += sledger
sledger_SOURCES = src/sledger/main.cpp
sledger_LDADD = $(SLEDGER_LIBS)
dist_man_MANS += src/sledger/sledger.1
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = src/sledger/completion/sledger

if HAVE_TEST_LIBRARIES
check_PROGRAMS += sledger_test
TESTS += sledger_test
sledger_test_SOURCES = testsuite/unit/sledger/sledger_test.cpp
sledger_test_CPPFLAGS = $(UNIT_CPPFLAGS) -DLEDGER_SLURM_LIBDIR='"$(SLURM_LIBDIR)"' \
	-DSLURM_VERSION_TEXT='"$(SLURM_VERSION)"'
sledger_test_LDADD = $(SLEDGER_LIBS) $(GTEST_LIBS)
endif
