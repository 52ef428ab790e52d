# LAMMPS: the speed of the input's last run, from the output or log.lammps.
# Earlier runs usually only prepare the system.
metrics:
  loop_time:
    regex: &loop '^Loop time of (\S+) on \d+ procs .*for [1-9]\d* steps'
    otherwise: {regex: *loop, file: log.lammps}
    reduce: last
    unit: s
    better: lower
  timesteps_per_second:
    regex: &steps '^Performance:.* (\S+) timesteps/s'
    otherwise: {regex: *steps, file: log.lammps}
    reduce: last
    unit: timesteps/s
    better: higher
    optional: true
  ns_per_day:  # not in Lennard-Jones units
    regex: &days '^Performance: +(\S+) ns/day'
    otherwise: {regex: *days, file: log.lammps}
    reduce: last
    unit: ns/day
    better: higher
    optional: true
reject:
  - &error '^ERROR\b|^WARNING: Lost atoms'
  - {regex: *error, file: log.lammps, optional: true}
