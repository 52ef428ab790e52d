# BabelStream: the best memory bandwidth of each kernel, from its table or --csv.
# A bandwidth of eight digits fills its column, and touches the next.
metrics:
  bandwidth:
    section: '^Function +(?:Max )?(?P<unit>[KMGT]i?B(?:ytes)?/s(?:ec)?)'
    regex: '^(?P<kernel>Copy|Mul|Add|Triad|Dot|Nstream) +(?P<value>\d+\.\d{3}(?=\d\.)|\S+(?= +\d))'
    otherwise:
      - section: '^function,num_times,n_elements,sizeof,max_(?:mbytes|MB)_per_sec'
        regex: &csv '^(?P<kernel>Copy|Mul|Add|Triad|Dot|Nstream),\d+,\d+,\d+,(?P<value>[^,]+),'
      - {section: '^function,.*,sizeof,max_(?:mibytes|MiB)_per_sec', regex: *csv, printed_in: MiB/s}
      - {section: '^function,.*,sizeof,(?:max_)?(?:gbytes|GB)_per_sec', regex: *csv, printed_in: GB/s}
      - {section: '^function,.*,sizeof,(?:max_)?(?:gibytes|GiB)_per_sec', regex: *csv, printed_in: GiB/s}
      - section: '^Running (?P<kernel>triad) '  # --triad-only
        regex: '^Bandwidth \((?P<unit>Gi?B/s)\): +(\S+)'
    reduce: median
    reason: the output has no table of kernels, as text or CSV
    unit: MB/s
    better: higher
reject: {regex: '(?i)validation failed|failed validation', reason: the validation failed}
