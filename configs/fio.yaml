# Random writes with fio, over block sizes, read from its JSON.
name: fio
command: |
  fio --name=write --rw=randwrite --bs={{ block }} --size=32m --end_fsync=1 \
      --output-format=json --output=fio.json
# workdir: /scratch      # the file system under test. Default: the node's temporary folder
params: {block: [4k, 64k, 1m]}
repeats: 6
timeout: 5m
metrics:                 # "iops" stands in three places of the JSON, so a regex would not do
  iops: {json: 'jobs[0].write.iops', file: fio.json, unit: IO/s, better: higher}
  bandwidth: {json: 'jobs[0].write.bw', file: fio.json, unit: KiB/s, better: higher}
