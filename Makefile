# Builds build/ringfeed. The other targets are listed in docs/contributing.md.
VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
# MYSQL_CLIENT=mysqlclient, or the path of its .pc file, builds on Oracle's library.
MYSQL_CLIENT ?= libmariadb

.DEFAULT_GOAL := all
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

PACKAGES := glib-2.0 libprotobuf-c $(MYSQL_CLIENT) libzstd zlib jansson libmicrohttpd yaml-0.1
# Asked at its first use and not before, since pkg-config may have to be installed first.
SYSTEM_HEADERS = $(eval SYSTEM_HEADERS := \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES) libdpdk-libs)))$(SYSTEM_HEADERS)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Werror
PROJECT_FLAGS = -std=gnu11 -D_GNU_SOURCE -DRINGFEED_VERSION='"$(VERSION)"' -I. -isystem $(BUILD)/generated \
	$(SYSTEM_HEADERS)
CXX_PROJECT_FLAGS = $(subst -std=gnu11,-std=gnu++17,$(PROJECT_FLAGS))
# Of all DPDK, only the ring.
LIBRARIES = -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lrte_ring -lhugetlbfs -lrocksdb -lstdc++ -lm

FOLDERS := proto shm store sinks appliance
SOURCES := $(filter-out appliance/main.c,$(shell find $(FOLDERS) -name '*.c' | sort))
CXX_SOURCES := $(shell find $(FOLDERS) -name '*.cpp')
PROTOS := $(shell find $(FOLDERS) -name '*.proto')
GENERATED := $(PROTOS:%.proto=$(BUILD)/generated/%.pb-c.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/objects/%.o) $(CXX_SOURCES:%.cpp=$(BUILD)/objects/%.o) $(GENERATED:.c=.o)
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard tests/unit/*.c))

.PHONY: all clean
all: $(BUILD)/ringfeed

$(BUILD)/ringfeed: $(BUILD)/objects/appliance/main.o $(BUILD)/libringfeed.a
	@echo "  LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/libringfeed.a
	@echo "  LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) $(shell pkg-config --libs check)

$(BUILD)/libringfeed.a: $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/objects/%.o: %.c $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/objects/%.o: %.cpp $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CXX $<"
	@$(CXX) $(CXX_PROJECT_FLAGS) $(filter-out %-prototypes,$(WARNINGS)) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c
	@$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(GENERATED) &: $(PROTOS) | packages-build
	@mkdir -p $(BUILD)/generated
	@echo "  PROTOC $(PROTOS)"
	@protoc-c --c_out=$(BUILD)/generated $(PROTOS)

# No such file is ever made, so this runs whenever it is needed.
packages-%:
	@.ci/install-packages $*

clean:
	rm -rf $(BUILD)

include tests/tests.mk tests/fuzz/fuzz.mk .ci/lint.mk

-include $(OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d) $(BUILD)/objects/appliance/main.d
