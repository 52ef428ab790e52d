# A suite of several files, for two sites: CPU, MPI and per-node tests.
#   clusterbench deploy suite.yaml run1 --site sites/cluster.yaml
#   clusterbench deploy suite.yaml run2 --site sites/workstation.yaml --cluster-backend local --tag quick
include: [tests/*.yaml]
vars: {mebibytes: 32}
repeats: 3
timeout: 2m
