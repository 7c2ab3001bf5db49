"""The PVA's load, power and switches."""

from harness.programs import wait_until

PVA = "/sys/kernel/debug/pva0"


def test_each_window_has_the_load_that_the_tasks_made(board):
    report = board.profile("submit-jobs pva-load 3")
    truth = board.truth()
    for vpu in (0, 1):
        samples = report.rows("counters", track=f"pva0/vpu{vpu}/load", unit="%")
        samples.sort(key=lambda sample: sample.time_ns)
        assert len(samples) >= 5 and max(sample.value for sample in samples) > 0
        for sample, following in zip(samples, samples[1:], strict=False):
            start, end = sample.time_ns, following.time_ns
            busy = sum(
                max(0, min(end, job.vpu_end_ns) - max(start, job.vpu_begin_ns))
                for job in truth
                if job.vpu == vpu
            )
            assert abs(sample.value - 100 * busy / (end - start)) < 1
    assert report.source("pva").state == "working"


def test_an_idle_pva_powers_down_during_a_capture_and_is_measured_again(board):
    capture = board.record()
    for _ in range(2):
        board.sh("submit-jobs pva-load 1")
        status = "cat /sys/bus/platform/devices/16000000.pva0/power/runtime_status"
        wait_until(lambda: board.sh(status).strip() == "suspended", "the PVA is off")  # noqa: B023
    report = capture.stop()
    second_run = board.truth()[len(board.truth()) // 2].submit_ns
    assert any(row.value > 0 and row.time_ns > second_run for row in report.rows("counters"))
    assert report.gaps() == [] and report.source("pva").state == "working"


def test_a_second_reader_is_noticed(board):
    report = board.profile(f"""
        submit-jobs pva-load 3 & job=$!
        while kill -0 $job 2>/dev/null; do cat {PVA}/vpu_stats; done >/dev/null""")
    assert report.source("pva").state == "degraded" and "tegrastats" in report.source("pva").detail
    assert "another program reads" in report.gaps(source="pva")[0].reason


def test_switches_stay_on_for_the_last_capture_then_take_their_old_values(board):
    def switches():
        return board.sh(f"cat {PVA}/stats_enabled {PVA}/profiling_level").split()

    board.sh(f"echo 1 >{PVA}/profiling_level")
    first, second = board.record(), board.record()
    first.stop()
    assert switches() == ["Y", "2"]
    board.sh(f"echo 0 >{PVA}/profiling_level")
    wait_until(lambda: switches() == ["Y", "2"], "the daemon sets the level again")
    assert "another program changed" in second.stop().gaps(source="pva")[0].reason
    assert switches() == ["N", "1"]
    board.sh(f"echo 0 >{PVA}/profiling_level")
