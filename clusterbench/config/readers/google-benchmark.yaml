# Google Benchmark: the time per iteration of each benchmark, from console, JSON or CSV output.
# Repetitions give their median. A row with an error is reported as such, and a skipped one is left out.
metrics:
  real_time:
    json: &rows >-
      benchmarks[?!skipped && (error_occurred || real_time != null)
        && (aggregate_name == 'median' || (run_type != 'aggregate' && !ends_with(name, '_stddev')))]
      .merge(@, {name: run_name || name})
    by: name
    value: real_time
    unit_from: time_unit
    # Of the rows _mean, _median and _stddev, the second is read. A pattern's end skips the statistics that follow, such as
    # _p50: rows with the median's count that do not begin another benchmark.
    otherwise:
      - regex: '^(?P<name>\S.*?)(?<! )(?<!_stddev)(_mean .*\n(?P=name)_median(?= .*\n(?P=name)_stddev))? +(?P<value>[\d.e+]+ [num]?s(?= +[\d.e+]+ [num]?s +(\d+))|ERROR OCCURRED.*)(?(2)(?:.*\n(?P=name)_(?!\S*_mean .*\n.*_median )(\S+)(?: +\S+ \S+){2} +\4\b(?!.*\n(?P=name)_\5 ))*)'
      - regex: '^"(?P<name>.+?)(?<!_stddev)(?<!_cv)(_mean",.*\n"(?P=name)_median(?=",.*\n"(?P=name)_stddev))?",(?:(\d+),|,+(?=true,))(?P<value>true,.*|[^,]+)(?:,[^,]+,(?P<unit>[num]?s),|$)(?(2)(?:.*\n"(?P=name)_(?![^"]*_mean",.*\n.*_median")([^"]+)",\3,(?!.*\n"(?P=name)_\6"))*)'
    reason: the output has no benchmark with a time, as console text, JSON or CSV
    reduce: median
    unit: ns
    better: lower
  cpu_time:
    json: *rows
    by: name
    value: cpu_time
    unit_from: time_unit
    otherwise:
      - regex: '^(?P<name>\S.*?)(?<! )(?<!_stddev)(_mean .*\n(?P=name)_median(?= .*\n(?P=name)_stddev))? +[\d.e+]+ [num]?s +(?P<value>[\d.e+]+ [num]?s) +(\d+)(?(2)(?:.*\n(?P=name)_(?!\S*_mean .*\n.*_median )(\S+)(?: +\S+ \S+){2} +\4\b(?!.*\n(?P=name)_\5 ))*)'
      - regex: '^"(?P<name>.+?)(?<!_stddev)(?<!_cv)(_mean",.*\n"(?P=name)_median(?=",.*\n"(?P=name)_stddev))?",(\d+),[^,]+,(?P<value>[^,]+),(?P<unit>[num]?s),(?(2)(?:.*\n"(?P=name)_(?![^"]*_mean",.*\n.*_median")([^"]+)",\3,(?!.*\n"(?P=name)_\6"))*)'
    reduce: median
    unit: ns
