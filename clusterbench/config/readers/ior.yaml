# IOR: the mean bandwidth and operation rate of writing and reading, from its summary as text, JSON or CSV.
# If a script holds several tests, `test` tells them apart.
metrics:
  bandwidth:
    section: &several '^Summary of all tests:\n(?=(?:.+\n)*?(?:write|read)(?: +(?:\d+\.\d+|NA))+ +[1-9]\d* )'
    regex: '^(?P<operation>write|read)(?: +\d+\.\d+){2} +(?P<value>\S+)(?: +(?:\d+\.\d+|NA))+ +(?P<test>\d+) '
    otherwise:
      - section: '^Summary of all tests:\nOperation +Max\(MiB\)'
        regex: &mean '^(?P<operation>write|read)(?: +\d+\.\d+){2} +(?P<value>\S+)|\n\n[\s\S]*'
      - {section: '^Operation +Max ?\(MiB\)', regex: *mean}  # IOR 2
      - json: &tests 'summary[?TestID > `0`] && summary[].merge(@, {test: TestID}) || `[]`'
        by: [operation, test]
        value: bwMeanMIB
      - {json: summary, by: operation, value: bwMeanMIB}
      - {section: '^access,bw\(MiB/s\)', regex: '^(?P<operation>write|read),(?P<value>[^,]+),'}
    reduce: median
    reason: the output has no summary of the tests as text, JSON or CSV, which IOR prints as it ends
    unit: MiB/s
    better: higher
  iops:
    section: *several
    regex: '^(?P<operation>write|read)(?: +\d+\.\d+){6} +(?P<value>\d+\.\d+)(?: +(?:\d+\.\d+|NA))+ +(?P<test>\d+) '
    otherwise:
      - section: '^Summary of all tests:\nOperation .* Mean\(OPs\)'
        regex: &operations '^(?P<operation>write|read)(?: +\d+\.\d+){6} +(?P<value>\S+)|\n\n[\s\S]*'
      - {section: '^Operation .* Mean ?\(OPs\)', regex: *operations}
      - {json: *tests, by: [operation, test], value: OPsMean}
      - {json: summary, by: operation, value: OPsMean}
      - {section: '^access,bw\(MiB/s\),IOPS', regex: '^(?P<operation>write|read),[^,]+,(?P<value>[^,]+),'}
    reduce: median
    unit: IOPS
    optional: true
reject:
  regex: '(?i:incorrect data on|data check error)|FAILED comparison|^(?:ior )?ERROR\b'  # with -W or -R
  reason: IOR reports incorrect data or an error
