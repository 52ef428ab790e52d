# Random writes with fio, over block sizes, read from its JSON.
name: fio
command: fio --name=write --rw=randwrite --bs={{ block }} --size=32m --end_fsync=1 --output-format=json
reader: fio              # bandwidth, iops and latency, and fio's own errors
# workdir: /scratch      # the file system under test. Default: the node's temporary folder
params: {block: [4k, 64k, 1m]}
repeats: 6
timeout: 5m
