# Each target makes the environment that it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
# The version that the tests of device="cuda" run on, on its CPU device.
TORCH := torch==2.13.0
PARALLEL := --numprocesses auto --maxprocesses 4
# Where test-newest, test-windows and test-arm keep their environments.
ENVS ?= build
DATA_PACKAGES := dataset-fashion-mnist dict-gcide r-cran-mlbench r-cran-modeldata r-cran-cardata \
	r-cran-ggplot2

.PHONY: demo test test-cpus test-sklearn test-oldest test-newest test-windows test-arm lint docs \
	bench bench-data clean

demo: .venv/with-core
	$(BIN)/python examples/first_steps.py
	mkdir -p build
	$(BIN)/nearkin fit src/nearkin/data/iris.csv --target species \
		--out build/iris.nearkin --report build/iris.html

test: .venv/with-test
	$(BIN)/pytest $(PARALLEL) --dist loadfile $(PYTEST_FLAGS)

# The kernels with bounds checks, at narrower widths, and for CPUs that are not at hand.
test-cpus: .venv/with-test
	$(BIN)/pytest $(PARALLEL) -m recompiling tests/core

# scikit-learn's own tests of its neighbours module, with our classes in place of its own.
test-sklearn: .venv/with-test
	$(BIN)/pip install --quiet 'scikit-learn==1.9.*'
	$(BIN)/python -m pytest -p tests.dropin.sklearn_suite -q

# The tests again, on the lowest versions that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv build/oldest
	build/oldest/bin/pip install --quiet --requirement .ci/oldest-requirements.txt '.[test]'
	build/oldest/bin/pytest $(PARALLEL) --dist loadfile --disable-warnings

# What builds on scikit-learn, with its newest release. That needs a recent Python, and
# imbalanced-learn would hold it back.
test-newest: $(ENVS)/newest
	$</bin/pip install --quiet --editable '.[test]'
	$</bin/pip uninstall --quiet --yes imbalanced-learn sklearn-compat
	$</bin/pip install --quiet --upgrade scikit-learn
	$</bin/pytest $(PARALLEL) --dist loadfile tests/dropin tests/estimators tests/tuning \
		$(PYTEST_FLAGS)

$(ENVS)/newest:
	micromamba create --quiet --yes --prefix $@ --channel conda-forge python=3.14 pip

test-windows:
	.ci/windows $(ENVS)/windows -m pytest $(PYTEST_FLAGS)

# Emulated BLAS is slow, so one test of a search by principal axes stands for the others.
test-arm:
	.ci/arm $(ENVS)/arm -m pytest $(patsubst %,tests/core/test_%.py,cpu bounds codes exactness) \
		-k 'not TestBytes or they_alone or None-euclidean' $(PYTEST_FLAGS)

lint: .venv/with-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/with-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/docs

bench: .venv/with-bench bench-data
	$(BIN)/python -m benchmarks

# Needs Debian's or Ubuntu's apt, but installs nothing.
bench-data: build/data/unpacked

build/data/unpacked: Makefile
	mkdir -p $(@D)
	cd $(@D) && apt-get download $(DATA_PACKAGES)
	cd $(@D) && for package in *.deb; do dpkg -x $$package . && rm $$package; done
	touch $@

.venv/with-core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/with-test: .venv/with-core
	$(BIN)/pip install --quiet --editable '.[test,dask]'
	touch $@

.venv/with-torch: .venv/with-core
	$(BIN)/pip install --quiet $(TORCH)
	touch $@

.venv/with-lint .venv/with-docs .venv/with-bench: .venv/with-%: .venv/with-core
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

clean:
	rm -rf .venv build dist
