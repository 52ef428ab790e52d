# iperf3: the rate that the receiver saw over all streams, from text or JSON; also retransmits, or UDP's jitter and loss.
# In text, [SUM] is taken if there is one. A pattern's last branch skips what --get-server-output adds.
metrics:
  bandwidth:
    json: '(end || data).sum_received.bits_per_second || end.sum.bits_per_second'
    printed_in: bit/s
    otherwise:
      - regex: '^\[SUM\](?:\[(?:TX-C|RX-S)\])? .*Bytes +(\S+ \S+/sec) .*receiver|^Server output:[\s\S]*?(?:^iperf Done|\Z)'
        printed_in: MiB/s  # its MBytes are MiB, while its Mbits are decimal
      - regex: '^\[ *\d+\](?:\[(?:TX-C|RX-S)\])? .*Bytes +(\S+ \S+/sec) .*receiver|^Server output:[\s\S]*?(?:^iperf Done|\Z)'
        printed_in: MiB/s
      # For UDP, 3.1 and older print only the sender's rate.
      - regex: '^\[SUM\] .*Bytes +(\S+ \S+/sec) .* ms .*%\) *\n(?!\[|- -)|^Server output:[\s\S]*?(?:^iperf Done|\Z)'
        printed_in: MiB/s
      - regex: '^\[ *\d+\] .*Bytes +(\S+ \S+/sec) .* ms .*%\) *\n\[ *\d+\] Sent '
        printed_in: MiB/s
    reduce: median
    reason: the output has no summary with the receiver's rate, as text or JSON, which the client prints as it ends
    unit: Gbit/s
    better: higher
  reverse_bandwidth:  # from the server to the client, with --bidir
    json: '(end || data).sum_received_bidir_reverse.bits_per_second'
    printed_in: bit/s
    otherwise:
      - {regex: '^\[SUM\]\[RX-C\] .*Bytes +(\S+ \S+/sec) .*receiver', printed_in: MiB/s}
      - {regex: '^\[ *\d+\]\[RX-C\] .*Bytes +(\S+ \S+/sec) .*receiver', printed_in: MiB/s}
    reduce: median
    unit: Gbit/s
    better: higher
    optional: true
  retransmits:
    json: '(end || data).sum_sent.retransmits'
    otherwise:
      - regex: '^\[SUM\](?:\[TX-C\])? .*/sec +(\d+) +sender|^Server output:[\s\S]*?(?:^iperf Done|\Z)'
      - regex: '^\[ *\d+\](?:\[TX-C\])? .*/sec +(\d+) +sender|^Server output:[\s\S]*?(?:^iperf Done|\Z)'
    reduce: median
    optional: true
  jitter:
    json: 'end.sum.jitter_ms || data.sum_received.jitter_ms'
    otherwise:
      - regex: '^\[SUM\](?:\[(?:TX-C|RX-S)\])? .*/sec +(\S+ ms) .*%\) *(?:receiver|\n(?!\[|- -))|^Server output:[\s\S]*?(?:^iperf Done|\Z)'
      - regex: '^\[ *\d+\](?:\[(?:TX-C|RX-S)\])? .*/sec +(\S+ ms) .*%\) *(?:receiver|\n\[ *\d+\] Sent )|^Server output:[\s\S]*?(?:^iperf Done|\Z)'
    reduce: median
    unit: ms
    optional: true
  loss:
    json: 'end.sum.lost_percent || data.sum_received.lost_percent'
    otherwise:
      - regex: '^\[SUM\](?:\[(?:TX-C|RX-S)\])? .* ms .*\((\S+%)\) *(?:receiver|\n(?!\[|- -))|^Server output:[\s\S]*?(?:^iperf Done|\Z)'
      - regex: '^\[ *\d+\](?:\[(?:TX-C|RX-S)\])? .* ms .*\((\S+%)\) *(?:receiver|\n\[ *\d+\] Sent )|^Server output:[\s\S]*?(?:^iperf Done|\Z)'
    reduce: median
    unit: '%'
    optional: true
reject:  # with -J, some versions exit with 0 even so
  regex: '^iperf3: (?:error|interrupt)|"error":\s*"|"event":\s*"error"'
  reason: iperf3 failed or was interrupted
