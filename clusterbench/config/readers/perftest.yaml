# perftest (ib_write_bw, ib_read_lat and the like): bandwidth or latency, by message size.
# Server and client may both print a row, hence `reduce`. A pattern's last branch skips the tables that follow.
metrics:
  bandwidth:  # `BW average`
    section: '^ *#bytes +#iterations +BW peak\S+ +BW average\[(?P<unit>Mi?B/sec|Gb/sec)\]'
    regex: '^ *(?P<size>\d+)[ \t]+\d+[ \t]+[\d.]+[ \t]+(?P<value>\S+)|\n *#bytes[\s\S]*'
    printed_in: MiB/s  # its MB is a MiB
    reduce: median
    reason: the output has no table of bandwidth or of latency in microseconds; JSON and cycles (-C) are not read
    unit: MiB/s
    better: higher
    optional: true
  message_rate:
    section: '^ *#bytes +#iterations +BW peak\S+ +BW average\S+ +MsgRate\[Mpps\]'
    regex: '^ *(?P<size>\d+)[ \t]+\d+(?:[ \t]+[\d.]+){2}[ \t]+(?P<value>\S+)|\n *#bytes[\s\S]*'
    reduce: median
    unit: Mpps
    optional: true
  latency:  # `t_typical`, the median; with -D there is only `t_avg`
    section: '^ *#bytes +#iterations +t_min\S+ +t_max\S+ +t_typical\[usec\]'
    regex: '^ *(?P<size>\d+)[ \t]+\d+(?:[ \t]+[\d.]+){2}[ \t]+(?P<value>\S+)|\n *#bytes[\s\S]*'
    otherwise:
      - section: '^ *#bytes +#iterations +t_avg\[usec\]'
        regex: '^ *(?P<size>\d+)[ \t]+\d+[ \t]+(?P<value>\d+\.\d+)|\n *#bytes[\s\S]*'
    reduce: median
    unit: us
    better: lower
    optional: true
  mean_latency:
    section: '^ *#bytes +#iterations .* t_typical\S+ +t_avg\[usec\]'
    regex: '^ *(?P<size>\d+)[ \t]+\d+(?:[ \t]+[\d.]+){3}[ \t]+(?P<value>\S+)|\n *#bytes[\s\S]*'
    reduce: median
    unit: us
    optional: true
  p99_latency:
    section: '^ *#bytes +#iterations .* t_stdev\S+ +99% percentile\[usec\]'
    regex: '^ *(?P<size>\d+)[ \t]+\d+(?:[ \t]+[\d.]+){5}[ \t]+(?P<value>\S+)|\n *#bytes[\s\S]*'
    reduce: median
    unit: us
    optional: true
reject:
  - regex: 'Completion with error|Failed to complete run_iter|VALIDATION: FAILED'
    reason: an operation or the validation failed
  - regex: '^ *(\w+) (BW|Latency) Test\b[\s\S]*?^ *(?!\1 )\w+ \2 Test'
    reason: the rows of two tests would be mixed; run one at a time
