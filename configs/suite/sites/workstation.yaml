# One machine, whose /tmp is small.
workers: 1
workdir: /var/tmp
