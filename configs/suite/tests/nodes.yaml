benchmarks:
  checksum:
    tags: [health, quick]
    each_node: true
    command: head -c {{ mebibytes }}M /dev/zero | sha256sum
