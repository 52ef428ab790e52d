# hyperfine: the mean time of each command, from a hyperfine*.json file, or from text, JSON or CSV in the output.
# One command gives a plain number, so that points whose commands differ can be compared. Several give a table.
metrics:
  time:
    json: &one '!(results[1]) && results[0].mean || `[]`'
    file: hyperfine*.json  # the text has only three or four digits
    otherwise:
      - {json: results, by: command, value: mean, file: hyperfine*.json}
      - json: *one
      - {json: results, by: command, value: mean}
      - regex: '\A(?![\s\S]*^Benchmark #?2: )[\s\S]*?^ +Time \((?:mean|abs) .*?\): +(\S+ \S+)(?![\s\S]*^ +Time \()'
      - section: '^Benchmark #?\d+: (?P<command>.*)'
        regex: '^ +Time \((?:mean|abs) .*?\): +(\S+ \S+)'
      - regex: '^command,mean,.*\n(?:".*"|[^,\n]*),([^,]+),.*\s*\Z'
      - section: '^command,mean,'
        regex: '^"?(?P<command>(?<=").*?(?=",\d)|[^,\n]+)"?,(?P<value>\d[^,]*),'
    unit: s
    better: lower
reject:  # with --ignore-failure
  - &failed 'Ignoring non-zero exit code|"exit_codes": *\[[^\]]*(?:[1-9]|null)'
  - {regex: *failed, file: hyperfine*.json, optional: true}
