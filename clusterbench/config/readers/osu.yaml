# OSU Micro-Benchmarks
metrics:
  bandwidth:
    section: '^# Size +(?:Bandwidth \()?(?P<unit>MB/s)'
    regex: '^(?P<size>\d+) +(?P<value>\S+)'
    unit: MB/s
    better: higher
    optional: true
