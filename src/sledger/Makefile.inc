# All but main(), so that tests can link it.
noinst_LTLIBRARIES += libsledger.la
libsledger_la_SOURCES = \
	src/sledger/command.h \
	src/sledger/health.cpp \
	src/sledger/json.cpp src/sledger/json.h \
	src/sledger/lost.cpp \
	src/sledger/output.cpp src/sledger/output.h \
	src/sledger/power.cpp \
	src/sledger/rescue.cpp \
	src/sledger/rescue_plan.cpp src/sledger/rescue_plan.h \
	src/sledger/rescue_view.cpp src/sledger/rescue_view.h \
	src/sledger/setup.cpp src/sledger/setup.h \
	src/sledger/slurm_commands.cpp src/sledger/slurm_commands.h
SLEDGER_LIBS = libsledger.la libstore.la libhealth.la libconfig.la $(HWLOC_LIBS)

bin_PROGRAMS += sledger
sledger_SOURCES = src/sledger/main.cpp
sledger_LDADD = $(SLEDGER_LIBS)
