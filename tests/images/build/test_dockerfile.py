import pytest

from clusterbench.images.build.dockerfile import base_images, needs_buildkit


@pytest.mark.parametrize(
    "text",
    [
        "# escape=\\\n#syntax = docker/dockerfile:1\nFROM a",
        "run \\\n  # why\n  --mount=type=cache,target=/c make",
        "COPY --from=a --chmod=755 a b",
        "COPY --link a b",
        "RUN <<EOF\nmake\nEOF",
        "RUN python3 - <<-'END'\nEND",
        "FROM --platform=$BUILDPLATFORM a",
        "ARG TARGETARCH",
        "ADD https://example.org/a.git#v1 /a",
    ],
)
def test_what_only_buildkit_understands_is_noticed(text):
    assert needs_buildkit(text)


def test_a_plain_dockerfile_needs_no_buildkit():
    assert not needs_buildkit("""FROM a
# syntax=too-late
# RUN --mount=type=cache
ARG TARGETS
COPY --from=b --chown=1 a b
RUN make --mount=x && echo $((1 << 2)) && cat <<<word
""")


def test_base_images_are_found_through_arguments_and_stages():
    text = """ARG REGISTRY="r.example:5000" TAG
ARG BASE=${REGISTRY}/base:${TAG:-1}
FROM $BASE AS Build
FROM --platform=$BUILDPLATFORM tools${TAG:+-new} as tools
FROM build
FROM scratch
COPY --from=0 a b
COPY --from=tools a b
COPY --from=data:2 a b
RUN --mount=type=bind,from=more,target=/m true
"""
    arm = "linux/arm64"
    expected = [("r.example:5000/base:1", arm), ("tools", None), ("data:2", arm), ("more", arm)]
    assert list(base_images(text, {}, arm)) == expected
    assert list(base_images(text, {"TAG": "7"}, None))[:2] == [("r.example:5000/base:7", None), ("tools-new", None)]
