"""The metadata is in pyproject.toml. This puts configs/ and docker/ inside the installed package."""

from setuptools import find_namespace_packages, setup

SHIPPED = {"clusterbench.configs": "configs", "clusterbench.docker": "docker"}

setup(
    packages=[*find_namespace_packages(include=["clusterbench*"], exclude=["*.__pycache__"]), *SHIPPED],
    package_dir={"clusterbench": "clusterbench", **SHIPPED},
    package_data={"": ["*"], **{package: ["**/*"] for package in SHIPPED}},
    exclude_package_data={"": ["*.pyc"]},
)
