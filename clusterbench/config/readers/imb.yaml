# Intel MPI Benchmarks: latency and bandwidth, by benchmark (`name`), process count and message size.
# A pattern's last branch skips the tables that follow, which may have other columns.
metrics:
  latency:  # `t`, or `t_avg` where there are three times. A last column of zeros is `defects`
    section: '^# Benchmarking (?P<name>\S+) *\n#.*?(?P<processes>(?<=#processes = )\d+|\d+(?= process(?:es)? each)).*\n(?:#(?! +MODE| Benchmarking).*\n|\n)*(?:# +MODE: AGGREGATE *\n#\n)? +(?:#bytes +)?#repetitions +t(?:_min)?\[usec\]'
    regex: &time '^ *(?:(?P<size>\d+) +)?\d+ +(?:\d+\.\d+ +\d+\.\d+ +(?!0\.0+ *$))?(?P<value>\d+\.\d+)|^# Benchmarking[\s\S]*'
    reduce: median
    reason: the output has no table of times under '# Benchmarking'; that of -multi 1 is not read
    unit: us
    better: lower
    optional: true
  bandwidth:
    section: '^# Benchmarking (?P<name>\S+) *\n#.*?(?P<processes>(?<=#processes = )\d+|\d+(?= process(?:es)? each)).*\n(?:#(?! +MODE| Benchmarking).*\n|\n)*(?:# +MODE: AGGREGATE *\n#\n)? +#bytes +#repetitions .*Mbytes/sec'
    regex: '^ *(?P<size>\d+) +\d+ +(?:(?:\d+\.\d+ +){3}|\d+\.\d+ +)?(?P<value>\d+\.\d+)|^# Benchmarking[\s\S]*'
    reduce: median
    unit: MB/s
    better: higher
    optional: true
  overall_time:  # of IMB-NBC
    section: '^# Benchmarking (?P<name>\S+) *\n#.*?(?P<processes>(?<=#processes = )\d+|\d+(?= process(?:es)? each)).*\n(?:#(?! Benchmarking).*\n|\n)* +(?:#bytes +)?#repetitions +t_ovrl\[usec\]'
    regex: '^ *(?:(?P<size>\d+) +)?\d+ +(?P<value>\d+\.\d+)|^# Benchmarking[\s\S]*'
    reduce: median
    unit: us
    better: lower
    optional: true
  non_aggregate_latency:  # IMB-EXT and IMB-RMA print each benchmark in two modes
    section: '^# Benchmarking (?P<name>\S+) *\n#.*?(?P<processes>(?<=#processes = )\d+|\d+(?= process(?:es)? each)).*\n(?:#(?! +MODE| Benchmarking).*\n|\n)*# +MODE: NON-AGGREGATE *\n#\n +(?:#bytes +)?#repetitions +t(?:_min)?\[usec\]'
    regex: *time
    reduce: median
    unit: us
    better: lower
    optional: true
reject:  # in a build with -DCHECK
  - {regex: 'BENCHMARKS? (?:FAILED|INVALID)|^Error .*sample #', reason: a benchmark failed its check}
  - {regex: 'defects *\n(?: +\d.*\n)*? +\d.* (?!0\.0+ *$)\d+\.\d+ *$', reason: a row has defects}
