# `make install`, `make uninstall` and `make deb`.
PREFIX ?= /usr/local
UNIT_DIR ?= $(PREFIX)/lib/systemd/system
DEB_DIR ?= $(BUILD)

INSTALLED_PROGRAM = $(DESTDIR)$(PREFIX)/bin/ringfeed
INSTALLED_UNIT = $(DESTDIR)$(UNIT_DIR)/ringfeed.service
INSTALLED_USER = $(DESTDIR)$(PREFIX)/lib/sysusers.d/ringfeed.conf
INSTALLED_MANUAL = $(DESTDIR)$(PREFIX)/share/man/man1/ringfeed.1
INSTALLED_BASH = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/ringfeed
ZSH_DIR ?= $(PREFIX)/share/zsh/site-functions
INSTALLED_ZSH = $(DESTDIR)$(ZSH_DIR)/_ringfeed
# These two folders are ringfeed's alone.
INSTALLED_SHARE = $(DESTDIR)$(PREFIX)/share/ringfeed
INSTALLED_DOCS = $(DESTDIR)$(PREFIX)/share/doc/ringfeed

TUNING_SCRIPTS := $(filter-out tuning/common.sh,$(wildcard tuning/*.sh))
TUNING_DATA := $(filter-out $(TUNING_SCRIPTS) tuning/ringfeed.service,$(shell find tuning -type f))
DOCS := README.md $(shell find docs -type f)

.PHONY: install uninstall deb

install: $(BUILD)/ringfeed
	@echo "  INSTALL $(DESTDIR)$(PREFIX)"
	@install -D -m 755 $< "$(INSTALLED_PROGRAM)"
	@for file in $(TUNING_SCRIPTS); do install -D -m 755 $$file "$(INSTALLED_SHARE)/$$file" || exit; done
	@for file in $(TUNING_DATA); do install -D -m 644 $$file "$(INSTALLED_SHARE)/$$file" || exit; done
	@for file in $(DOCS); do install -D -m 644 $$file "$(INSTALLED_DOCS)/$$file" || exit; done
	@install -D -m 644 packaging/ringfeed.env "$(INSTALLED_SHARE)/ringfeed.env"
	@install -D -m 644 packaging/sysusers.conf "$(INSTALLED_USER)"
	@install -D -m 644 packaging/completion.bash "$(INSTALLED_BASH)"
	@install -D -m 644 packaging/completion.zsh "$(INSTALLED_ZSH)"
	@install -D -m 644 tuning/ringfeed.service "$(INSTALLED_UNIT)"
	@sed -i 's|^ExecStart=/usr/bin/ringfeed|ExecStart="$(PREFIX)/bin/ringfeed"|' "$(INSTALLED_UNIT)"
	@install -D -m 644 /dev/null "$(INSTALLED_MANUAL)"
	@packaging/manual.sh $< "$(PREFIX)" >"$(INSTALLED_MANUAL)"

uninstall:
	@echo "  UNINSTALL $(DESTDIR)$(PREFIX)"
	@rm -f "$(INSTALLED_PROGRAM)" "$(INSTALLED_UNIT)" "$(INSTALLED_USER)" "$(INSTALLED_MANUAL)" \
		"$(INSTALLED_BASH)" "$(INSTALLED_ZSH)"
	@rm -rf "$(INSTALLED_SHARE)" "$(INSTALLED_DOCS)"

deb: $(BUILD)/ringfeed | packages-deb
	@stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && \
		$(MAKE) --old-file=$< install DESTDIR="$$stage/debian/ringfeed" PREFIX=/usr UNIT_DIR=/lib/systemd/system \
			ZSH_DIR=/usr/share/zsh/vendor-completions >/dev/null && \
		packaging/deb.sh "$$stage" $(VERSION) "$(DEB_DIR)"
