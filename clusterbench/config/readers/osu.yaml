# OSU Micro-Benchmarks: latency, bandwidth or message rate, by message size.
# If one output holds different tests, `test` tells them apart. A pattern's last branch skips the tests that follow.
metrics:
  latency:  # of a collective, the average over the ranks; of a non-blocking one, `Overall`
    section: '\A(?!(?>[\s\S]*?^(# OSU .*\n))[\s\S]*?^(?!\1)# OSU )[\s\S]*?^# Size +(?:(?:Avg |Average )?Latency|Overall) ?\(us\)'
    regex: &row '^ *(?P<size>\d+) +(?P<value>\d+\.\d+|-?nan|inf)(?!\S)'
    otherwise:
      - section: '\A(?!(?>[\s\S]*?^(# OSU .*\n))[\s\S]*?^(?!\1)# OSU )[\s\S]*?^#? *(?:Avg Latency|Overall) ?\(us\)'  # a barrier has no size
        regex: '^ *(\d+\.\d+)(?!\S)'
      - section: '^# OSU (?P<test>.+?)(?: Test)?(?: v[\d.]+)?\n(?:(?!# OSU )#.*\n|\n)*?#? *(?:Size +)?(?:(?:Avg |Average )?Latency|Overall) ?\(us\)'
        regex: '^(?P<size>\d*) +(?P<value>\d+\.\d+|-?nan|inf)(?!\S)|^# OSU [\s\S]*'
    reduce: median
    reason: the output has no table of latency or bandwidth; those of osu_init and osu_mbw_mr -V are not read
    unit: us
    better: lower
    optional: true
  bandwidth:
    section: '\A(?!(?>[\s\S]*?^(# OSU .*\n))[\s\S]*?^(?!\1)# OSU )[\s\S]*?^# Size +(?:(?:Bi-)?Bandwidth ?\()?MB/s'
    regex: *row
    otherwise:
      - section: '^# OSU (?P<test>.+?)(?: Test)?(?: v[\d.]+)?\n(?:(?!# OSU )#.*\n|\n)*?# Size +(?:(?:Bi-)?Bandwidth ?\()?MB/s'
        regex: '^ *(?P<size>\d+) +(?P<value>\d+\.\d+|-?nan|inf)(?!\S)|^# OSU [\s\S]*'
    reduce: median
    unit: MB/s
    better: higher
    optional: true
  message_rate:
    section: '^# Size +MB/s +Messages/s'
    regex: '^ *(?P<size>\d+) +\d+\.\d+ +(?P<value>\S+)|^# OSU [\s\S]*'
    reduce: median
    unit: messages/s
    better: higher
    optional: true
reject:
  - {regex: '^ *\d[\d. ]* Fail\b|DATA VALIDATION ERROR', reason: the validation failed}  # with -c
  - regex: '^# Datatype: (\w+)\b.*\n(?:(?!# OSU ).*\n)*?# Datatype: (?!\1\b)'
    reason: the rows of two datatypes would be mixed; run one at a time
