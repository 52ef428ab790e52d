# A benchmark in a container: the image is built here, exported into the run, and loaded on the nodes.
name: image
image:
  build: .                            # the folder with the Dockerfile; or {ref: name:tag}, or {archive: file}
  args: {base_image: 'busybox:1.37'}  # a parameter here would give one image for each of its values
command: "{{ tool }} </data/numbers | wc -c"
params: {tool: [gzip, bzip2]}
repeats: 6
metrics:
  seconds: {}                         # named, so that it is shown beside the other. Container start is not in it
  compressed: {regex: '^ *(\d+)$', unit: B, better: lower}
