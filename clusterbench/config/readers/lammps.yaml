# LAMMPS: the speed of the input's last run, from the output or log.lammps.
# Earlier runs usually only prepare the system. A minimization counts only if there is no run.
# All metrics are of one loop, so a rate is not read if another run follows it.
metrics:
  loop_time:
    regex: &run '^Loop time of (\S+) on \d+ procs .*for [1-9]\d* steps.*\n(?!\s*(?:.*CPU use.*\s*)?Minimization stats)'
    otherwise:
      - {regex: *run, file: log.lammps}
      - regex: &any '^Loop time of (\S+) on \d+ procs .*for [1-9]\d* steps'
      - {regex: *any, file: log.lammps}
    reduce: last
    reason: neither the output nor log.lammps has the loop time of a run with at least one step
    unit: s
    better: lower
  timesteps_per_second:
    regex: &steps '^Performance:.* (\S+) timesteps/s(?![\s\S]*?^Loop time of \S+ on \d+ procs .*for [1-9]\d* steps.*\n(?!\s*(?:.*CPU use.*\s*)?Minimization stats))'
    otherwise: {regex: *steps, file: log.lammps}
    reduce: last
    unit: timesteps/s
    better: higher
    optional: true
  ns_per_day:  # not in Lennard-Jones units
    regex: &days '^Performance: +(\S+) ns/day(?![\s\S]*?^Loop time of \S+ on \d+ procs .*for [1-9]\d* steps.*\n(?!\s*(?:.*CPU use.*\s*)?Minimization stats))'
    otherwise: {regex: *days, file: log.lammps}
    reduce: last
    unit: ns/day
    better: higher
    optional: true
reject:
  - &error {regex: '^ERROR\b|^WARNING: Lost atoms', reason: LAMMPS reports an error or lost atoms}
  - {<<: *error, file: log.lammps, optional: true}
