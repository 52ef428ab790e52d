# hyperfine: the mean time of each command, from a hyperfine*.json file, or from text, JSON or CSV in the output.
# One command gives a plain number, so that points whose commands differ can be compared. Several give a table.
metrics:
  time:
    json: &rows 'results[].{command: command, parameters: parameters, mean: mean}'
    by: &by [command, parameters]
    file: hyperfine*.json  # the text has only three or four digits
    otherwise:
      - {json: *rows, by: *by}
      - section: '^Benchmark #?(?P<number>\d+): (?P<command>.*)'
        regex: &mean '^ +Time \((?:mean|abs) .*?\): +(\S+ \S+)'
      - regex: *mean
      - section: '^command,mean,'
        regex: '^"?(?P<command>(?<=").*?(?=",\d)|[^,\n]+)"?,(?P<value>\d[^,]*),'
    qualifiers: [command, parameters, number]
    reduce: median
    reason: neither the output nor a file hyperfine*.json has a mean time; with --style none, export JSON or CSV
    unit: s
    better: lower
reject:  # with --ignore-failure
  - &failed {regex: 'Ignoring non-zero exit code|"exit_codes": *\[[^\]]*(?:[1-9]|null)', reason: a timed command failed}
  - {<<: *failed, file: hyperfine*.json, optional: true}
