# The CPU stand-in for Tensile. Any base image that has sh and awk will do.
ARG base_image=busybox:1.37
FROM ${base_image}
COPY run.sh shard.awk kernels.awk tune.awk /stand-in/
RUN chmod -R a+rX /stand-in
ENTRYPOINT ["sh", "/stand-in/run.sh"]
CMD []
