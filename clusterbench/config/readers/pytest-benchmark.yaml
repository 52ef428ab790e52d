# pytest-benchmark: the median and mean time of each test, from its table or its JSON in the output.
# --benchmark-columns may move a column, so there is a pattern for each place. Its last branch skips what follows a table.
metrics:
  time:  # the median
    json: benchmarks
    by: name
    value: stats.median
    printed_in: s
    otherwise:
      - section: '^Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){4}Median\b'
        regex: &fifth '^(?P<name>\S.*?)  ++(?:\S+(?: \(\S+\))? +){4}(?P<value>\d\S*)|^-+\n\n[\s\S]*'
      - section: '^Name \(time in (?P<unit>\w+)\) +Median\b'
        regex: &first '^(?P<name>\S.*?)  ++(?P<value>\d\S*)|^-+\n\n[\s\S]*'
      - section: '^Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){1}Median\b'
        regex: &second '^(?P<name>\S.*?)  ++(?:\S+(?: \(\S+\))? +){1}(?P<value>\d\S*)|^-+\n\n[\s\S]*'
      - section: '^Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){2}Median\b'
        regex: &third '^(?P<name>\S.*?)  ++(?:\S+(?: \(\S+\))? +){2}(?P<value>\d\S*)|^-+\n\n[\s\S]*'
      - section: '^Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){3}Median\b'
        regex: &fourth '^(?P<name>\S.*?)  ++(?:\S+(?: \(\S+\))? +){3}(?P<value>\d\S*)|^-+\n\n[\s\S]*'
    unit: us
    better: lower
  mean_time:
    json: benchmarks
    by: name
    value: stats.mean
    printed_in: s
    otherwise:
      - {section: '^Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){2}Mean\b', regex: *third}
      - {section: '^Name \(time in (?P<unit>\w+)\) +Mean\b', regex: *first}
      - {section: '^Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){1}Mean\b', regex: *second}
      - {section: '^Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){3}Mean\b', regex: *fourth}
    unit: us
    optional: true
reject: '^(?:=+ )?(?:\d+ \w+, )*\d+ (?:failed|errors?)\b.* in [\d.]+ ?s'
