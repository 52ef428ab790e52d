# A Tensile config for the CPU stand-in, which shows the whole tuning flow without an AMD GPU.
# The stand-in is not Tensile: it times small GEMMs written in awk, and its logic files are of no use to rocBLAS.
#
#   clusterbench tensile-cpu.yaml RUN --site site.yaml --benchmark-parameters BenchmarkTaskSize=2
#
# Without containers:
#
#   clusterbench tensile-cpu.yaml RUN --set image=none --set command="sh $PWD/run.sh"

GlobalParameters:
  MinimumRequiredVersion: 4.44.0

BenchmarkProblems:
  - - {OperationType: GEMM, DataType: d, TransposeA: False, TransposeB: False, Batched: True}
    - ForkParameters: &forks
        - DepthU: [4, 32] # each depth is tried with both of the stand-in's loop orders
      BenchmarkFinalParameters:
        - ProblemSizes:
            - Exact: [32, 32, 1, 32] # m, n, batch, k
            - Exact: [128, 2, 1, 16]
            - Exact: [2, 2, 4, 256]
            - Range: [[8, 8, 24], 0, [1], [16]]

  - - {OperationType: GEMM, DataType: d, TransposeA: True, TransposeB: False, Batched: True}
    - ForkParameters: *forks
      BenchmarkFinalParameters:
        - ProblemSizes:
            - Exact: [32, 32, 1, 32]
            - Exact: [64, 16, 1, 2]

LibraryLogic:
  ScheduleName: cpu
  ArchitectureName: cpu
  DeviceNames: [CPU stand-in]
