# Whether the tests can fail, and how much they reach.
EXTRA_DIST += testsuite/mutation/bugs.py testsuite/mutation/plant.py

check-mutants: core_test
	@$(CLUSTER_PY) -B $(srcdir)/testsuite/mutation/plant.py $(MUTANT_FLAGS) \
		'$(CXX) $(AM_CPPFLAGS) $(AM_CXXFLAGS) $(CXXFLAGS) -O1 -g0' \
		'unity/core.cpp $(core_test_OBJECTS) $(UNIT_LIBS)'

# It needs the build of `contrib/build RELEASE coverage`.
check-coverage: check
	for part in core devices; do \
		gcovr --root=$(abs_srcdir) --filter=$(abs_srcdir)/src/$$part/ --fail-under-line=95 \
			--exclude-throw-branches -j 2 . || exit; \
	done

.PHONY: check-mutants check-coverage
