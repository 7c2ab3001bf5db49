import tempfile
from pathlib import Path

import pytest
from harness.programs import Machine


@pytest.fixture
def machine(tmp_path):
    # Not under tmp_path, which is too long for a socket's address.
    with tempfile.TemporaryDirectory(prefix="tgp-", dir="/tmp") as runtime_dir:
        machine = Machine(tmp_path, Path(runtime_dir))
        yield machine
        machine.close()


@pytest.fixture
def served(machine):
    """The machine with its daemon running."""
    machine.start_daemon()
    return machine
