# `make lint`. clang-tidy runs again only on files that changed, or whose headers did.
C_FILES := $(shell find $(FOLDERS) tests -name '*.[ch]' | sort)
SHELL_SCRIPTS := .ci/run $(wildcard .ci/install-* tuning/*.sh)
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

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

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(GENERATED) | packages-lint packages-unit
	@mkdir -p $(@D)
	@echo "  TIDY $<"
	@$(CC) $(PROJECT_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(PROJECT_FLAGS) -fno-caret-diagnostics
	@touch $@

format: | packages-lint
	@clang-format -i $(C_FILES)

-include $(TIDY_STAMPS:.ok=.d)
