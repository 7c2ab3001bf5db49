import csv
import io
import os
from types import SimpleNamespace

import pytest
from harness.programs import REPO, Collector, parse_status, run, wait_until

BOARD = REPO / "tests/board/board"
PVA = "/sys/kernel/debug/pva0"
TRACEFS = "/sys/kernel/tracing"
# Under emulation, recording every thread would double the time of each test.
ENGINES_AND_PROBES = "sources = pva, engines, cuda, nvtx\n"


class Board:
    def __init__(self, folder):
        self.folder = folder
        self.address = f"127.0.0.1:{(folder / 'port').read_text().strip()}"
        self.collectors = []
        self.config = None
        self.env = os.environ | {
            "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
            "XDG_CONFIG_HOME": str(folder.parent / "home"),
        }

    def sh(self, script, expect=0):
        result = run(BOARD, "run", self.folder, "sh", "-c", script, expect=expect)
        return result.stdout + result.stderr

    def configure(self, config=""):
        """The shipped configuration, plus these lines."""
        if config != self.config:
            self.sh(f"""
                file=/etc/tegraprof/tegraprofd.conf
                [ -e $file.shipped ] || cp $file $file.shipped
                {{ cat $file.shipped; echo '{config}'; }} >$file
                systemctl reset-failed; systemctl restart tegraprofd""")
        self.config = config

    def collect(self, *arguments, user="jetson", address=None, env=None, **options):
        folder = self.folder.parent / f"capture-{len(self.collectors)}"
        words = ["--host", f"{user}@{address or self.address}", *arguments]
        self.collectors.append(Collector(folder, *words, env=self.env | (env or {}), **options))
        return self.collectors[-1]

    def record(self, *arguments):
        self.sh("echo >/proc/tegra_truth")
        return self.collect("--pair", *arguments).recording()

    def do(self, action):
        run(BOARD, action, self.folder)

    def profile(self, script):
        capture = self.record()
        self.sh(script)
        return capture.stop()

    def truth(self):
        rows = csv.DictReader(io.StringIO(self.sh("cat /proc/tegra_truth")))
        text = ("engine", "flags", "depends_on")
        return [
            SimpleNamespace(
                **{k: v if k in text else int(v) if v else None for k, v in row.items()}
            )
            for row in rows
        ]

    def counters(self):
        lines = self.sh("cat /proc/tegra_counters").splitlines()
        return {name: int(value) for name, value in map(str.split, lines)}

    def status(self):
        return parse_status(self.sh("tegraprofctl status"))

    def unit(self, name):
        return self.sh(f"systemctl show tegraprofd --value -p {name}").strip()

    def settings(self):
        """All that a capture may change, and must put back."""
        # The kernel allocates its top-level buffer, in whole pages, when anything is first traced.
        return self.sh(f"""
            cat {PVA}/stats_enabled {PVA}/profiling_level
            cd {TRACEFS}; ls instances
            cat set_event trace_clock tracing_on current_tracer trace_options
            awk '{{ print int($NF / 64) }}' buffer_size_kb""")


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board") / "machine"
    run(BOARD, "build", timeout=None)
    run(BOARD, "start", folder)
    yield Board(folder)
    run(BOARD, "stop", folder)


@pytest.fixture
def board(booted, request):
    """With the daemon running. Afterwards the board must be as it was found."""
    sources = "" if request.node.get_closest_marker("all_sources") else ENGINES_AND_PROBES
    booted.configure(sources + getattr(request, "param", ""))
    before = booted.settings()
    yield booted
    for collector in booted.collectors:
        collector.kill()
    wait_until(lambda: booted.settings() == before, "switches and tracefs are as before")
    assert booted.counters()["leave_alone_reads"] == 0
