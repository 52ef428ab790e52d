# HPCG: the final rating, from its result file or the output.
metrics:
  gflops:
    regex: &rating 'result is VALID with a GFLOP/s rating of *[=:]? *(\S+)'
    file: HPCG-Benchmark*.txt
    otherwise:
      - {regex: *rating, file: HPCG-Benchmark*.yaml}  # 3.0 and older
      - regex: *rating
      - regex: '^final *= *(\S+) GF '  # NVIDIA's older builds
    unit: GFLOP/s
    better: higher
reject:
  - &invalid 'result is INVALID'
  - {regex: *invalid, file: HPCG-Benchmark*.txt, optional: true}
  - {regex: *invalid, file: HPCG-Benchmark*.yaml, optional: true}
