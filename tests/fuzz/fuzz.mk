# `make fuzz` runs each tests/fuzz/fuzz_NAME.c for FUZZ_SECONDS; FUZZ=NAME picks one.
# The corpus and any finding stay in $(BUILD)/fuzz.
FUZZ_SECONDS ?= 600
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_NAMES := $(FUZZ:fuzz_%=%)
FUZZERS := $(FUZZ_NAMES:%=$(BUILD)/fuzz_%)
FUZZ_RUNS := $(FUZZ_NAMES:%=run-fuzzer-%)

.PHONY: fuzz $(FUZZ_RUNS)

# clang takes a lock's guard, which only its cleanup uses, for an unused variable.
fuzz: | packages-fuzz
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CXX=clang++ \
		CFLAGS='$(SANITIZED_CFLAGS) -fsanitize=fuzzer-no-link -Wno-unused-variable' $(FUZZ_RUNS)

# libFuzzer's entry points have no C header.
$(BUILD)/objects/tests/fuzz/%.o: WARNINGS += -Wno-missing-prototypes

$(FUZZERS): $(BUILD)/fuzz_%: $(BUILD)/objects/tests/fuzz/fuzz_%.o $(BUILD)/libringfeed.a
	@echo "  LD $@"
	@$(CXX) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(FUZZ_RUNS): run-fuzzer-%: $(BUILD)/fuzz_%
	@mkdir -p $(BUILD)/corpus/$*
	@echo "  FUZZ $* for $(FUZZ_SECONDS) s; its log is $<.log"
	@G_SLICE=always-malloc $< -max_total_time=$(FUZZ_SECONDS) -timeout=25 -artifact_prefix=$<- \
		$(BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*/) >$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
	@echo "  FUZZ $*: no finding. $$(tail -n 1 $<.log)"

-include $(FUZZ_NAMES:%=$(BUILD)/objects/tests/fuzz/fuzz_%.d)
