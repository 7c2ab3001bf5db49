import pytest
from harness.programs import REPO, run


@pytest.fixture(scope="session")
def debs():
    """{(package, architecture): file}, as scripts/package makes them."""
    files = run(REPO / "scripts/package", timeout=None).stdout.splitlines()
    names = [file.rsplit("/", 1)[1].removesuffix(".deb").split("_") for file in files]
    return {(name[0], name[2]): file for name, file in zip(names, files, strict=True)}
