# A tag such as v1.2.0 tests, builds and tries the program on three systems, and drafts a release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    uses: ./.github/workflows/checks.yml

  windows:
    runs-on: windows-2025
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "3.12"
      - if: github.ref_type == 'tag'
        name: The tag names the version in pyproject.toml
        run: test "$GITHUB_REF_NAME" = "v$(uv version --short)"
      # Without CI, a test is skipped if its database server is not installed.
      - run: env -u CI uv run pytest -m ""
      - run: uv run pyinstaller --noconfirm gtdesk.spec
      - run: choco install nsis --yes --no-progress
      - run: '"/c/Program Files (x86)/NSIS/makensis" -WX "-DVERSION=$(uv version --short)" gtdesk.nsi'
      - shell: pwsh
        run: |
          $options = '/S', "/D=$env:RUNNER_TEMP\gtdesk"
          exit (Start-Process (Get-Item dist\*-setup.exe).FullName $options -Wait -PassThru).ExitCode
      - run: uv run python -m scripts.try_program "$RUNNER_TEMP/gtdesk/gtdesk-cli.exe"
      - uses: actions/upload-artifact@v6
        with:
          name: windows
          path: dist/*-setup.exe
          if-no-files-found: error

  macos:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "3.12"
      - run: env -u CI uv run pytest -m ""
      - run: uv run pyinstaller --noconfirm gtdesk.spec
      - run: uv run python -m scripts.try_program "dist/GT Desk.app/Contents/MacOS/gtdesk"
      - run: ditto -c -k --keepParent "dist/GT Desk.app" dist/gtdesk-macos-arm64.zip
      - uses: actions/upload-artifact@v6
        with:
          name: macos
          path: dist/*.zip
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [linux, windows, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: files
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" files/* --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
