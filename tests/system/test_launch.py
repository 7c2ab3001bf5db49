"""--host H -- COMMAND, through the stand-in ssh."""

import os

from harness.programs import NVTX_WORKLOAD

AWKWARD = ["a b", "", "--", "--sudo", "$(touch x);`id`*", 'it\'s "q" \\', "two\nlines", "größe"]


def launch(machine, *arguments, **options):
    return machine.collect("--host", machine.address, *arguments, **options)


def test_arguments_folder_and_variables_arrive_intact_and_never_as_shell_text(served, ssh_log):
    folder = served.folder / "-a $folder"
    folder.mkdir()
    script = 'printf "<%s>" "$PWD" "$A" "$@"; cat'
    options = ["--cwd", folder, "--env", "A=x=$y 'z'"]
    capture = launch(served, *options, "--", "sh", "-c", script, "sh", *AWKWARD)
    capture.process.stdin.write("input")
    expected = "".join(f"<{word}>" for word in [folder, "x=$y 'z'", *AWKWARD])
    assert capture.result().text.startswith(expected + "input")
    assert not set(ssh_log.read_text()) & set("$`'\"\\;*")


def test_bytes_that_are_not_text_arrive_too(served, ssh_log):
    script = 'printf %s "$1" | od -An -tx1'
    report = launch(served, "--", "sh", "-c", script, "sh", os.fsdecode(b"\xff\x01")).result()
    assert report.text.startswith(" ff 01\n")


def test_it_is_probed_and_its_status_is_kept(served, ssh_log):
    report = launch(served, "--", NVTX_WORKLOAD, "ranges 3", "exit 7").result(1)
    assert report.names() == ["range"] * 3 and report.summary["command"]["exit_status"] == 7


def test_duration_and_an_interrupt_end_it_with_sigint(served, ssh_log):
    command = ["--", NVTX_WORKLOAD, "push long", "sleep 600000"]
    timed = launch(served, "--duration", "2s", *command).result()
    interrupted = launch(served, *command).recording()
    interrupted.wait_for_spans(1)
    for report in (timed, interrupted.stop()):
        assert report.summary["command"]["signal"] == 2 and report.summary["command"]["interrupted"]


def test_what_goes_wrong_on_the_device_is_named(served, ssh_log):
    for options, words in [
        (["--", "no-such-program"], "cannot run no-such-program"),
        (["--cwd", "/nowhere", "--", "true"], "cannot enter /nowhere"),
    ]:
        capture = launch(served, *options)
        capture.result(1)
        assert words in capture.stderr()
    served.env["STANDIN_SSH_FAILS"] = "1"
    capture = launch(served, "--", "true")
    capture.finish(1)
    assert "ssh could not log in" in capture.stderr() and not capture.folder.exists()
