plugin_LTLIBRARIES += task_bpf_devices.la
task_bpf_devices_la_SOURCES = plugins/task/bpf_devices/task_bpf_devices.cpp
task_bpf_devices_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
task_bpf_devices_la_LDFLAGS = $(PLUGIN_LINK_FLAGS) -export-symbols-regex '^(init|fini|plugin_.*|task_p_.*)$$'
task_bpf_devices_la_LIBADD = libnode.la
