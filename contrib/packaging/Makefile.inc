# Packages for the Slurm that this build was configured for. They go to packages/deb and packages/rpm.
EXTRA_DIST += debian slurm-ledger.spec

PACKAGING_ENVIRONMENT = SLURM_PREFIX='$(SLURM_PREFIX)' SLURM_VERSION='$(SLURM_VERSION)' \
	SLURM_SOURCE='$(SLURM_SOURCE)' SLURM_BUILD='$(SLURM_BUILD)'

deb rpm: dist
	$(PACKAGING_ENVIRONMENT) $(srcdir)/contrib/packaging/make-$@ $(distdir).tar.gz packages/$@

clean-packages:
	rm -rf packages/deb packages/rpm
clean-local: clean-packages

.PHONY: deb rpm clean-packages
