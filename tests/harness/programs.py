"""Runs the real programs."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

from harness.report import Report

REPO = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEGRAPROF_BUILD", REPO / "build"))
BIN = BUILD / "bin"
STANDINS = BUILD / "standins"
NVTX_WORKLOAD = STANDINS / "nvtx-workload"
CUDA_WORKLOAD = STANDINS / "cuda-workload"

# Only a failing test waits this long.
PATIENCE = 120


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
    return result


def run(*words, expect=0, timeout=PATIENCE, **options):
    result = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, timeout=timeout, **options
    )
    assert expect is None or result.returncode == expect, result.stdout + result.stderr
    return result


def parse_status(text):
    """{source: (state, reason and remedy)} from tegraprofctl status."""
    rows = re.findall(r"^(\w+) +(\w+) +(.*(?:\n +-> .*)?)", text.split("\n\n", 1)[1], re.M)
    return {source: (state, " ".join(detail.split())) for source, state, detail in rows}


class Process:
    """A program in the background, whose stderr goes to a file."""

    def __init__(self, words, log, **options):
        self.log = log
        with open(log, "wb") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                **options,
            )
        self.pid = self.process.pid

    def stderr(self):
        return self.log.read_text(errors="replace")

    def wait_for_log(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.stderr())
            assert match or not ended, self.stderr()
            return match

        return wait_until(found, f"{pattern!r} is in {self.log}")

    def finish(self, expect=0):
        self.stdout = self.process.communicate(timeout=PATIENCE)[0]
        assert self.process.returncode == expect, self.stdout + self.stderr()

    def kill(self):
        if self.process.poll() is None:
            self.process.kill()
        self.process.wait()


class Workload(Process):
    def do(self, *commands):
        """Gives the last command's answer."""
        for command in commands:
            self.process.stdin.write(command + "\n")
            self.process.stdin.flush()
            answer = self.process.stdout.readline()
            assert answer, f"no answer to {command}: {self.stderr()}"
        return answer.strip()

    def crash(self):
        self.process.stdin.write("crash\n")
        self.finish(-signal.SIGKILL)


class Collector(Process):
    def __init__(self, folder, *arguments, **options):
        self.folder = folder
        words = [BIN / "tegraprof-collect", "--output", folder, *arguments]
        super().__init__(words, folder.with_suffix(".log"), **options)

    def recording(self):
        self.wait_for_log("Recording ")
        return self

    def result(self, expect=0):
        self.finish(expect)
        return Report(self.folder, self.stdout)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    def stop(self, expect=0):
        self.interrupt()
        return self.result(expect)


class Machine:
    """A runtime folder and an empty board of a test's own, and the processes that it starts."""

    def __init__(self, folder, runtime_dir):
        self.folder = folder
        self.runtime_dir = runtime_dir
        self.root = folder / "root"
        self.root.mkdir()
        (self.root / "proc").symlink_to("/proc")
        self.env = dict(os.environ, TEGRAPROF_RUNTIME_DIR=str(runtime_dir))
        self.processes = []

    def _path(self, kind):
        return self.folder / f"{kind}-{len(self.processes)}"

    def _own(self, process):
        self.processes.append(process)
        return process

    def start_daemon(self, config=""):
        file = self._path("config")
        file.write_text(config)
        words = [BIN / "tegraprofd", "--config", file, "--root", self.root]
        words += ["--insecure", "--listen", "127.0.0.1:0"]
        self.daemon = self._own(Process(words, self._path("daemon"), env=self.env))
        self.address = self.daemon.wait_for_log(r"listening on (\S+) ")[1]
        return self.daemon

    def collect(self, *arguments, **options):
        return self._own(Collector(self._path("capture"), *arguments, env=self.env, **options))

    def record(self, *arguments):
        """A capture over TCP that has begun."""
        return self.collect("--host", self.address, "--insecure", *arguments).recording()

    def profile(self, *command, expect=0, options=()):
        """Only the probes' sources, so that this machine's kernel is left alone."""
        return self.collect("--sources", "cuda,nvtx", *options, "--", *command).result(expect)

    def start(self, program, *arguments, env=None, **options):
        words = [BIN / "tegraprofctl", "run", "--", program, *arguments]
        env = self.env | (env or {})
        return self._own(Workload(words, self._path("workload"), env=env, **options))

    def status(self):
        return parse_status(run(BIN / "tegraprofctl", "status", env=self.env).stdout)

    def wait_for_state(self, source, state):
        wait_until(lambda: self.status()[source][0] == state, f"{source} is {state}")

    def close(self):
        for process in reversed(self.processes):
            process.kill()
            assert "Sanitizer" not in process.stderr(), process.stderr()
            assert "runtime error:" not in process.stderr(), process.stderr()
