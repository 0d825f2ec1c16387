# An example of the action in this repository: what would moving a Triton pin break?
name: fuzz

on:
  workflow_dispatch:
    inputs:
      triton:
        description: The release to move to
        default: 3.9.0
      baseline:
        description: The release in use
        default: 3.8.0

permissions:
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        target: [sm90, gfx942]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - uses: ./
        with:
          target: ${{ matrix.target }}
          triton: ${{ inputs.triton }}
          baseline: ${{ inputs.baseline }}
          time: 10m
