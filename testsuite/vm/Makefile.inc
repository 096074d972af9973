# Tests in a virtual machine. They need root and Debian, so `make check` leaves them out.
EXTRA_DIST += $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/testsuite/vm/*.py)) \
	testsuite/vm/agent testsuite/vm/init testsuite/vm/kernels.sh testsuite/vm/pytest.ini \
	testsuite/vm/run

EXTRA_PROGRAMS += guest_tool guest_adopt
guest_tool_SOURCES = testsuite/vm/guest_tool.c
guest_tool_CPPFLAGS = $(LIBBPF_CFLAGS)
guest_tool_LDADD = $(LIBBPF_LIBS)
guest_adopt_SOURCES = testsuite/vm/guest_adopt.c
guest_adopt_CPPFLAGS = $(SLURM_CPPFLAGS)
guest_adopt_LDADD = -L$(SLURM_LIBDIR) -lslurmfull
guest_adopt_LDFLAGS = -Wl,-rpath,$(SLURM_LIBDIR)

load_fault.so: testsuite/unit/devices/load_fault.c testsuite/unit/devices/load_fault.h
	$(AM_V_CCLD)$(CC) $(WARNING_FLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

CLEANFILES += guest_tool guest_adopt load_fault.so

vm-programs: guest_tool guest_adopt load_fault.so

# These test the trees that contrib/build makes, whichever tree they are called in.
check-vm:
	$(srcdir)/testsuite/vm/run $(PYTEST_FLAGS)

check-vm-kernels:
	$(srcdir)/testsuite/vm/run --kernel=5.10 --kernel=6.12 $(PYTEST_FLAGS)

.PHONY: vm-programs check-vm check-vm-kernels
