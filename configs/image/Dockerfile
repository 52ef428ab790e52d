ARG base_image
FROM ${base_image}
RUN mkdir /data && seq 500000 >/data/numbers
