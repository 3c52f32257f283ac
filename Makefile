export CGO_ENABLED := 0

LAB := $(CURDIR)/internal/e2e/lab/lab
LINT_VERSION := 2.12.2
LINT_DIR := $(HOME)/.cache/seatrial-tools/golangci-lint-$(LINT_VERSION)
LINT := $(LINT_DIR)/bin/golangci-lint

# make image IMAGE=registry.example.com/seatrial-runner:1 PUSH=true
IMAGE ?=
PUSH ?= false
PLATFORMS ?= linux/amd64,linux/arm64
# make e2e RUN=TestRetry
RUN ?= .
PARALLEL ?= 5

.PHONY: build test docs lint vet image dist e2e e2e-up e2e-run e2e-down

build:
	go build -o bin/ ./cmd/seatrial

test:
	go test ./...

docs:
	go test ./internal/manual -update

vet:
	go vet -tags e2e ./...

lint: vet $(LINT)
	$(LINT) run ./...

# conda-forge's build takes seconds to install; compiling it takes minutes.
$(LINT):
	micromamba create -y -q -p $(LINT_DIR) -c conda-forge golangci-lint=$(LINT_VERSION) || \
		GOBIN=$(LINT_DIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)

image:
	go run ./internal/tools/image -platforms $(PLATFORMS) -push=$(PUSH) $(if $(IMAGE),-name $(IMAGE))

dist:
	go run ./internal/tools/dist

e2e:
	trap '$(LAB) down' EXIT; trap 'exit 130' INT TERM; $(MAKE) e2e-up && $(MAKE) e2e-run

e2e-up:
	$(LAB) up

# Runs against the cluster that e2e-up started, with the runner and the CLI as they are now.
e2e-run: build
	go run ./internal/tools/image -platforms linux/$$(go env GOARCH) -o dist/e2e-runner.tar
	$(LAB) load dist/e2e-runner.tar
	go test -tags e2e -exec '$(LAB) run' -count 1 -v -timeout 60m -parallel $(PARALLEL) -run '$(value RUN)' ./internal/e2e

e2e-down:
	$(LAB) down
