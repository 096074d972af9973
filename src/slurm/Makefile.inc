noinst_LTLIBRARIES += libversion.la
libversion_la_SOURCES = src/slurm/version.cpp src/slurm/version.h

noinst_LTLIBRARIES += libselect.la
nodist_libselect_la_SOURCES = unity/select.cpp
EXTRA_libselect_la_SOURCES = $(UNITY_select)
UNITY_select = \
	src/slurm/auditor.cpp \
	src/slurm/auditor.h \
	src/slurm/backfill_watch.cpp \
	src/slurm/backfill_watch.h \
	src/slurm/books.cpp \
	src/slurm/books.h \
	src/slurm/books_link.h \
	src/slurm/compat.cpp \
	src/slurm/compat.h \
	src/slurm/compat_prelude.h \
	src/slurm/compat_callbacks.cpp \
	src/slurm/compat_gres.cpp \
	src/slurm/compat_licenses.cpp \
	src/slurm/compat_network.cpp \
	src/slurm/compat_node_info.cpp \
	src/slurm/control.cpp \
	src/slurm/control.h \
	src/slurm/controller.cpp \
	src/slurm/controller.h \
	src/slurm/decide.cpp \
	src/slurm/decide.h \
	src/slurm/exports.h \
	src/slurm/gres_accounts.cpp \
	src/slurm/gres_accounts.h \
	src/slurm/gres_counts.cpp \
	src/slurm/gres_counts.h \
	src/slurm/gres_shortfall.cpp \
	src/slurm/gres_shortfall.h \
	src/slurm/guard.cpp \
	src/slurm/guard.h \
	src/slurm/handles.h \
	src/slurm/health_watch.cpp \
	src/slurm/health_watch.h \
	src/slurm/journal.cpp \
	src/slurm/journal.h \
	src/slurm/networks.cpp \
	src/slurm/networks.h \
	src/slurm/node_info.cpp \
	src/slurm/node_info.h \
	src/slurm/plugin_id.h \
	src/slurm/publisher.cpp \
	src/slurm/publisher.h \
	src/slurm/read_cluster.cpp \
	src/slurm/read_cluster.h \
	src/slurm/read_record.cpp \
	src/slurm/read_record.h \
	src/slurm/read_request.cpp \
	src/slurm/read_request.h \
	src/slurm/read_snapshot.cpp \
	src/slurm/read_snapshot.h \
	src/slurm/reserve.cpp \
	src/slurm/reserve.h \
	src/slurm/resize.cpp \
	src/slurm/resize.h \
	src/slurm/settings.cpp \
	src/slurm/settings.h \
	src/slurm/site.cpp \
	src/slurm/site.h \
	src/slurm/victims.cpp \
	src/slurm/victims.h \
	src/slurm/write_resources.cpp \
	src/slurm/write_resources.h
libselect_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
libselect_la_LIBADD = libsnapshot.la src/core/libcore.la libstore.la libhealth.la libconfig.la libversion.la
