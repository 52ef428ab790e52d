# nccl-tests and rccl-tests: bus bandwidth and time of the out-of-place operation, by message size.
# A row is: size, count, type, perhaps redop and root, lines of NCCL_DEBUG=INFO, time, algbw, busbw.
# A bandwidth has no decimals from 10,000 on. A shorter integer is a root, or a count of wrong values.
metrics:
  bandwidth:
    regex: '^ *(?P<size>[1-9]\d*) +\d+ +(?P<type>[a-z]\w*)(?: +(?P<redop>[a-z]+))?(?: +(?P<root>-?\d+))?(?:.*NCCL INFO.*\n)* +[\d.e+]+ +(?:\d+\.\d+|\d{5,}) +(?P<value>\d+\.\d+|\d{5,})'
    qualifiers: [type, redop, root]
    reduce: median
    reason: the output has no row with a size above 0, a time and bandwidths
    unit: GB/s
    better: higher
  latency:
    regex: '^ *(?P<size>[1-9]\d*) +\d+ +(?P<type>[a-z]\w*)(?: +(?P<redop>[a-z]+))?(?: +(?P<root>-?\d+))?(?:.*NCCL INFO.*\n)* +(?P<value>[\d.e+]+) +(?:\d+\.\d+|\d{5,}) +(?:\d+\.\d+|\d{5,})'
    qualifiers: [type, redop, root]
    reduce: median
    unit: us
    better: lower
  algorithm_bandwidth:
    regex: '^ *(?P<size>[1-9]\d*) +\d+ +(?P<type>[a-z]\w*)(?: +(?P<redop>[a-z]+))?(?: +(?P<root>-?\d+))?(?:.*NCCL INFO.*\n)* +[\d.e+]+ +(?P<value>\d+\.\d+|\d{5,}) +(?:\d+\.\d+|\d{5,})'
    qualifiers: [type, redop, root]
    reduce: median
    unit: GB/s
  mean_bandwidth: {regex: '# Avg bus bandwidth *: *(\S+)', reduce: median, unit: GB/s, optional: true}
reject:
  - regex: 'Out of bounds values *: *(?:[1-9]|\d+ FAILED)|Test (?:NCCL |CUDA |HIP )?failure'
    reason: the test failed, or has values out of bounds
  - regex: ' [a-z]\w* .*(?:\d\.\d+|\d{5}) +(?:\d+\.\d+|\d{5,}) +[1-9]\d*(?: +[\d.e+]+ +(?:\d+\.\d+|\d{5,}) +(?:\d+\.\d+|\d{5,}) +\S+)? *$(?=[\s\S]*# Avg bus)'
    reason: a row has wrong values
  - regex: '^# Collective test starting: (\w+)\b[\s\S]*?^# Collective test starting: (?!\1\b)'
    reason: the rows of two collectives would be mixed; run one at a time
