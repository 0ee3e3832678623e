name: Weekly evidence
on:
  schedule:
    - cron: "17 3 * * 6"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  campaign:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        campaign: [calibrate, parity, mutate, bug-reports]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/cache@v5
        with:
          path: ~/.cache/rollcall
          key: ${{ matrix.campaign }}-${{ hashFiles('fixtures/targets/*', 'internal/host/programs/*.go') }}
          restore-keys: ${{ matrix.campaign }}-
      - run: make ${{ matrix.campaign }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.campaign }}
          path: _artifacts
          if-no-files-found: ignore
