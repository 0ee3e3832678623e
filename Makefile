# `make help` lists the targets.
.DEFAULT_GOAL := help
CLUSTER ?= auto
TARGET ?=
SCENARIO ?=
ARGS ?=
GINKGO ?=

VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -s -w -X github.com/rollcall/rollcall/internal/host/version.stamped=$(VERSION)
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.0)
ACTIONLINT ?= $(or $(shell command -v actionlint),go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12)
ENFORCER_IMAGE ?= localhost/rollcall/enforcer:dev
ENFORCER_ARCH ?= $(shell go env GOARCH)
JOB_IMAGE ?= localhost/rollcall/job:dev

# The scenarios of the short runs.
CORE := rolling-update,bad-image-rollback,unschedulable-resources,missing-secret,crashloop-rollback,crashloop-max-unavailable
ECOSYSTEM := lws prometheus-operator prometheus-operator-repair argo-rollouts kruise-cloneset kruise-daemonset
ECOSYSTEM_ON_KIND := cloudnative-pg

# These match the flags that Kubernetes is built with, so the two builds share compiled packages.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath -gcflags=all=-dwarf=false

quote = '$(subst ','\'',$(1))'
selection = $(foreach one,$(TARGET),--target $(call quote,$(one))) $(foreach one,$(SCENARIO),--scenario $(call quote,$(one)))
engine = $(if $(filter kind,$(CLUSTER)),scripts/with-engine.sh)
# Ginkgo runs its specs once, and edits no target, so these two flags go to the command line.
suite = $(if $(filter --warm --write-known-gaps%,$(ARGS)),bin/rollcall run,bin/suites.test -test.run '^TestRollcall$$' -rollcall.brief $(GINKGO) --)
# `make lint` runs vet, which takes minutes on a new machine. TestRollcall is `make e2e`.
GO_TEST := go test -vet off -skip '^TestRollcall$$'

# On kind the enforcer runs as a pod. On Linux, bin/rollcall is its own image.
ifneq ($(shell uname -s),Linux)
export ROLLCALL_ENFORCER := $(CURDIR)/bin/linux-$(ENFORCER_ARCH)/rollcall-enforcer
e2e parity: bin/linux-$(ENFORCER_ARCH)/rollcall-enforcer
endif

# No target is named for a file but those under bin/.
.PHONY: FORCE $(shell sed -n 's/^\([a-z0-9-]*\):.*\#\# .*/\1/p' Makefile)

##@ For users

help: ## List the targets
	@awk -F ':.*## ' '/^##@/ { printf "\n%s\n", substr($$0, 5) } /^[a-z0-9-]*:.*## / { printf "  %-17s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/rollcall
	GOGC=400 go build -ldflags '$(LDFLAGS)' -o bin/rollcall ./cmd/rollcall

e2e: build bin/suites.test ## Run the Ginkgo suites; takes CLUSTER=, TARGET=, SCENARIO=, a run's flags in ARGS=, and Ginkgo's in GINKGO=
	$(engine) $(suite) --cluster $(CLUSTER) $(selection) $(ARGS)

e2e-docker: engine = scripts/with-engine.sh --docker
e2e-docker: e2e ## The same on a Docker engine that it sets up (Debian, as root, with no registry)

ginkgo: ## Run the founding reproductions on statefulset under Ginkgo's own command; takes CLUSTER=, and its flags in ARGS=
	$(engine) go tool ginkgo --vet off --label-filter 'Founding && target: containsAny statefulset' $(ARGS) ./suites -- -rollcall.cluster=$(CLUSTER)

explore: TARGET := statefulset
explore: CLUSTER := local
explore: build ## Search one target for new bugs; takes TARGET=, CLUSTER= and ARGS=
	$(engine) bin/rollcall explore --cluster $(CLUSTER) --out _artifacts/explore $(selection) $(ARGS)

enforcer-image: bin/linux-$(ENFORCER_ARCH)/rollcall-enforcer ## Build the enforcer's image into dist/rollcall-enforcer.tar; takes ENFORCER_ARCH=
	mkdir -p dist
	go run ./scripts/enforcerimage $< $(ENFORCER_IMAGE) dist/rollcall-enforcer.tar

enforcer-push: bin/linux-amd64/rollcall-enforcer bin/linux-arm64/rollcall-enforcer ## Push the enforcer's image for amd64 and arm64 to ENFORCER_IMAGE=
	go run ./scripts/enforcerimage -push $(ENFORCER_IMAGE) $^

job-image: build ## Build the image of deploy/job.yaml into dist/rollcall-job.tar; takes TARGET= and ARGS=
	@test "$$(uname -s)" = Linux || { echo "job-image needs Linux, since it packs the programs that run on this machine"; exit 1; }
	mkdir -p dist
	ROLLCALL_CACHE=bin/job-programs bin/rollcall prepare --cluster local $(selection) $(ARGS)
	go build -ldflags '-s -w' -o bin/shard ./cmd/shard
	go run ./scripts/jobimage bin/rollcall bin/shard bin/job-programs $(JOB_IMAGE) dist/rollcall-job.tar

node-image: ## Build a kind node image without a registry (Debian, as root)
	scripts/with-engine.sh --image-only

bin/suites.test: FORCE
	GOGC=400 go test -c -vet off -ldflags '$(LDFLAGS)' -o $@ ./suites

bin/linux-%/rollcall-enforcer: FORCE
	GOOS=linux GOARCH=$* go build -ldflags '$(LDFLAGS)' -o $@ ./cmd/rollcall-enforcer

##@ For maintainers

quick: TESTFLAGS := -short
test: TESTFLAGS := -count 1 -timeout 60m
quick: ## Run the tests that need no cluster
test: ## Run those, and the tests against a real control plane
quick test:
	$(GO_TEST) $(TESTFLAGS) ./...
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || echo "SKIPPED: report.html was not tested, because Chromium is not installed"

# The run has cases with nodes and with a restart, so that each part of the driver is at work.
test-race: ## Run the race detector over the tests that need no cluster, and over one real run; needs a C compiler
	CGO_ENABLED=1 $(GO_TEST) -race -short ./...
	CGO_ENABLED=1 go build -race -ldflags '$(LDFLAGS)' -o bin/race/rollcall ./cmd/rollcall
	GORACE=halt_on_error=1 bin/race/rollcall run --cluster local --out _artifacts/race --target statefulset --target enforcer \
		--scenario '$(CORE),drain-during-rollout,*restart*'

# A shared cache would give golangci-lint the file names of another checkout, which may be gone.
lint: export GOLANGCI_LINT_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/golangci-lint/checkouts$(CURDIR)
lint: ## Check formatting, lint rules, the layers and the workflows
	@test -z "$$(gofmt -l .)" || { echo "Not formatted:"; gofmt -l .; exit 1; }
	go build ./...
	$(GOLANGCI_LINT) run ./...
	cd examples/suite && go build ./... && $(GOLANGCI_LINT) run ./...
	cd scripts/coredns && $(GOLANGCI_LINT) run ./...
	$(ACTIONLINT)

examples: build ## Run the example targets and the example module; takes SCENARIO=
	go build -o examples/operator/bin/operator ./examples/operator
	bin/rollcall run --cluster local --out _artifacts/examples --target examples/operator/target.yaml --target examples/cloneset.yaml $(selection)
	cd examples/suite && go test -vet off -count 1 ./...

generate: ## Rewrite the generated Go source, the schemas and the docs' list of scenarios
	go run ./scripts/generate -go
	go run ./scripts/generate

report: e2e ## Rewrite REPORT.md from a run of the default matrix; `make e2e-docker report` runs that on Docker
	cp _artifacts/report.md REPORT.md

ecosystem: TARGET = $(if $(engine),$(ECOSYSTEM_ON_KIND),$(ECOSYSTEM))
ecosystem: CLUSTER := local
ecosystem: build ## Run the third-party targets, and rewrite their results in docs/ecosystem.md; takes CLUSTER=kind, TARGET=, SCENARIO= and ARGS=
	rm -f _artifacts/ecosystem/report.json
	$(engine) bin/rollcall run --cluster $(CLUSTER) --out _artifacts/ecosystem $(selection) $(ARGS); code=$$?; \
	if test -f _artifacts/ecosystem/report.json; then go run ./scripts/ecosystem -targets '$(ECOSYSTEM_ON_KIND) $(ECOSYSTEM)' _artifacts/ecosystem || exit; fi; exit $$code

bench: build ## Measure the figures of docs/performance.md; ARGS= names some of them, and BASE= a commit to compare with
	BASE=$(call quote,$(BASE)) go run ./scripts/bench $(ARGS)

dist: ## Build archives for Linux and macOS, with checksums, into dist/
	scripts/dist.sh $(VERSION) '$(LDFLAGS)'

# The campaigns behind docs/evidence.md. Each takes from minutes to hours.
include test/campaigns.mk

##@ `make campaigns` lists the long runs behind docs/evidence.md.
