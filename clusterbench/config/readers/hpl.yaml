# HPL, HPL-NVIDIA, HPL-MxP, rocHPL and hpcc: the rate of the solve, from the output, HPL.out or hpccoutf.txt.
metrics:
  gflops:  # one solve gives a plain number, and several give a table
    regex: &one '\A(?>[\s\S]*?^ *W[RC]\w+(?: +\d+){4} +[\d.]+ +)(\S+)(?![\s\S]*^ *W[RC]\w+ +\d)'
    otherwise:
      - regex: &several '^ *(?P<variant>W[RC]\w+) +(?P<n>\d+) +(?P<nb>\d+) +(?P<p>\d+) +(?P<q>\d+) +[\d.]+ +(?P<value>\S+)'
      - regex: '^ *(?:N = (?P<mxp_n>\d+), NB = (?P<mxp_nb>\d+), NPROW = (?P<mxp_p>\d+), NPCOL = (?P<mxp_q>\d+).*\s+)?GFLOPS = +(?P<value>[^\s,]+), per GPU'
      - {regex: *one, file: HPL.out}
      - {regex: *several, file: HPL.out}
      - {regex: *one, file: hpccoutf.txt}
      - {regex: *several, file: hpccoutf.txt}
    reduce: median  # of solves with the very same settings
    qualifiers: [mxp_n, mxp_nb, mxp_p, mxp_q]
    reason: no solve has a result in the output, HPL.out or hpccoutf.txt
    unit: GFLOP/s
    better: higher
reject:  # HPL exits with 0 even so
  - &failed
    regex: '(?:\.\.\.|Residual Check:) FAILED|\b[1-9]\d* tests (?:completed and failed|skipped)'
    reason: a residual check failed, or a test was skipped
  - &unchecked
    regex: '^ *W[RC]\w+(?: +\d+){4} (?![\s\S]*PASSED)|\A(?![\s\S]*PASSED)[\s\S]*^ *GFLOPS = .*per GPU'
    reason: a result has no residual check
  - {<<: *failed, file: HPL.out, optional: true}
  - {<<: *unchecked, file: HPL.out, optional: true}
  - {<<: *failed, file: hpccoutf.txt, optional: true}
  - {<<: *unchecked, file: hpccoutf.txt, optional: true}
