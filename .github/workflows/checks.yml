# Every push runs all checks on Linux. That also builds, installs and tries the Debian package.
name: Checks

on:
  push:
    branches: ["**"]
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # A build needs a glibc as new as the one that it was made with, here Debian 12's.
    container:
      image: python:3.11-bookworm
      options: --init # the tests of killed processes need them reaped
    steps:
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
      - if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
        run: tar -C dist -czf dist/gtdesk-linux-x86_64.tar.gz gtdesk
      - if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
        uses: actions/upload-artifact@v6
        with:
          name: linux
          path: |
            dist/*.deb
            dist/*.tar.gz
          if-no-files-found: error
