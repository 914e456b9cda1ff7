# The targets that run the product: tests, the demo, the soak and the benchmark. ARGS goes to each one's program.
PYTHON ?= /usr/bin/python3
MYSQL_PREFIX ?= $(HOME)/.cache/ringfeed/mysql
MINIO_PREFIX ?= $(HOME)/.cache/ringfeed/minio
TOOLS ?= $(HOME)/.cache/ringfeed/bin
# The ringfeed under test; it may be an installed one.
PROGRAM ?= $(BUILD)/ringfeed
SANITIZED_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
WITH_HARNESS = RINGFEED=$(abspath $(PROGRAM)) MYSQL_PREFIX=$(MYSQL_PREFIX) MINIO_PREFIX=$(MINIO_PREFIX) \
	PATH="$$PATH:$(TOOLS)" PYTHONPATH=tests/system $(PYTHON)

.PHONY: test unit sanitize system demo soak bench shapes mysql s3 monitoring-tools etcd-for-test etcd-for-bench

$(UNIT_OBJECTS): | packages-unit

test: $(PROGRAM) $(BUILD)/unit-tests | etcd-for-test
	@$(WITH_HARNESS) tests/run_all.py $(BUILD)/unit-tests $(ARGS)

unit: $(BUILD)/unit-tests
	@$<

# GLib's own allocator would hide its blocks from ASan.
sanitize:
	@G_SLICE=always-malloc $(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZED_CFLAGS)' unit

system: $(PROGRAM) | etcd-for-test
	@$(WITH_HARNESS) -m pytest $(ARGS)

demo: $(PROGRAM) | packages-servers
	@$(WITH_HARNESS) tests/system/demo.py $(ARGS)

soak: $(PROGRAM) | packages-servers
	@$(WITH_HARNESS) tests/system/soak.py $(ARGS)

SPEED_PROGRAMS := $(BUILD)/link-speed $(BUILD)/tidb-speed $(BUILD)/scheduler-speed

$(SPEED_PROGRAMS): $(BUILD)/%-speed: $(BUILD)/objects/tests/bench/%_speed.o $(BUILD)/libringfeed.a
	@echo "  LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

bench: $(PROGRAM) $(SPEED_PROGRAMS) | etcd-for-bench
	@LINK_SPEED=$(abspath $(BUILD)/link-speed) TIDB_SPEED=$(abspath $(BUILD)/tidb-speed) \
		SCHEDULER_SPEED=$(abspath $(BUILD)/scheduler-speed) $(WITH_HARNESS) tests/bench/bench.py $(ARGS)

shapes: | packages-build packages-servers
	@$(WITH_HARNESS) tests/bench/shapes.py $(ARGS)

-include $(wildcard $(BUILD)/objects/tests/bench/*.d)

# After the packages, since their installation fetches apt's lists.
etcd-for-test etcd-for-bench: etcd-for-%: | packages-%
	@.ci/install-etcd $(TOOLS)

mysql:
	@.ci/install-mysql $(MYSQL_PREFIX)

s3:
	@.ci/install-s3 $(MINIO_PREFIX)

# Chromium and promtool, for the tests of the page and of the alert rules.
monitoring-tools: | packages-test packages-browser
	@.ci/install-promtool $(TOOLS)
