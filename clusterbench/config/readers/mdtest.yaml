# mdtest: the mean rate of each metadata operation.
# A phase that did not run is printed as zeros, and left out. A pattern's last branch skips the table of times.
metrics:
  rate:
    section: &rates '^(?:(?P<tasks>\d+) tasks, [\s\S]*?^)?SUMMARY(?: rate[^:\n]*)?:'
    regex: '^ *(?P<operation>(?:Directory|File) [a-z]+) *:?(?: +\d+\.\d+){2,} +(?!0\.0+ )(?P<value>\d+\.\d+) +\S+ *$|\nSUMMARY[\s\S]*'
    qualifiers: tasks  # with -f and -l
    reduce: median
    reason: the output has no SUMMARY of rates, which mdtest prints as it ends
    unit: ops/s
    better: higher
  tree_rate:  # often of a single directory, which is too noisy to gate a comparison
    section: *rates
    regex: '^ *(?P<operation>Tree [a-z]+) *:?(?: +\d+\.\d+){2,} +(?!0\.0+ )(?P<value>\d+\.\d+) +\S+ *$|\nSUMMARY[\s\S]*'
    qualifiers: tasks  # with -f and -l
    reduce: median
    unit: ops/s
    optional: true
reject:
  regex: '^ERROR\b|FAILED in |WARNING: [Uu]nable to (?:create|mknod|stat|remove|open|read|write|verify|rename|unlink)'
  reason: an operation failed
