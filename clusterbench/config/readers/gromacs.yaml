# GROMACS: the simulated time per day of gmx mdrun, from the output or md.log.
metrics:
  ns_per_day:
    regex: &performance '^ *(?:\(ns/day\).*\nPerformance:|\(Mnbf/s\) +\(\w+\) +\(ns/day\).*\nPerformance: +\S+ +\S+) +(\S+)'
    otherwise: {regex: *performance, file: md.log}
    reduce: median
    reason: neither the output nor md.log has a Performance line, which mdrun prints as it ends
    unit: ns/day
    better: higher
reject:  # constraints that fail mean that the system is blowing up
  - &unstable {regex: '^Fatal error:|LINCS WARNING|can ?not be settled', reason: mdrun reports an error or a failed constraint}
  - {<<: *unstable, file: md.log, optional: true}
