# STREAM: the best memory bandwidth of each kernel.
metrics:
  bandwidth:
    section: '^ *Function +(?:Best )?Rate \(?(?P<unit>[MG]i?B/s)'
    regex: '^ *(?P<kernel>[A-Za-z]+) ?: +(?P<value>\S+)(?: +\d*\.\d+){3}'
    unit: MB/s
    better: higher
expect: 'Solution Validates'
reject: 'Failed Validation'
