# The input benchmarks: InputOnly, GpuLoad and the plain drain. Build it from the top of the clusterbench folder:
#   docker build -f docker/pipemode/Dockerfile --build-arg base_image=python:3.12-slim .
# The base needs Python 3.10 or newer as python3. To test a reader, add its sdist with `image.packages`.
ARG base_image=python:3.12-slim
FROM ${base_image}
USER 0

# A pip requirement, such as tensorflow-cpu==2.22.0, or tensorflow[and-cuda] for GpuLoad.
# Default: the base's own TensorFlow, else the newest. A base that has everything needs no network.
ARG tensorflow=
RUN set -e; \
    has() { python3 -c "import importlib.util, sys; sys.exit(not importlib.util.find_spec('$1'))"; }; \
    add() { PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir "$1"; }; \
    if [ -n "${tensorflow}" ]; then add "${tensorflow}"; fi; \
    has tensorflow || add tensorflow; \
    has google_crc32c || add google-crc32c

# Only the benchmarks, which need none of clusterbench's other dependencies.
COPY clusterbench/__init__.py clusterbench/errors.py clusterbench/version.py /opt/clusterbench/clusterbench/
COPY clusterbench/datasets/*.py /opt/clusterbench/clusterbench/datasets/
RUN set -e; \
    chmod -R a+rX /opt/clusterbench; \
    site=$(python3 -c "import sysconfig; print(sysconfig.get_path('purelib'))"); \
    mkdir -p "${site}"; \
    echo /opt/clusterbench > "${site}/clusterbench.pth"; \
    python3 -m clusterbench.datasets.benchmarks --help > /dev/null

ENTRYPOINT ["python3", "-m", "clusterbench.datasets.benchmarks"]
CMD ["input-only"]
