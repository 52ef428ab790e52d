# mdtest: the mean rate of each metadata operation.
# A phase that did not run is printed as zeros, and left out. A pattern's last branch skips the table of times.
metrics:
  rate:
    section: &rates '^SUMMARY(?: rate[^:\n]*)?:'
    regex: '^ *(?P<operation>(?:Directory|File) [a-z]+) *:?(?: +\d+\.\d+){2,} +(?!0\.0+ )(?P<value>\d+\.\d+) +\S+ *$|\nSUMMARY[\s\S]*'
    unit: ops/s
    better: higher
  tree_rate:  # often of a single directory, which is too noisy to gate a comparison
    section: *rates
    regex: '^ *(?P<operation>Tree [a-z]+) *:?(?: +\d+\.\d+){2,} +(?!0\.0+ )(?P<value>\d+\.\d+) +\S+ *$|\nSUMMARY[\s\S]*'
    unit: ops/s
    optional: true
reject: '^ERROR\b|FAILED in |WARNING: [Uu]nable to (?:create|stat|remove|open|read|write|rename|unlink)'
