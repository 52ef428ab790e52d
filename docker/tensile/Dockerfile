# Tensile and its client, for tuning on AMD GPUs. Building needs internet access, but no GPU.
# Written from Tensile's build instructions; it has not been built, or run on a GPU.
ARG base_image=rocm/dev-ubuntu-24.04:7.2.4
FROM ${base_image}

USER root
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        build-essential ca-certificates cmake git libboost-filesystem-dev libboost-program-options-dev \
        libdrm-dev libmsgpack-cxx-dev libmsgpack-dev libomp-dev pkg-config python3-venv \
 && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/venv/bin:/opt/rocm/bin:${PATH}

ARG tensile_fork=ROCm
ARG tensile_branch=develop
# Docker caches the clone, so name a commit to get a newer one.
ARG tensile_commit=HEAD
# Default: rocm-libraries for ROCm, which has moved Tensile there; Tensile for any other fork.
ARG tensile_repository=
COPY install.sh /tmp/install.sh
RUN bash /tmp/install.sh "${tensile_fork}" "${tensile_branch}" "${tensile_commit}" "${tensile_repository}"

# The container runs as whoever submits the job. This only gives that number a name.
ARG user_uid=1000
RUN getent passwd "${user_uid}" || useradd --no-log-init --uid "${user_uid}" tensile

COPY run.sh /Tensile/bin/run.sh
RUN chmod 755 /Tensile/bin/run.sh
ENTRYPOINT ["/Tensile/bin/run.sh"]
CMD []
