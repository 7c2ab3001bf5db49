"""The packaged plug-in in other releases of GStreamer than it was built with."""

import glob
import os
import re

import pytest
from harness.programs import run
from harness.report import Report

# Installation prefixes, as colon-separated patterns.
PATTERNS = os.environ.get("TEGRAPROF_OTHER_GSTREAMERS", "").split(":")
PREFIXES = sorted(prefix for pattern in PATTERNS for prefix in glob.glob(pattern))
PIPELINE = (
    "fakesrc num-buffers=50 sizetype=fixed ! tee name=t"
    "  t. ! bin.( queue ! identity ) ! fakesink name=all"
    "  t. ! queue name=leaks leaky=downstream max-size-buffers=2 ! identity sleep-time=20000"
    " ! fakesink name=some"
)


@pytest.mark.parametrize("prefix", PREFIXES or [None], ids=lambda p: p and os.path.basename(p))
def test_one_binary_traces_them_all(prefix, debs, tmp_path):
    if not prefix:
        pytest.skip("TEGRAPROF_OTHER_GSTREAMERS names no installation")
    architecture = run("dpkg", "--print-architecture").stdout.strip()
    run("dpkg-deb", "--extract", debs["tegraprof", architecture], tmp_path)
    launcher = f"{prefix}/bin/gst-launch-1.0"
    assert not re.search(r"GStreamer 1\.(18|22)\.", run(launcher, "--version").stdout)

    env = os.environ | {"GST_REGISTRY": str(tmp_path / "registry")}
    env["TEGRAPROF_RUNTIME_DIR"] = str(tmp_path / "no-daemon")
    collect = [tmp_path / "usr/bin/tegraprof-collect", "--output", tmp_path / "out"]
    result = run(*collect, "--sources", "gstreamer", "--", launcher, *PIPELINE.split(), env=env)
    assert "WARNING" not in result.stderr and "CRITICAL" not in result.stderr
    report = Report(tmp_path / "out")
    elements = report.elements()
    assert elements["identity0"].path == "pipeline0/bin0/identity0"
    assert elements["leaks"].queue["dropped"] == 50 - elements["some"].buffers > 0
    frames = {row["sink"]: row["latency"]["count"] for row in report.host["streams"]}
    assert frames == {"pipeline0/all": 50, "pipeline0/some": elements["some"].buffers}
