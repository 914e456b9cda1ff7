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

PACKAGES := glib-2.0 libprotobuf-c $(MYSQL_CLIENT) libzstd zlib jansson libmicrohttpd libcurl yaml-0.1 tomlplusplus gmp \
	libisal rdkafka liblz4 snappy libssl libcrypto
# Asked at its first use and not before, since pkg-config may have to be installed first.
SYSTEM_HEADERS = $(eval SYSTEM_HEADERS := \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES) libdpdk-libs)))$(SYSTEM_HEADERS)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Werror
PROJECT_FLAGS = -std=gnu11 -D_GNU_SOURCE -DRINGFEED_VERSION='"$(VERSION)"' -I. -isystem $(BUILD)/generated \
	$(SYSTEM_HEADERS)
CXX_PROJECT_FLAGS = $(subst -std=gnu11,-std=gnu++17,$(PROJECT_FLAGS)) $(shell pkg-config --cflags tomlplusplus)
# Of all DPDK, only the ring.
LIBRARIES = -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lrte_ring -lhugetlbfs -lrocksdb -lstdc++ -lm

FOLDERS := proto shm store sinks appliance
SOURCES := $(filter-out appliance/main.c,$(shell find $(FOLDERS) -name '*.c' | sort))
CXX_SOURCES := $(shell find $(FOLDERS) -name '*.cpp')
PROTOS := $(shell find $(FOLDERS) -name '*.proto')
GENERATED := $(PROTOS:%.proto=$(BUILD)/generated/%.pb-c.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/objects/%.o) $(CXX_SOURCES:%.cpp=$(BUILD)/objects/%.o) $(GENERATED:.c=.o)
MAIN_OBJECT := $(BUILD)/objects/appliance/main.o
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard tests/unit/*.c))

.PHONY: all generated clean
all: $(BUILD)/ringfeed

$(BUILD)/ringfeed: $(MAIN_OBJECT) $(BUILD)/libringfeed.a
	@echo "  LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/libringfeed.a
	@echo "  LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) $(shell pkg-config --libs check)

$(BUILD)/libringfeed.a: $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

# The generated headers count as system headers, which -MMD would leave out.
COMPILE_FLAGS = $(CPPFLAGS) $(CFLAGS) -MD -MP

$(BUILD)/objects/%.o: %.c Makefile | generated
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(COMPILE_FLAGS) -c -o $@ $<

# gRPC brings some fifty libraries, so it is not linked: a process loads it when it first needs a TiDB cluster.
GRPC_LIBRARY = $(shell objdump -p "$$(pkg-config --variable=libdir grpc)/libgrpc.so" "$$($(CC) -print-file-name=libgrpc.so)" \
	2>/dev/null | awk '$$1 == "SONAME" { print $$2; exit }')
$(BUILD)/objects/appliance/sources/tikv/rpc/library.o $(BUILD)/tidy/appliance/sources/tikv/rpc/library.ok: \
	private PROJECT_FLAGS += -DGRPC_LIBRARY='"$(GRPC_LIBRARY)"'

# The compiler does not list what .incbin takes in.
$(BUILD)/objects/appliance/coordinator/sight/page.o: $(wildcard appliance/coordinator/sight/page/*)

$(BUILD)/objects/%.o: %.cpp Makefile | generated
	@mkdir -p $(@D)
	@echo "  CXX $<"
	@$(CXX) $(CXX_PROJECT_FLAGS) $(filter-out %-prototypes,$(WARNINGS)) $(COMPILE_FLAGS) -c -o $@ $<

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c Makefile | generated
	@$(CC) $(PROJECT_FLAGS) $(COMPILE_FLAGS) -c -o $@ $<

generated: $(GENERATED)

# What is generated from a file depends on the files that it imports, too.
$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto | packages-build
	@mkdir -p $(BUILD)/generated/$(*D)
	@echo "  PROTOC $<"
	@protoc-c --c_out=$(BUILD)/generated --dependency_out=$(BUILD)/generated/$*.imports $<

# No such file is ever made, so this runs whenever it is needed.
packages-%:
	@.ci/install-packages $*

clean:
	rm -rf $(BUILD)

include tests/tests.mk tests/fuzz/fuzz.mk .ci/lint.mk packaging/packaging.mk

# A message file that is gone must not stop the build of those that imported it.
%.proto: ;
-include $(wildcard $(patsubst %.o,%.d,$(OBJECTS) $(MAIN_OBJECT) $(UNIT_OBJECTS)) $(GENERATED:.pb-c.c=.imports))
