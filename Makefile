export CGO_ENABLED := 0

LAB := $(CURDIR)/internal/test/e2e/lab/lab
LINT_VERSION := 2.12.2
LINT_DIR := $(HOME)/.cache/seatrial-tools/golangci-lint-$(LINT_VERSION)
LINT := $(LINT_DIR)/bin/golangci-lint
HELM_DIR := $(HOME)/.cache/seatrial-tools/helm
WITH_HELM := PATH="$(HELM_DIR)/bin:$$PATH"
HELM := $(if $(shell command -v helm),,$(HELM_DIR)/bin/helm)
JUDGES := $(HOME)/.cache/seatrial-tools/judges
# make test-burn TORCH_DIR=/usr/local uses a PyTorch that is installed already.
TORCH_BUILD = $(if $(shell nvidia-smi -L 2>/dev/null | grep ^GPU),gpu,cpu)
TORCH_DIR ?= $(HOME)/.cache/seatrial-tools/pytorch-$(TORCH_BUILD)

# make image IMAGE=registry.example.com/seatrial-runner:1 PUSH=true
IMAGE ?=
PUSH ?= false
PLATFORMS ?= linux/amd64,linux/arm64
# The authorities that the image trusts. The second path is that of macOS.
CA ?= $(firstword $(wildcard /etc/ssl/certs/ca-certificates.crt /etc/ssl/cert.pem))
CA_FLAG = $(if $(CA),-ca-certificates '$(CA)')
# make e2e RUN=TestRetry
RUN ?= .
# Scenarios that need the cluster to themselves run only by name, or under e2e-all.
SHORT ?= $(if $(filter .,$(value RUN)),-short)
PARALLEL ?= 5
TAGS ?= e2e
ROUNDS ?= 3
# make bench-fleet TRAYS=36 RUN=green
TRAYS ?= 144,1152
CONCURRENT = ./internal/agent ./internal/runner/lease ./internal/runner/workload ./internal/results/logs
IN_FRESH_LAB = trap '$(LAB) down' EXIT; trap 'exit 130' INT TERM; $(LAB) up && $(MAKE)

.PHONY: build test test-race test-race-all test-install test-perftest test-burn test-fio docs lint vet image dist bench bench-generate bench-status bench-cluster bench-fleet bench-fleet-run e2e e2e-rack e2e-all e2e-argo3.6 e2e-argo4 e2e-clusters e2e-kueue e2e-up e2e-load e2e-run e2e-down

build:
	go build -o bin/ ./cmd/seatrial

test:
	go test ./...

# The race detector needs a C compiler. .ci/run leaves out the runner's whole recipes, which take minutes under it.
test-race:
	CGO_ENABLED=1 go test -race -skip 'Random|On1152Trays|PackedLogs' $(CONCURRENT)

test-race-all:
	$(MAKE) test-race CONCURRENT='$(CONCURRENT) ./internal/runner ./internal/results/store'

test-install: $(HELM) test-alerts test-schemas test-pages
	$(WITH_HELM) go test -tags install -count 1 -timeout 30m -skip MakeTest ./internal/test/install

.PHONY: test-alerts test-schemas test-pages test-fresh
test-fresh: $(HELM)
	$(WITH_HELM) go test -tags install -count 1 -timeout 60m -run MakeTest ./internal/test/install

test-pages:
	command -v chromium || { apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core; }
	go test -tags install -count 1 -run InABrowser ./internal/report/export

test-alerts: $(HELM) $(JUDGES)/promtool
	PATH="$(JUDGES):$(HELM_DIR)/bin:$$PATH" go test -tags install -count 1 ./internal/test/alerts

test-schemas: $(JUDGES)/xmllint
	PATH="$(JUDGES):$$PATH" SCHEMA_DIR=$(JUDGES) go test -tags install -count 1 -run PublicSchema ./internal/report/export

$(JUDGES)/promtool:
	internal/tools/fetch-judges promtool $(JUDGES)

$(JUDGES)/xmllint:
	internal/tools/fetch-judges schemas $(JUDGES)

test-burn:
	test -x $(TORCH_DIR)/bin/torchrun || micromamba create -y -q -p $(TORCH_DIR) -c conda-forge pytorch-$(TORCH_BUILD) numpy
	PATH="$(TORCH_DIR)/bin:$$PATH" go test -tags install -count 1 -v -timeout 30m ./internal/test/burn

# Debian's perftest is the judge of the flags that rdma-bandwidth passes. It needs root to install.
test-perftest:
	command -v ib_write_bw || apt-get install -y --no-install-recommends perftest
	REAL_PERFTEST=1 go test -count 1 -run TheRealProgram ./internal/agent/rdmabw

test-fio:
	command -v fio || apt-get install -y -qq --no-install-recommends fio
	go test -tags install -count 1 -v -run RealFio ./internal/agent/host

docs:
	go test ./internal/test/docs -update

vet:
	go vet -tags e2e,install,scale,rack,soak ./...

lint: vet $(LINT)
	$(LINT) run ./...

# conda-forge's build takes seconds to install; compiling it takes minutes.
$(LINT):
	micromamba create -y -q -p $(LINT_DIR) -c conda-forge golangci-lint=$(LINT_VERSION) || \
		GOBIN=$(LINT_DIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)

$(HELM_DIR)/bin/helm:
	micromamba create -y -q -p $(HELM_DIR) -c conda-forge kubernetes-helm

image:
	go run ./internal/tools/dist -image seatrial-runner.tar $(CA_FLAG) -platforms $(PLATFORMS) -push=$(PUSH) $(if $(IMAGE),-name $(IMAGE))

dist:
	go run ./internal/tools/dist $(CA_FLAG)

bench: bench-generate bench-status
	$(IN_FRESH_LAB) bench-cluster
	$(MAKE) bench-fleet

bench-generate: $(HELM)
	$(WITH_HELM) go test -run '^$$' -bench . -skip Status -benchtime 100x ./internal/test/bench
	go test -run '^$$' -bench Records -benchtime 1x ./internal/results/store

bench-status:
	go test -run '^$$' -bench Status -benchtime 5x -timeout 30m ./internal/test/bench

bench-cluster: e2e-load
	go test -run '^$$' -bench Witness -benchtime 1x ./internal/agent
	go test -tags e2e -exec '$(LAB) run' -run '^$$' -bench . -benchtime $(ROUNDS)x -timeout 60m ./internal/test/e2e

bench-fleet:
	$(IN_FRESH_LAB) bench-fleet-run

bench-fleet-run: e2e-load
	$(LAB) simulate
	go test -tags e2e,scale -exec '$(LAB) run' -v -run '^$$' -bench 'Fleet/./$(value RUN)' -benchtime 1x -timeout 90m ./internal/test/e2e -trays $(TRAYS)

e2e:
	$(IN_FRESH_LAB) e2e-run

RACK_SCENARIOS ?= TestFullRack|TestABadTrayFromAcceptanceToCertificate

e2e-rack:
	LAB_NODES=18 LAB_RACK_SIZE=18 $(MAKE) e2e TAGS=e2e,rack RUN='$(RACK_SCENARIOS)'

e2e-all:
	$(MAKE) e2e SHORT=

ARGO_SCENARIOS = TestAllReduceInEachRackThenAcrossTheFleet|TestRetryAfterRepair|TestRetryOfAFleetCheckAlone|TestParametersNarrowARun|TestArgoKnowsEveryField|TestRestrictedNamespace|TestCronWorkflowFires|TestInitlessPods

e2e-argo3.6:
	LAB_ARGO=v3.6.18 $(MAKE) e2e RUN='$(ARGO_SCENARIOS)'

e2e-argo4:
	LAB_ARGO=v4.1.4 $(MAKE) e2e RUN='$(ARGO_SCENARIOS)'

# A site's policies, its settings of Argo and its schedulers.
CLUSTER_SCENARIOS = TestAcceptanceUnderPolicies|TestEveryPodMeetsAQuota|TestAScheduleFiresUnderAnInstanceID|TestKueue|TestDoctorTries

e2e-clusters:
	$(IN_FRESH_LAB) e2e-kueue e2e-run RUN='$(CLUSTER_SCENARIOS)'

e2e-kueue:
	$(LAB) kueue

# make soak SEED=1 RUNS=40. The runs share the lab's racks, one on each at a time.
.PHONY: soak soak-run
soak: export LAB_NODES ?= 12
soak: export LAB_RACK_SIZE ?= 4
soak:
	$(IN_FRESH_LAB) soak-run

soak-run: e2e-load
	SEED=$(SEED) RUNS=$(RUNS) go test -tags e2e,soak -exec '$(LAB) run' -count 1 -v -timeout 0 -run '^TestSoak$$' ./internal/test/e2e

e2e-up:
	$(LAB) up

# Gives the cluster that e2e-up started the runner as it is now.
e2e-load: build
	go run ./internal/tools/dist -image e2e-runner.tar $(CA_FLAG) -platforms linux/$$(go env GOARCH)
	$(LAB) load dist/e2e-runner.tar

e2e-run: e2e-load
	go test -tags $(TAGS) -exec '$(LAB) run' -count 1 -v $(SHORT) -timeout 60m -parallel $(PARALLEL) -run '$(value RUN)' ./internal/test/e2e

e2e-down:
	$(LAB) down
