# nccl-tests and rccl-tests: bus bandwidth and time of the out-of-place operation, by message size.
# A row is: a launcher's prefix, size, count, type, perhaps redop and root, lines of NCCL_DEBUG=INFO, time, algbw, busbw.
metrics:
  bandwidth:
    regex: '^(?:\S+<stdout>:| *\d+:)? *(?P<size>[1-9]\d*) +\d+ +[a-z]\w*(?: +[a-z]+)?(?: +-?\d+)?(?:.*NCCL INFO.*\n)* +[\d.e+]+ +\d+\.\d+ +(?P<value>\d+\.\d+)'
    unit: GB/s
    better: higher
  latency:
    regex: '^(?:\S+<stdout>:| *\d+:)? *(?P<size>[1-9]\d*) +\d+ +[a-z]\w*(?: +[a-z]+)?(?: +-?\d+)?(?:.*NCCL INFO.*\n)* +(?P<value>[\d.e+]+) +\d+\.\d+ +\d+\.\d+'
    unit: us
    better: lower
  algorithm_bandwidth:
    regex: '^(?:\S+<stdout>:| *\d+:)? *(?P<size>[1-9]\d*) +\d+ +[a-z]\w*(?: +[a-z]+)?(?: +-?\d+)?(?:.*NCCL INFO.*\n)* +[\d.e+]+ +(?P<value>\d+\.\d+) +\d+\.\d+'
    unit: GB/s
  mean_bandwidth: {regex: '# Avg bus bandwidth *: *(\S+)', unit: GB/s, optional: true}
reject:
  - 'Out of bounds values *: *(?:[1-9]|\d+ FAILED)|Test (?:NCCL |CUDA |HIP )?failure'
  - '(?#wrong is not 0) [a-z]\w* .*\d\.\d+ +\d+\.\d+ +[1-9]\d*(?: +[\d.e+]+ +\d+\.\d+ +\d+\.\d+ +\S+)? *$(?=[\s\S]*# Avg bus)'
