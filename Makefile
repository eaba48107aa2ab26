# Each target does its own set-up. All that they need first is rustup.

# Where Cargo builds, whether that is ./target or a folder that CARGO_TARGET_DIR or its config names.
TARGET := $(shell cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')
# The SDK and the plugins are workspaces of their own. They share the build script's folder.
GUEST := --locked --workspace --target-dir "$(TARGET)/guest"
PEERS := $(TARGET)/peers
# Recordings of four people, which docs/internals/performance.md describes. They are not in the repository.
SPEAKERS ?= $(wildcard ../shared/speakers)
PREFIX ?= $(or $(CARGO_INSTALL_ROOT),$(CARGO_HOME),$(HOME)/.cargo)
NOT_ROOT := $(filter-out 0,$(shell id -u))
# Without user namespaces no command can be confined, and the tests of that are skipped.
SKIP_CONFINED := $(shell unshare -Urmpf --mount-proc true 2>/dev/null || echo --skip confined::)
LINTERS := "$(PEERS)/linters/bin"
deny = for manifest in Cargo.toml plugins/Cargo.toml; do \
	$(LINTERS)/cargo-deny --locked --all-features --manifest-path $$manifest check --config deny.toml $(1) || exit 1; done
need-target = test -d "$$(rustc --print target-libdir --target $(1))" || rustup target add $(1)

.PHONY: run test test-full lint bench eval fuzz soak coverage platforms advisories install dist hooks linters wasm-target

# ARGS takes the place of `chat`: make run ARGS='call files_list path=.'
run: wasm-target
	cargo run --locked --bin agentos -- $(or $(ARGS),chat)

install: wasm-target
	cargo install --locked --force --path host/cli --target-dir "$(TARGET)" --root "$(PREFIX)"
	"$(PREFIX)/bin/agentos" pack "$(PREFIX)/bin/agentos"

dist: wasm-target
	cargo build --locked --release --workspace --bin agentos
	scripts/dist "$(TARGET)/release/agentos" "$(TARGET)/dist"

hooks:
	git config core.hooksPath .githooks

test: wasm-target
	@$(call need-target,wasm32-wasip1)
	@test -z "$(SKIP_CONFINED)" || echo "SKIPPED: the tests of confined commands, since this system refuses user namespaces"
	cargo test --locked --workspace -- $(SKIP_CONFINED)
	cd sdk/rust && cargo test $(GUEST)
	cd plugins && cargo test $(GUEST)

# The tests that need real peers, which `make test` reports as ignored. They need Linux,
# micromamba, Python and Node.js. Missing Debian packages are installed if this runs as root.
test-full: export AGENTOS_BINARY = $(TARGET)/debug/agentos
test-full: wasm-target
	tests/peers/install.sh "$(PEERS)/tools" go-nocgo strace
	tests/peers/install.sh "$(PEERS)/llama" 'llama.cpp=*=cpu*'
	tests/peers/install.sh "$(PEERS)/shells" tmux zsh fish
	tests/peers/install.sh "$(PEERS)/oci" oras cosign
	tests/peers/install.sh "$(PEERS)/jaeger" jaeger-all-in-one
	tests/peers/venv.sh "$(PEERS)/otlp" grpcio==1.86.1 opentelemetry-proto==1.46.2
	tests/peers/debian.sh docker-registry
	tests/peers/documents.sh "$(PEERS)/documents"
	tests/peers/ollama.sh "$(PEERS)"
	tests/peers/provider-sdks.sh "$(PEERS)/provider-sdks"
	tests/peers/voice.sh "$(PEERS)"
	tests/clients/check install "$(PEERS)/clients"
	@test -n "$(SPEAKERS)" || echo "SKIPPED: the four speakers' test, since SPEAKERS names no folder"
	@test -z "$(NOT_ROOT)" || echo "SKIPPED: the tests that act as a second user, since they need root"
	AGENTOS_TEST_PEERS="$(PEERS)" SPEAKERS="$(abspath $(SPEAKERS))" cargo test --locked --workspace -- \
		--ignored --test-threads 1 --skip soak:: --skip eval:: $(if $(SPEAKERS),,--skip four_speakers) \
		$(if $(NOT_ROOT),--skip as_root) $(SKIP_CONFINED)
	$(if $(NOT_ROOT)$(SKIP_CONFINED),,tests/unprivileged "$(TARGET)")
	tests/peers/debian.sh libasound2-dev pkg-config
	cargo clippy --locked -p agentos-voice -p agentos-audio --features agentos-voice/cpal --all-targets -- -D warnings
	cargo test --locked -p agentos-audio --features cpal microphone
	sdk/python/check test "$(PEERS)/python-check"
	sdk/js/check test "$(PEERS)/js-check"
	tests/clients/check test "$(PEERS)/clients"

lint: wasm-target linters
	for workspace in . sdk/rust plugins; do (cd $$workspace && cargo fmt --all --check) || exit 1; done
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cd sdk/rust && cargo clippy $(GUEST) --all-targets -- -D warnings
	cd sdk/rust && cargo clippy --locked --target-dir "$(TARGET)/guest" --target wasm32-wasip2 -- -D warnings
	cd plugins && cargo clippy $(GUEST) --all-targets -- -D warnings
	cd plugins && cargo clippy $(GUEST) --target wasm32-wasip2 -- -D warnings
	tests/conformance/lint-rust "$(TARGET)"
	sdk/python/check lint "$(PEERS)/python-check"
	sdk/js/check lint "$(PEERS)/js-check"
	tests/platforms/macos
	$(LINTERS)/actionlint -shellcheck $(LINTERS)/shellcheck
	$(call deny,licenses sources)

# It fetches RustSec's database from GitHub.
advisories: linters
	$(call deny,advisories)

# ARGS picks some of them.
platforms: wasm-target
	for check in $(or $(ARGS),arm cuda cargo-install); do tests/platforms/$$check "$(TARGET)" || exit 1; done

# It needs micromamba, Python and Node.js. ARGS names parts, which
# docs/internals/performance.md describes.
bench: wasm-target
	tests/peers/install.sh "$(PEERS)/ripgrep" ripgrep=15.2
	tests/peers/install.sh "$(PEERS)/bubblewrap" bubblewrap
	tests/peers/documents.sh "$(PEERS)/documents"
	tests/peers/voice.sh "$(PEERS)"
	tests/peers/laptop-model.sh "$(PEERS)"
	tests/peers/llama-native.sh "$(PEERS)/llama-native"
	tests/clients/check install "$(PEERS)/clients"
	AGENTOS_PLAIN_LINK=1 cargo bench --locked --workspace --bench ratios --no-run --no-default-features
	cp "$(TARGET)/release/agentos" "$(PEERS)/agentos-without-engine"
	AGENTOS_TEST_PEERS="$(PEERS)" cargo bench --locked --workspace --bench ratios -- $(ARGS)

# MODEL is any model that your own `agentos` can use. CHORES is `tuning`, `held-out`, or words of a chore.
eval: wasm-target
	MODEL="$(or $(MODEL),local/smollm2-1.7b)" CHORES="$(CHORES)" \
		cargo test --locked --workspace --test e2e -- --ignored --nocapture eval::chores

# SECONDS is for each parser, and ARGS picks some by name.
fuzz: wasm-target
	tests/fuzz/run "$(TARGET)" $(or $(SECONDS),60) $(ARGS)

soak: wasm-target
	SOAK_SECONDS=$(or $(SECONDS),300) cargo test --locked --workspace --test e2e -- --ignored --nocapture soak::

coverage: wasm-target
	@$(call need-target,wasm32-wasip1)
	tests/coverage/run "$(TARGET)"

linters:
	tests/peers/install.sh "$(PEERS)/linters" actionlint cargo-deny shellcheck

wasm-target:
	@$(call need-target,wasm32-wasip2)
