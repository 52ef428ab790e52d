benchmarks:
  pack:
    tags: [cpu, quick]
    command: seq {{ lines }} | gzip -{{ level }} | wc -c
    params:
      thousands: {from: 100, to: 400, times: 2}
      level: [0, 1, 9]
    vars: {lines: '{{ 1000 * thousands }}'}
    constraints: [level == 1 or thousands == 100]
    invalid: invalid option   # gzip has no level 0: an expected failure, so no fault of the run
    metrics:
      bytes: '^(\d+)$'
