# MLPerf Inference: LoadGen's summary of any scenario, from the output or mlperf_log_summary.txt.
# A time of 0 was not recorded, and is left out.
metrics:
  samples_per_second:  # Offline, and those completed in Server
    regex: &samples '^ *(?:Completed samples|Samples) per second *: *(\S+)'
    otherwise: {regex: *samples, file: &summary mlperf_log_summary.txt}
    reduce: median
    reason: neither the output nor mlperf_log_summary.txt has it; an accuracy run has no results, and a stream no such rate
    unit: samples/s
    better: higher
    optional: true
  scheduled_samples_per_second:  # the load of Server
    regex: &scheduled '^ *Scheduled samples per second *: *(\S+)'
    otherwise: {regex: *scheduled, file: *summary}
    reduce: median
    unit: samples/s
    optional: true
  queries_per_second:  # SingleStream
    regex: &queries '^ *QPS w/ loadgen overhead *: *(\S+)'
    otherwise: {regex: *queries, file: *summary}
    reduce: median
    unit: queries/s
    better: higher
    optional: true
  tokens_per_second:
    regex: &tokens '^ *(?:(?:Completed tokens|Tokens) per second(?: \(inferred\))?|TPS w/ loadgen overhead) *: *(\S+)'
    otherwise: {regex: *tokens, file: *summary}
    reduce: median
    unit: tokens/s
    better: higher
    optional: true
  early_stopping_latency: &time  # the estimate at the scenario's percentile, in SingleStream and MultiStream
    regex: &early '^ *Early Stopping Result: *\n(?: *\* .*\n)*? *\* Early stopping [\d.]+th percentile estimate: (\d+)'
    printed_in: ns
    otherwise: {regex: *early, file: *summary, printed_in: ns}
    reduce: median
    unit: ms
    better: lower
    optional: true
  mean_latency:
    <<: *time
    regex: &mean_latency '^ *Mean latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *mean_latency, file: *summary, printed_in: ns}
  median_latency:
    <<: *time
    regex: &median_latency '^ *50\.00 percentile latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *median_latency, file: *summary, printed_in: ns}
  p90_latency:
    <<: *time
    regex: &p90_latency '^ *90(?:\.0+)?(?:th)? percentile latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p90_latency, file: *summary, printed_in: ns}
  p95_latency:
    <<: *time
    regex: &p95_latency '^ *95\.00 percentile latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p95_latency, file: *summary, printed_in: ns}
  p99_latency:
    <<: *time
    regex: &p99_latency '^ *99(?:\.0+)?(?:th)? percentile latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p99_latency, file: *summary, printed_in: ns}
  p999_latency:
    <<: *time
    regex: &p999_latency '^ *99\.90 percentile latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p999_latency, file: *summary, printed_in: ns}
  mean_ttft:
    <<: *time
    regex: &mean_ttft '^ *Mean First Token latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *mean_ttft, file: *summary, printed_in: ns}
  median_ttft:
    <<: *time
    regex: &median_ttft '^ *50\.00 percentile first token latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *median_ttft, file: *summary, printed_in: ns}
  p90_ttft:
    <<: *time
    regex: &p90_ttft '^ *90\.00 percentile first token latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p90_ttft, file: *summary, printed_in: ns}
  p95_ttft:
    <<: *time
    regex: &p95_ttft '^ *95\.00 percentile first token latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p95_ttft, file: *summary, printed_in: ns}
  p99_ttft:
    <<: *time
    regex: &p99_ttft '^ *99\.00 percentile first token latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p99_ttft, file: *summary, printed_in: ns}
  p999_ttft:
    <<: *time
    regex: &p999_ttft '^ *99\.90 percentile first token latency \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p999_ttft, file: *summary, printed_in: ns}
  mean_tpot:
    <<: *time
    regex: &mean_tpot '^ *Mean Time (?:per|to) Output Token \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *mean_tpot, file: *summary, printed_in: ns}
  median_tpot:
    <<: *time
    regex: &median_tpot '^ *50\.00 percentile time (?:per|to) output token \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *median_tpot, file: *summary, printed_in: ns}
  p90_tpot:
    <<: *time
    regex: &p90_tpot '^ *90\.00 percentile time (?:per|to) output token \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p90_tpot, file: *summary, printed_in: ns}
  p95_tpot:
    <<: *time
    regex: &p95_tpot '^ *95\.00 percentile time (?:per|to) output token \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p95_tpot, file: *summary, printed_in: ns}
  p99_tpot:
    <<: *time
    regex: &p99_tpot '^ *99\.00 percentile time (?:per|to) output token \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p99_tpot, file: *summary, printed_in: ns}
  p999_tpot:
    <<: *time
    regex: &p999_tpot '^ *99\.90 percentile time (?:per|to) output token \(ns\) *: *([1-9]\d*)'
    otherwise: {regex: *p999_tpot, file: *summary, printed_in: ns}
reject:  # LoadGen leaves the exit status alone
  - &invalid {regex: 'Result is *: *INVALID', reason: LoadGen calls its result invalid}
  - &unjudged {regex: '^ *Scenario *: .*\n *Mode *: (?![\s\S]*Result is *: *VALID)', reason: a summary has no verdict}
  - &errors {regex: '^ *\d+ ERRORS? encountered', reason: LoadGen reports errors in mlperf_log_detail.txt}
  - &mixed
    regex: '^ *Scenario : (\w.*\w) *$[\s\S]*?^ *Scenario : (?!\1 *$)'
    reason: the results of two scenarios would be mixed; run one at a time
  - &old
    regex: '^ *Samples per query :'
    reason: this is the former MultiStream, whose result is a number of streams, and it is not read
  - {<<: *invalid, file: *summary, optional: true}
  - {<<: *unjudged, file: *summary, optional: true}
  - {<<: *errors, file: *summary, optional: true}
  - {<<: *mixed, file: *summary, optional: true}
  - {<<: *old, file: *summary, optional: true}
