import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import NOBODY, Project


def make_project(user):
    # Not pytest's tmp_path, whose parents are closed to other users.
    top = Path(tempfile.mkdtemp(prefix="e2e-", dir="/tmp"))
    top.chmod(0o755)
    yield Project(top, user)
    shutil.rmtree(top, ignore_errors=True)


@pytest.fixture
def project():
    yield from make_project(None)


@pytest.fixture(params=["root", "user"])
def any_user_project(request):
    """Runs the test once as root and once as an ordinary user."""
    if os.geteuid() != 0 and request.param == "root":
        pytest.skip("the tests do not run as root")
    yield from make_project(NOBODY if os.geteuid() == 0 and request.param == "user" else None)
