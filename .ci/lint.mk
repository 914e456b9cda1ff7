# `make lint`. clang-tidy runs again only on files that changed, or whose headers did.
C_FILES := $(shell find $(FOLDERS) tests -name '*.[ch]' | sort) $(CXX_SOURCES)
SHELL_SCRIPTS := .ci/run $(wildcard .ci/install-* tuning/*.sh packaging/*.sh packaging/*.bash packaging/deb/p*)
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(basename $(filter-out %.h,$(C_FILES))))
# How many states of one function the analyzer explores. This is its own default.
ANALYZER_NODES ?= 225000

.PHONY: lint lint-format lint-shell lint-python lint-tidy format
lint: lint-format lint-shell lint-python lint-tidy
lint-tidy: $(TIDY_STAMPS)

lint-format: | packages-lint
	@echo "  clang-format"
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell: | packages-lint
	@echo "  shellcheck"
	@shellcheck $(SHELL_SCRIPTS)

lint-python: | packages-lint
	@echo "  flake8"
	@$(PYTHON) -m flake8 tests

# The analyzer runs a tenth faster on transparent hugepages.
define tidy
@mkdir -p $(@D)
@echo "  TIDY $<"
@$(1) $(2) -M -MP -MT $@ -MF $(@:.ok=.d) $<
@GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864 \
	clang-tidy --quiet $< -- $(2) -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
@touch $@
endef

$(BUILD)/tidy/%.ok: %.c .clang-tidy | generated packages-lint packages-unit
	$(call tidy,$(CC),$(PROJECT_FLAGS))

$(BUILD)/tidy/%.ok: %.cpp .clang-tidy | generated packages-lint
	$(call tidy,$(CXX),$(CXX_PROJECT_FLAGS))

format: | packages-lint
	@clang-format -i $(C_FILES)

-include $(wildcard $(TIDY_STAMPS:.ok=.d))
