# vLLM's and SGLang's serving benchmarks: throughputs, and the time to the first token, between tokens and in all.
# A mean of 0.00 says that there was nothing to time, as with answers of one token.
metrics:
  request_throughput:
    regex: '^ *Request throughput(?: \(req/s\))?: +(\S+)'
    reduce: median
    reason: the output has no table 'Serving Benchmark Result'
    unit: req/s
    better: higher
  output_throughput: &tokens
    regex: '^ *Output token throughput(?: \(tok/s\))?: +(\S+)'
    reduce: median
    unit: tokens/s
    better: higher
    optional: true
  input_throughput: {<<: *tokens, regex: '^ *Input token throughput(?: \(tok/s\))?: +(\S+)'}
  total_throughput: {<<: *tokens, regex: '^ *Total (?:[Tt]oken )?throughput \(tok/s\): +(\S+)'}
  goodput: {<<: *tokens, regex: '^ *Request goodput \(req/s\): +(\S+)', unit: req/s, reason: vLLM prints it only with --goodput}
  successful_requests: {regex: '^ *Successful requests: +(\S+)', reduce: min}
  mean_ttft: &time
    regex: '^ *Mean TTFT(?: \(ms\))?: +(?!0\.00\b)(\S+)'
    reduce: median
    reason: the table lacks it, or nothing was timed; for vLLM, see --percentile-metrics and --metric-percentiles
    unit: ms
    better: lower
    optional: true
  median_ttft: {<<: *time, regex: '^ *(?:Median|P50) TTFT(?: \(ms\))?: +(?!0\.00\b)(\S+)'}
  p90_ttft: {<<: *time, regex: '^ *P90 TTFT \(ms\): +(?!0\.00\b)(\S+)'}
  p95_ttft: {<<: *time, regex: '^ *P95 TTFT \(ms\): +(?!0\.00\b)(\S+)'}
  p99_ttft: {<<: *time, regex: '^ *P99 TTFT(?: \(ms\))?: +(?!0\.00\b)(\S+)'}
  p999_ttft: {<<: *time, regex: '^ *P99\.9 TTFT \(ms\): +(?!0\.00\b)(\S+)'}
  mean_tpot: {<<: *time, regex: '^ *Mean TPOT(?: \(ms\))?: +(?!0\.00\b)(\S+)'}
  median_tpot: {<<: *time, regex: '^ *(?:Median|P50) TPOT(?: \(ms\))?: +(?!0\.00\b)(\S+)'}
  p90_tpot: {<<: *time, regex: '^ *P90 TPOT \(ms\): +(?!0\.00\b)(\S+)'}
  p95_tpot: {<<: *time, regex: '^ *P95 TPOT \(ms\): +(?!0\.00\b)(\S+)'}
  p99_tpot: {<<: *time, regex: '^ *P99 TPOT(?: \(ms\))?: +(?!0\.00\b)(\S+)'}
  p999_tpot: {<<: *time, regex: '^ *P99\.9 TPOT \(ms\): +(?!0\.00\b)(\S+)'}
  mean_itl: &gaps  # tokens may come in bursts, so here a percentile of 0.00 can be true
    <<: *time
    section: '^ *Mean ITL \(ms\): +(?!0\.00\b)\S'
    regex: '^ *Mean ITL \(ms\): +(\S+)'
  median_itl: {<<: *gaps, regex: '^ *(?:Median|P50) ITL \(ms\): +(\S+)'}
  p90_itl: {<<: *gaps, regex: '^ *P90 ITL \(ms\): +(\S+)'}
  p95_itl: {<<: *gaps, regex: '^ *P95 ITL \(ms\): +(\S+)'}
  p99_itl: {<<: *gaps, regex: '^ *P99 ITL \(ms\): +(\S+)'}
  p999_itl: {<<: *gaps, regex: '^ *P99\.9 ITL \(ms\): +(\S+)'}
  mean_e2e: {<<: *time, regex: '^ *Mean E2E(?:L| Latency) \(ms\): +(?!0\.00\b)(\S+)'}
  median_e2e: {<<: *time, regex: '^ *(?:Median|P50) E2E(?:L| Latency) \(ms\): +(?!0\.00\b)(\S+)'}
  p90_e2e: {<<: *time, regex: '^ *P90 E2E(?:L| Latency) \(ms\): +(?!0\.00\b)(\S+)'}
  p95_e2e: {<<: *time, regex: '^ *P95 E2E(?:L| Latency) \(ms\): +(?!0\.00\b)(\S+)'}
  p99_e2e: {<<: *time, regex: '^ *P99 E2E(?:L| Latency) \(ms\): +(?!0\.00\b)(\S+)'}
  p999_e2e: {<<: *time, regex: '^ *P99\.9 E2E(?:L| Latency) \(ms\): +(?!0\.00\b)(\S+)'}
reject:  # the numbers leave failed requests out, and the program exits with 0
  - {regex: '^ *Failed requests: +[1-9]|^ *Successful requests: +0\b', reason: requests failed}
  # SGLang counts an empty answer as a success with all the tokens that it asked for, and a first token after 0 ms.
  - {regex: '^ *Total generated tokens(?: \(retokenized\))?: +0\b', reason: the server generated no token}
  - regex: '^ *Mean TTFT \(ms\): +(?!0\.00\b)\S+ *\n *Median TTFT \(ms\): +0\.00\b'
    reason: most requests got no token, although they count as successful
  # Without a count of failures, the last progress bar that has no title tells how many requests were sent.
  # It begins with a carriage return, and so has no prefix; stripping would move it away from its table.
  - regex: '^ *\d+%\|[^|\n]*\| *\d+/(\d+) \[.*\n(?:(?! *\d+%\||.*Successful requests:).*\n)*.*Successful requests: +(?!\1\b)\d+(?= *$(?!\n.*Failed requests:))'
    strip_prefixes: false
    reason: the successful requests are not as many as the progress bar says were sent
  # Without a bar there are only the arguments. Some datasets do not follow num_prompts.
  - regex: '\A(?![\s\S]*^ *\d+%\|)[\s\S]*?\bnum_prompts=(\d+)\b.*\n(?:(?!.*(?:\bnum_prompts=|Successful requests:)).*\n)*.*Successful requests: +(?!\1\b)\d+(?= *$(?!\n.*Failed requests:))'
    strip_prefixes: false
    reason: the successful requests are not as many as num_prompts; if the dataset sets their number, drop --disable-tqdm
