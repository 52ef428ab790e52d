# pytest-benchmark: the median and mean time of each test, from its table or its JSON in the output.
# --benchmark-columns may move a column, so there is a pattern for each place. Its last branch skips what follows a table.
metrics:
  time:  # the median
    json: &rows 'benchmarks[].merge({fullname: name}, @)'
    by: [name, fullname]
    value: stats.median
    printed_in: s
    otherwise:
      - section: '^(?:-+ benchmark ''(?P<group>.*)'':.*\n)?Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){4}Median\b'
        regex: &fifth '^(?P<name>\S.*?)  ++(?:\S+(?: \(\S+\))? +){4}(?P<value>\d\S*)|^-+\n\n[\s\S]*'
      - section: '^(?:-+ benchmark ''(?P<group>.*)'':.*\n)?Name \(time in (?P<unit>\w+)\) +Median\b'
        regex: &first '^(?P<name>\S.*?)  ++(?P<value>\d\S*)|^-+\n\n[\s\S]*'
      - section: '^(?:-+ benchmark ''(?P<group>.*)'':.*\n)?Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){1}Median\b'
        regex: &second '^(?P<name>\S.*?)  ++(?:\S+(?: \(\S+\))? +){1}(?P<value>\d\S*)|^-+\n\n[\s\S]*'
      - section: '^(?:-+ benchmark ''(?P<group>.*)'':.*\n)?Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){2}Median\b'
        regex: &third '^(?P<name>\S.*?)  ++(?:\S+(?: \(\S+\))? +){2}(?P<value>\d\S*)|^-+\n\n[\s\S]*'
      - section: '^(?:-+ benchmark ''(?P<group>.*)'':.*\n)?Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){3}Median\b'
        regex: &fourth '^(?P<name>\S.*?)  ++(?:\S+(?: \(\S+\))? +){3}(?P<value>\d\S*)|^-+\n\n[\s\S]*'
    qualifiers: [fullname, group]
    unique: true  # the table does not say which class or file a test is from
    reduce: median
    reason: the output has neither JSON nor a table with Median among its first five columns; see --benchmark-columns
    unit: us
    better: lower
  mean_time:
    json: *rows
    by: [name, fullname]
    value: stats.mean
    printed_in: s
    otherwise:
      - {section: '^(?:-+ benchmark ''(?P<group>.*)'':.*\n)?Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){2}Mean\b', regex: *third}
      - {section: '^(?:-+ benchmark ''(?P<group>.*)'':.*\n)?Name \(time in (?P<unit>\w+)\) +Mean\b', regex: *first}
      - {section: '^(?:-+ benchmark ''(?P<group>.*)'':.*\n)?Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){1}Mean\b', regex: *second}
      - {section: '^(?:-+ benchmark ''(?P<group>.*)'':.*\n)?Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){3}Mean\b', regex: *fourth}
      - {section: '^(?:-+ benchmark ''(?P<group>.*)'':.*\n)?Name \(time in (?P<unit>\w+)\) +(?:\S+(?: \(\S+\))? +){4}Mean\b', regex: *fifth}
    qualifiers: [fullname, group]
    unique: true
    reduce: median
    unit: us
    optional: true
reject: {regex: '^(?:=+ )?(?:\d+ \w+, )*\d+ (?:failed|errors?)\b.* in [\d.]+ ?s', reason: a test failed}
