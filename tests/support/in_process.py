"""Runs the command line in the test's own process, which spares the imports."""

import signal
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from unittest.mock import patch

import pytest

from layoutfuzz.cli.main import main
from tests.support.command import Done


def invoke(folder, *arguments):
    out, err = StringIO(), StringIO()
    with (
        chdir(folder),
        redirect_stdout(out),
        redirect_stderr(err),
        patch("sys.argv", ["layoutfuzz", *map(str, arguments)]),
        patch.object(signal, "signal"),
        pytest.raises(SystemExit) as stopped,
    ):
        main()
    assert "Traceback" not in err.getvalue(), err.getvalue()
    return Done(stopped.value.code, out.getvalue(), err.getvalue(), None)
