# A nightly benchmark for GitLab CI. Copy it to .gitlab-ci.yml, and add a pipeline schedule.
# The runner needs clusterbench, and either sits on a login node or reaches one by SSH.

variables:
  RUN: /nfs/ci/nightly # or ci@login:/nfs/ci/nightly. It keeps every night's results
  BASELINE: v2.0 # a tag. To accept a loss, name a later one
  GIT_DEPTH: "0" # the whole history, so that the tag is there
  ACCEPTED: "" # steps that are meant, as in: --accept commit=4f2a9c1

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"

stages: [measure, judge]

measure:
  stage: measure
  resource_group: nightly # one deploy into RUN at a time
  script:
    - clusterbench deploy nightly.yaml "$RUN" --against "$BASELINE" --fresh --label pipeline="$CI_PIPELINE_ID" --cancel-on-interrupt --output report
  artifacts:
    when: always
    paths: [report]
    reports:
      junit: report/junit.xml

history:
  stage: judge
  when: always # also after a night that failed
  script:
    - clusterbench history "$RUN" $ACCEPTED --output history
  artifacts:
    when: always
    paths: [history]
