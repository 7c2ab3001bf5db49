"""Real GStreamer programs, with the stand-in elements."""

import shlex
import shutil

import pytest

from harness.programs import SANITIZED, STANDINS, UNDER_TSAN, run

VIDEO = "video/x-raw,width=160,height=120,framerate=30/1"


def launch(pipeline):
    return ["gst-launch-1.0", "-q", *shlex.split(pipeline)]


def variables(registry):
    """What a GStreamer program needs to load this build's plug-ins."""
    if not shutil.which("gst-launch-1.0"):
        pytest.skip("gstreamer1.0-tools is not installed")
    if UNDER_TSAN:
        pytest.skip("ThreadSanitizer cannot see GLib's locks")
    env = {"GST_PLUGIN_PATH": str(STANDINS / "gstreamer"), "GST_REGISTRY": str(registry)}
    if SANITIZED:
        env["LD_PRELOAD"] = " ".join(
            run("c++", f"-print-file-name={name}").stdout.strip()
            for name in ("libasan.so", "libstdc++.so")
        )
        env["ASAN_OPTIONS"] = "detect_leaks=0:intercept_tls_get_addr=0"
    return env
