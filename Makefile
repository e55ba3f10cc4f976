VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/postroom-io/postroom/internal/cli.version=$(VERSION)
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)'
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
LINT_VERSION := v2.15.0
LINT := $(CURDIR)/bin/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: build test race fuzz lint vet bench dist clean

build:
	$(BUILD) -o bin/ ./cmd/postroom

test:
	go test ./...

# The binary that these tests drive is built with the detector too.
# The tests run the binary hundreds of times, and each run would sleep for a second at its end.
race:
	GORACE=atexit_sleep_ms=0 go test -race ./internal/engine ./internal/route ./internal/pipeline ./internal/builtin ./internal/adapter/...

# Every fuzz test in turn. Under purego the scanner's reads ahead are bounds-checked.
FUZZTIME ?= 1m
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' -- internal | while IFS=': ' read -r file _ name; do \
	  go test -tags purego ./$$(dirname $$file) -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s || exit; \
	done

$(LINT):
	GOBIN=$(dir $(LINT)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

lint: $(LINT)
	$(LINT) run ./...
	cd bench && $(LINT) run ./...

# The compiler's type check, for each platform's own files too.
vet:
	go vet ./...
	GOOS=windows go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./...
	cd bench && go vet ./...

# For example: make bench ARGS='-scale 0.1 split validate'
bench: build
	cd bench && go run . $(ARGS)

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
	  os=$${platform%/*}; arch=$${platform#*/}; name=postroom-$(VERSION)-$$os-$$arch; \
	  GOOS=$$os GOARCH=$$arch $(BUILD) -o dist/$$name/ ./cmd/postroom; \
	  cp -R README.md CHANGELOG.md LICENSE docs dist/$$name/; \
	  if [ $$os = windows ]; then (cd dist && zip -qr $$name.zip $$name); else tar -C dist -czf dist/$$name.tar.gz $$name; fi; \
	  rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 postroom-* > SHA256SUMS

clean:
	rm -rf bin dist
