# fio 2 and 3: bandwidth, IOPS and mean latency by job and operation, from text or JSON in the output or a *.json file.
# The clones that numjobs makes are added up, and their latencies averaged.
metrics:
  bandwidth:
    json: &rows >-
      (jobs || client_stats)[].[
        {job: jobname, operation: 'read', stats: read}, {job: jobname, operation: 'write', stats: write},
        {job: jobname, operation: 'trim', stats: trim}, {job: jobname, operation: 'mixed', stats: mixed}
      ][] | [?stats.io_bytes > `0`]
    by: &by [job, operation]
    value: stats.bw
    printed_in: KiB/s
    otherwise:
      - section: &job '^(?P<job>\S.*?): \(groupid='
        regex: '^ +(?P<operation>read|write|trim|mixed) ?: (?:IOPS=\S+ BW=(?:\S+ \((?=[\d.]+[kKMGT]iB))?|io=.*, bw= *)(?P<value>[\d.,]+ ?\w*B/s)'
        printed_in: KiB/s  # fio 2's KB is a KiB
      - {json: *rows, by: *by, value: stats.bw, printed_in: KiB/s, file: '*.json'}
    reduce: sum
    reason: there is no report as text or JSON; terse output (--minimal) is not read, so use --output-format=json
    unit: MiB/s
    better: higher
  iops:
    json: *rows
    by: *by
    value: stats.iops
    otherwise:
      - section: *job
        regex: '^ +(?P<operation>read|write|trim|mixed) ?: (?:IOPS|io=.*, iops)=(?!0, BW=0 ) *(?P<value>\S+?) ?, '
      - {json: *rows, by: *by, value: stats.iops, file: '*.json'}
    reduce: sum
    unit: IOPS
    better: higher
  latency:  # from submission to completion; absent with gtod_reduce
    json: &timed >-
      (jobs || client_stats)[].[
        {job: jobname, operation: 'read', stats: read}, {job: jobname, operation: 'write', stats: write},
        {job: jobname, operation: 'trim', stats: trim}, {job: jobname, operation: 'mixed', stats: mixed}
      ][] | [].{job: job, operation: operation, mean: stats.lat_ns.mean || stats.lat.mean, unit: stats.lat_ns && 'ns' || 'us'}
      | [?mean > `0`]
    by: *by
    value: mean
    unit_from: unit
    otherwise:
      - section: *job
        regex: '^ +(?P<operation>read|write|trim|mixed) ?: (?:IOPS|io)=(?!0, BW=0 ).*\n(?: +[sc]lat \(.*\n)* +lat \((?P<unit>[num]sec)\): .*avg= *(?P<value>[\d.]+)'
      - {json: *timed, by: *by, value: mean, unit_from: unit, file: '*.json'}
    reduce: mean
    reason: fio measured no latency, as under gtod_reduce
    unit: us
    better: lower
    optional: true
reject:
  - &error {regex: '\): err= *[1-9]|^ *"error" : [1-9]|^verify: bad|verify failed', reason: a job or its verification failed}
  - {<<: *error, file: '*.json', optional: true}
  # These would be added up, although they did not run at the same time.
  - regex: '^(\S.*?): \(groupid=(\d+),(?>[\s\S]*?^(?=\S.*: \(groupid=|Run status))(?!\1: \(groupid=\2,)[\s\S]*?^\1: \(groupid='
    reason: &why a job is reported twice; rename it, drop --status-interval, or use `repeats` to run fio again
  - &twice
    regex: '("jobname" : ".*",)\s+"groupid" : (\d+),(?>[\s\S]*?(?="jobname"|"fio version"))(?!\1\s+"groupid" : \2,)[\s\S]*?\1'
    reason: *why
  - {<<: *twice, file: '*.json', optional: true}
