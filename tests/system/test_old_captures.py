"""Captures that a release has stored must open whole in every later one."""

from pathlib import Path

from harness.programs import BIN, run
from harness.report import Report

CAPTURES = Path(__file__).with_name("captures")


def test_format_1(tmp_path):
    """60 synthetic frames of the virtual board's sample pipeline."""
    run(BIN / "tegraprof-report", "export", CAPTURES / "format-1.tgp", "--output", tmp_path)
    report = Report(tmp_path)
    totals = report.query(
        "SELECT source, count(*) AS n, sum(end_ns - start_ns) AS ns FROM spans GROUP BY source"
    )
    assert {row.source: (row.n, row.ns) for row in totals} == {
        "cuda": (491, 489300190),
        "engines": (240, 1082794409),
        "nvtx": (420, 2151387182),
        "pva": (900, 1903921294),
    }
    counts = {view: len(report.rows(view)) for view in ("instants", "flows", "counters", "gaps")}
    assert counts == {"instants": 300, "flows": 840, "counters": 42, "gaps": 0}
    assert [(host.soc, host.l4t) for host in report.rows("hosts")] == [("tegra234", "36.4.3")]
