# wrk and wrk2: requests per second, transfer rate and latency, with percentiles under --latency.
# Of wrk2's two distributions, the one that is corrected for delayed starts is read. A latency of 0.00us means no sample.
metrics:
  request_throughput:
    regex: '^ *Requests/sec: +(\S+)'
    reduce: median
    reason: the output has no line Requests/sec, which wrk prints as it ends
    unit: req/s
    better: higher
  bandwidth:
    regex: '^ *Transfer(?P<unit>/sec): +(\S+)'
    printed_in: MiB/s  # its MB is a MiB
    reduce: median
    unit: MiB/s
  mean_latency:
    regex: '^ *Latency +(?!0\.00us)(\d\S*)'
    reduce: median
    reason: no latency was recorded; wrk2 drops those of its first 10 seconds, so run it for longer
    unit: ms
    better: lower
  max_latency:  # DeathStarBench's wrk2 has the 99th percentile in the column of Max
    regex: '^ *Thread Stats +Avg +Stdev +Max .*\s+Latency +\d\S* +\S+ +(?!0\.00us)(\d\S*)'
    otherwise:
      regex: '^ *Latency Distribution \(HdrHistogram - Recorded Latency\)\s+(?:[\d.]+% +\S+\s+)*?100\.000% +(?!0\.00us)(\S+)'
    reduce: median
    unit: ms
    optional: true
  median_latency: &percentile
    regex: '^ *Latency Distribution(?: \(HdrHistogram - Recorded Latency\))?\s+50(?:\.000)?% +(?!0\.00us)(\S+)'
    reduce: median
    reason: the output lacks this percentile; add --latency, under which wrk goes up to 99% and wrk2 beyond
    unit: ms
    better: lower
    optional: true
  p75_latency:
    <<: *percentile
    regex: '^ *Latency Distribution(?: \(HdrHistogram - Recorded Latency\))?\s+(?:[\d.]+% +\S+\s+)*?75(?:\.000)?% +(?!0\.00us)(\S+)'
  p90_latency:
    <<: *percentile
    regex: '^ *Latency Distribution(?: \(HdrHistogram - Recorded Latency\))?\s+(?:[\d.]+% +\S+\s+)*?90(?:\.000)?% +(?!0\.00us)(\S+)'
  p99_latency:
    <<: *percentile
    regex: '^ *Latency Distribution(?: \(HdrHistogram - Recorded Latency\))?\s+(?:[\d.]+% +\S+\s+)*?99(?:\.000)?% +(?!0\.00us)(\S+)'
    otherwise: {regex: '^ *Thread Stats +Avg +Stdev +99% .*\s+Latency +\d\S* +\S+ +(?!0\.00us)(\d\S*)'}
  p999_latency:
    <<: *percentile
    regex: '^ *Latency Distribution(?: \(HdrHistogram - Recorded Latency\))?\s+(?:[\d.]+% +\S+\s+)*?99\.900% +(?!0\.00us)(\S+)'
  p9999_latency:
    <<: *percentile
    regex: '^ *Latency Distribution(?: \(HdrHistogram - Recorded Latency\))?\s+(?:[\d.]+% +\S+\s+)*?99\.990% +(?!0\.00us)(\S+)'
reject:  # wrk exits with 0 even so
  - {regex: '^ *Non-2xx or 3xx responses: +[1-9]', reason: 'the server answered with errors, which wrk counts as throughput'}
  - {regex: '^ *Socket errors:.* [1-9]', reason: 'requests failed or timed out, and the latencies leave them out'}
  - {regex: '^ *0 requests in ', reason: no request was answered}
  # A timed test lasts at least a second. wrk2 starts its clock only after the last of its threads.
  - regex: '^ *Running \S+ test @.*\n(?:(?!.* requests in ).*\n)* *\d+ requests in [\d.]+[um]s,'
    reason: the requests were divided by less time than the test takes; with wrk2, use fewer threads or a longer test
