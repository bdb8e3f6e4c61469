export CGO_ENABLED = 0
GOLANGCI_LINT = .tools/bin/golangci-lint

.PHONY: build test e2e test-race test-portable test-unprivileged lint cross bench fuzz dist clean

build:
	go build -trimpath -o bin/procwit ./cmd/procwit

test:
	go test ./...

# The tests that need real editors, language servers and a browser.
e2e:
	tools/install-packages.sh
	tools/install-servers.sh
	go test -tags e2e -run '^TestE2E' -p 1 -timeout 45m ./...

test-race:
	CGO_ENABLED=1 go test -race -timeout 30m ./...

# The back end of systems other than Linux, run on Linux.
test-portable:
	go test -tags portable ./sampler ./internal/keeper ./harness

# For root: the tests again, as the user nobody.
test-unprivileged:
	tools/test-unprivileged.sh
	GOFLAGS=-tags=e2e tools/test-unprivileged.sh ./harness -test.run Toolchains

lint: $(GOLANGCI_LINT)
	go vet -tags e2e ./...
	go vet -tags portable ./...
	$(GOLANGCI_LINT) run ./...
	go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 examples/github-actions.yml

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/.tools/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

cross:
	GOOS=linux GOARCH=arm64 go build -o /dev/null ./cmd/procwit
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/procwit

bench: build
	go run ./bench

fuzz:
	tools/fuzz.sh $(FUZZTIME)

dist:
	tools/dist.sh

clean:
	rm -rf bin dist .tools
