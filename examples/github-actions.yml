# A workflow for a project that is tested with procwit. Copy it to .github/workflows/.
# It expects procwit's source in tools/procwit, for example as a git submodule.
name: scenarios
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-go@v5
        with:
          go-version-file: tools/procwit/go.mod
          cache-dependency-path: tools/procwit/go.sum
      - name: Install procwit
        run: go install -C tools/procwit ./cmd/procwit
      - name: Allow user namespaces, so that each run has a network of its own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run this shard
        run: procwit test tests --shard ${{ matrix.shard }}/${{ strategy.job-total }} --junit results/junit.xml --artifacts results
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: scenarios-${{ matrix.shard }}
          path: results
