name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash -el {0}

jobs:
  installer:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2022, macos-14]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: conda-incubator/setup-miniconda@v3
        with:
          miniforge-version: latest
          python-version: "3.12"
      - name: Build
        run: python packaging/build_installer.py --work "$RUNNER_TEMP/w"
      - name: Install, train in the window and uninstall
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y xvfb xdotool libglib2.0-bin shared-mime-info
          sudo python3 packaging/check_installer.py
      - name: Install and train
        if: runner.os == 'macOS'
        run: |
          installer -pkg dist/*.pkg -target CurrentUserHomeDirectory
          ~/Library/loopwright/bin/loopwright train example:gan-mnist --steps 40 --device cpu --out "$RUNNER_TEMP/run"
          test -d ~/Applications/Loopwright.app
          ~/Library/loopwright/uninstall --yes
      - name: Install and train
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $folder = "$env:RUNNER_TEMP\Loopwright"
          Start-Process (Get-Item dist\*.exe).FullName "/S /InstallationType=JustMe /D=$folder" -Wait
          & "$folder\Scripts\loopwright.exe" train example:gan-mnist --steps 40 --out "$env:RUNNER_TEMP\run"
      - uses: actions/upload-artifact@v4
        with:
          name: installer-${{ runner.os }}
          path: dist/
          compression-level: 0
          if-no-files-found: error

  distributions:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python packaging/check_distributions.py
      - uses: actions/upload-artifact@v4
        with:
          name: distributions
          path: dist/
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [installer, distributions]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release, if the tag is the version that was built
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          test -f "dist/loopwright-${GITHUB_REF_NAME#v}.tar.gz"
          gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
