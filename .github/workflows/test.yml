name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - name: Lint and test, with the extras
        if: runner.os == 'Linux'
        run: bash .ci/run
      # The extras and most tests of the whole program assume Linux, with no GPU. These are the ones that do not.
      - name: Lint and test what does not need Linux
        if: runner.os == 'macOS'
        run: |
          npm ci
          npm run lint
          npm run typecheck
          npx vitest run test/measure test/results/compare test/results/history test/ui/drawing test/bench/execute
          node bin/gpubench-tui.js snapshot
          node bin/gpubench-tui.js run suite-quick --device cpu
