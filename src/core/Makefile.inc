noinst_LTLIBRARIES += src/core/libcore.la
nodist_src_core_libcore_la_SOURCES = unity/core.cpp
EXTRA_src_core_libcore_la_SOURCES = $(UNITY_core)
UNITY_core = \
	src/core/explain/refusal.cpp \
	src/core/explain/refusal.h \
	src/core/ledger/audit.cpp \
	src/core/ledger/ledger.cpp \
	src/core/ledger/ledger.h \
	src/core/ledger/node_load.cpp \
	src/core/ledger/node_load.h \
	src/core/ledger/record.h \
	src/core/ledger/sieve.cpp \
	src/core/ledger/sieve.h \
	src/core/ledger/vacancy.cpp \
	src/core/ledger/vacancy.h \
	src/core/ledger/view.h \
	src/core/model/allocation.cpp \
	src/core/model/allocation.h \
	src/core/model/bits.h \
	src/core/model/cluster.cpp \
	src/core/model/cluster.h \
	src/core/model/request.h \
	src/core/model/shape.cpp \
	src/core/model/shape.h \
	src/core/model/topology.cpp \
	src/core/model/topology.h \
	src/core/model/units.h \
	src/core/place/assign.cpp \
	src/core/place/assign.h \
	src/core/place/demand.cpp \
	src/core/place/demand.h \
	src/core/place/gres_supply.cpp \
	src/core/place/gres_supply.h \
	src/core/place/node_fit.cpp \
	src/core/place/node_fit.h \
	src/core/place/node_fit_sockets.cpp \
	src/core/place/node_fit_zones.cpp \
	src/core/place/pick.cpp \
	src/core/place/pick.h \
	src/core/place/pick_flat.cpp \
	src/core/place/pick_topology.cpp \
	src/core/place/place.cpp \
	src/core/place/place.h \
	src/core/place/scope.h \
	src/core/place/score.cpp \
	src/core/place/score.h \
	src/core/place/search.cpp \
	src/core/place/split.cpp \
	src/core/place/split.h \
	src/core/place/survey.cpp \
	src/core/place/survey.h \
	src/core/plan/forecast.cpp \
	src/core/plan/forecast.h \
	src/core/plan/preempt.cpp \
	src/core/plan/preempt.h \
	src/core/plan/reserve.cpp \
	src/core/plan/reserve.h
