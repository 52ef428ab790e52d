# HPCG: the final rating, from its result file or the output.
metrics:
  gflops:
    regex: &rating 'result is VALID with a GFLOP/s rating of *[=:]? *(\S+)'
    file: HPCG-Benchmark*.txt
    otherwise:
      - {regex: *rating, file: HPCG-Benchmark*.yaml}  # 3.0 and older
      - regex: *rating
      - regex: '^final *= *(\S+) GF '  # NVIDIA's older builds
    reduce: median
    reason: neither the output nor a file HPCG-Benchmark*.txt or .yaml has a final rating
    unit: GFLOP/s
    better: higher
reject:
  - &invalid {regex: 'result is *[=:]? *INVALID', reason: HPCG calls its result invalid}
  - {<<: *invalid, file: HPCG-Benchmark*.txt, optional: true}
  - {<<: *invalid, file: HPCG-Benchmark*.yaml, optional: true}
