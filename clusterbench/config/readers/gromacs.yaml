# GROMACS: the simulated time per day of gmx mdrun, from the output or md.log.
metrics:
  ns_per_day:
    regex: &performance '^ *(?:\(ns/day\).*\nPerformance:|\(Mnbf/s\) +\(\w+\) +\(ns/day\).*\nPerformance: +\S+ +\S+) +(\S+)'
    otherwise: {regex: *performance, file: md.log}
    unit: ns/day
    better: higher
reject:  # constraints that fail mean that the system is blowing up
  - &unstable '^Fatal error:|LINCS WARNING|can ?not be settled'
  - {regex: *unstable, file: md.log, optional: true}
