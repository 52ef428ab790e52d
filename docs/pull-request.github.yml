# Compares each pull request with the branch that it is for. Copy it to .github/workflows/benchmark.yml.
# The runner needs clusterbench and gh, and either sits on a login node or reaches one by SSH.

name: Benchmark

on: pull_request

permissions:
  contents: read
  pull-requests: write # for the comment

concurrency:
  group: benchmark-${{ github.event.number }} # one deploy into RUN at a time
  cancel-in-progress: true

env:
  RUN: /nfs/ci/pr-${{ github.event.number }} # or ci@login:/nfs/ci/pr-...

jobs:
  compare:
    if: github.event.pull_request.head.repo.full_name == github.repository # not for forks
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }} # the commit under review, not GitHub's trial merge
          fetch-depth: 0 # the merge base may be far back
          persist-credentials: false

      - name: Measure
        # With exec, the signal of a cancelled job reaches clusterbench.
        run: exec clusterbench deploy bench.yaml "$RUN" --against "origin/$GITHUB_BASE_REF" --fresh --cancel-on-interrupt --output report

      - name: Comment
        if: ${{ !cancelled() && hashFiles('report/report.md') != '' }} # also after a regression
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          cat report/report.md >>"$GITHUB_STEP_SUMMARY"
          gh pr comment "$NUMBER" --body-file report/report.md --edit-last --create-if-none

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: benchmark
          path: report
