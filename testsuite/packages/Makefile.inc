# Installing, upgrading and removing in clean chroots. This needs root, Debian and a git checkout.
EXTRA_DIST += $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/testsuite/packages/*.py)) \
	testsuite/packages/make-root testsuite/packages/pytest.ini

check-packages:
	bash -ec '. "$$0"; install_lists cluster deb rpm package-tests' $(srcdir)/contrib/lib/releases.sh
	$(MAKE) -j1 deb rpm
	$(CLUSTER_PY) -B -m pytest $(srcdir)/testsuite/packages -v --packages=packages $(PYTEST_FLAGS)

.PHONY: check-packages
