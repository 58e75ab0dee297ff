name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - run: npm ci
      - run: npm test
      - run: npm run build:portable
      - run: npm run build:portable -- arm64
      - run: npm pack
      - name: Run the portable tarball with no Node on the PATH
        run: |
          tar -xf gpubench-tui-linux-x64.tar.xz -C "$RUNNER_TEMP"
          PATH=/nowhere "$RUNNER_TEMP/gpubench-tui-linux-x64/gpubench-tui" run matmul --quick --device cpu
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.xz *.tgz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.xz ./*.tgz SHA256SUMS
