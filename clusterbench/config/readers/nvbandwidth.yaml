# nvbandwidth: the mean and the worst cell of each test's matrix, from text or JSON.
# A matrix is named by the SUM line under it, where a pattern's last branch stops. N/A and 0.00 were not measured.
metrics:
  bandwidth: &bandwidth
    section: '\(GB/s\) *\n(?=(?:(?! *SUM | *Running ).*\n)* *SUM (?P<test>\S+))'
    regex: &cell '(?<= )(?!0\.00\b)(\d+\.\d+|-?nan|inf)(?!\S)|^ *SUM [\s\S]*'
    otherwise:
      # JSON runs the three matrices of a bidirectional test between GPUs together, so only their sum is read.
      - json: &rates >-
          nvbandwidth.testcases[?bandwidth_matrix && contains(bandwidth_description, 'GB/s')
            && !contains(bandwidth_description, 'Total bandwidth')]
          .{test: name, cells: bandwidth_matrix[].to_number(@) | [?@ > `0`]}
        by: test
        value: avg(cells)
    reduce: mean
    reason: the output has no matrix with its SUM line, and no JSON with one; every test may have been waived
    unit: GB/s
    better: higher
    optional: true
  min_bandwidth:
    <<: *bandwidth
    otherwise: {json: *rates, by: test, value: min(cells)}
    reduce: min
  sum_bandwidth:
    regex: '\(GB/s\) *\n(?:(?! *SUM | *Running ).*\n)* *SUM (?P<test>\S+) (?!0\.00\b)(?P<value>\S+)'
    otherwise:
      json: "nvbandwidth.testcases[?bandwidth_matrix && contains(bandwidth_description, 'GB/s') && sum != `0`].{test: name, sum: sum}"
      by: test
      value: sum
    reduce: median
    unit: GB/s
    better: higher
    optional: true
  latency: &latency
    section: '\(ns\) *\n(?=(?:(?! *SUM | *Running ).*\n)* *SUM (?P<test>\S+))'
    regex: *cell
    otherwise:
      - json: &times >-
          nvbandwidth.testcases[?bandwidth_matrix && contains(bandwidth_description, '(ns)')]
          .{test: name, cells: bandwidth_matrix[].to_number(@) | [?@ > `0`]}
        by: test
        value: avg(cells)
    reduce: mean
    unit: ns
    better: lower
    optional: true
  max_latency:
    <<: *latency
    otherwise: {json: *times, by: test, value: max(cells)}
    reduce: max
reject:  # after some of these it goes on, and exits with 0
  - regex: '^(?:ERROR(?: \S+)?|Error): |(?:\] .*|\]|ASSERT) in expression |Invalid value when checking|"status" ?: "(?:ERROR|Error|Not Found)"|"error" ?: "'
    reason: a test failed, or does not exist
  - regex: '^ *Running \w+_\w+\.$(?!\n(?:(?! *SUM | *Running | *Waiv).*\n)* *(?:SUM |Waiv))'
    reason: a test was begun, and has no result
