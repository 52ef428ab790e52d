# HPL, HPL-NVIDIA, rocHPL and hpcc: the rate of the solve, from the output, HPL.out or hpccoutf.txt.
metrics:
  gflops:  # one solve gives a plain number, and several give a table
    regex: &one '\A(?>[\s\S]*?^ *W[RC]\w+(?: +\d+){4} +[\d.]+ +)(\S+)(?![\s\S]*^ *W[RC]\w+ +\d)'
    otherwise:
      - regex: &several '^ *(?P<variant>W[RC]\w+) +(?P<n>\d+) +(?P<nb>\d+) +(?P<p>\d+) +(?P<q>\d+) +[\d.]+ +(?P<value>\S+)'
      - {regex: *one, file: HPL.out}
      - {regex: *several, file: HPL.out}
      - {regex: *one, file: hpccoutf.txt}
      - {regex: *several, file: hpccoutf.txt}
    reduce: median  # of solves with the very same settings
    unit: GFLOP/s
    better: higher
reject:  # HPL exits with 0 even so
  - &failed '(?:\.\.\.|Residual Check:) FAILED|\b[1-9]\d* tests (?:completed and failed|skipped)'
  - &unchecked '(?#no residual check follows the result)^ *W[RC]\w+(?: +\d+){4} (?![\s\S]*PASSED)'
  - {regex: *failed, file: HPL.out, optional: true}
  - {regex: *unchecked, file: HPL.out, optional: true}
  - {regex: *failed, file: hpccoutf.txt, optional: true}
  - {regex: *unchecked, file: hpccoutf.txt, optional: true}
