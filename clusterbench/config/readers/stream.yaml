# STREAM: the best memory bandwidth of each kernel.
metrics:
  bandwidth:
    section: '^ *Function +(?:Best )?Rate \(?(?P<unit>[MG]i?B/s)'
    regex: '^ *(?P<kernel>[A-Za-z]+) ?: +(?P<value>\S+)(?: +\d*\.\d+){3}'
    reduce: median
    reason: the output has no table of kernels with their rates
    unit: MB/s
    better: higher
expect: {regex: Solution Validates, reason: STREAM did not say that its solution validates}
reject: {regex: Failed Validation, reason: the validation failed}
