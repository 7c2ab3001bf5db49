"""Random faults against the real programs. Every range must be delivered once or accounted for,
and memory must stay flat."""

import argparse
import random
import signal
import statistics
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from harness.programs import NVTX_WORKLOAD, Machine, wait_until
from harness.proxy import Proxy

CONFIG = "spool_size = 256K"
MOST_GROWTH_MB = 3


class Soak:
    """One capture. The application writes numbered ranges all the while, in timed batches."""

    def __init__(self, machine, dice):
        self.machine, self.dice = machine, dice
        machine.start_daemon(CONFIG)
        self.link = Proxy(machine.address)
        self.capture = machine.record(
            "--sources", "nvtx", "--formats", "sqlite,json", via=self.link.address
        )
        self.app = machine.start(NVTX_WORKLOAD)
        self.batches, self.written, self.memory = [], 0, []
        self.writing = threading.Lock()
        self.over = threading.Event()

    def write(self, count):
        with self.writing:
            start = int(self.app.do("now"))
            end = int(self.app.do(f"counter-ranges {count} {self.written}", "now"))
            self.batches.append((self.written, count, start, end))
            self.written += count

    def trickle(self):
        while not self.over.wait(0.02):
            self.write(50)

    def pause(self, most=0.3):
        time.sleep(self.dice.uniform(0, most))

    def cut(self):
        self.link.set("cut")
        self.pause()
        self.link.set("up")

    def silence(self):
        self.link.set("silent")
        self.pause(2)
        self.link.set("up")

    def damage(self):
        self.link.damage_next = True

    def overflow(self):
        self.link.set("cut")
        self.write(300_000)
        self.pause()
        self.link.set("up")

    def freeze(self, process):
        process.signal(signal.SIGSTOP)
        self.pause()
        process.signal(signal.SIGCONT)

    def freeze_collector(self):
        self.freeze(self.capture)

    def freeze_daemon(self):
        self.freeze(self.machine.daemon)

    def restart(self):
        self.machine.daemon.signal(self.dice.choice([signal.SIGKILL, signal.SIGTERM]))
        self.machine.daemon.process.wait()
        self.pause()
        self.machine.start_daemon(CONFIG)

    def recover(self):
        size = self.capture.file().stat().st_size
        wait_until(lambda: self.capture.file().stat().st_size > size, "frames arrive again")

    def run(self, faults, with_restarts):
        weights = {self.cut: 40, self.damage: 20, self.freeze_collector: 15, self.freeze_daemon: 15}
        weights |= {self.silence: 2, self.overflow: 2, self.restart: 40 * with_restarts}
        writer = threading.Thread(target=self.trickle, daemon=True)
        writer.start()
        chosen = self.dice.choices(list(weights), list(weights.values()), k=faults)
        for fault in chosen:
            fault()
            # Otherwise the next fault strikes in the middle of the recovery.
            if self.dice.random() < 0.7:
                self.recover()
            self.memory.append(
                [each.memory("RssAnon") for each in (self.machine.daemon, self.capture)]
            )
        self.link.damage_next = False
        for _ in range(5):
            self.recover()
        self.over.set()
        writer.join()
        print(dict(Counter(fault.__name__ for fault in chosen)))
        return self.capture.stop()

    def check_events(self, report):
        seen = bytearray(self.written)
        report.db.row_factory = None
        for (number,) in report.db.execute("SELECT substr(name, 7) + 0 FROM spans WHERE end_ns"):
            assert not seen[number], f"range {number} is doubled"
            seen[number] = 1
        gaps = report.db.execute("SELECT start_ns, end_ns, lost FROM gaps").fetchall()
        counted = sum(lost or 0 for _, _, lost in gaps)
        missing = inside_uncounted = 0
        for first, count, start, end in self.batches:
            if absent := seen.count(0, first, first + count):
                touching = [lost for since, until, lost in gaps if since <= end and until >= start]
                assert touching, f"{absent} ranges from {first} are missing where there is no gap"
                missing += absent
                inside_uncounted += absent * (None in touching)
        print(f"{self.written} ranges, {missing} missing; {len(gaps)} gaps count {counted}")
        assert missing - inside_uncounted <= counted <= missing

    def check_memory(self):
        quarter = len(self.memory) // 4
        for name, sizes in zip(
            ("daemon", "collector"), zip(*self.memory, strict=True), strict=True
        ):
            early, late = (
                statistics.median(sizes[quarter : 2 * quarter]),
                statistics.median(sizes[-quarter:]),
            )
            print(f"{name}: {early:.1f} MB in the second quarter, {late:.1f} MB in the last")
            assert late - early < MOST_GROWTH_MB


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--faults", type=int, default=1000, help="at least 20")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 30))
    options = parser.parse_args()
    print("seed", options.seed)
    dice = random.Random(options.seed)
    # A restart loses an unknown number of events, and gives the daemon fresh memory. So most of the
    # faults come with none, where the count must be exact and a leak would show.
    for faults, with_restarts in ((options.faults * 4 // 5, False), (options.faults // 5, True)):
        with tempfile.TemporaryDirectory(prefix="tgp-", dir="/tmp") as name:
            machine = Machine(Path(name), Path(name) / "run")
            try:
                soak = Soak(machine, dice)
                report = soak.run(faults, with_restarts)
                assert with_restarts or not report.gaps(lost=None)
                soak.check_events(report)
                soak.check_memory()
            finally:
                machine.close()
    print("passed")


if __name__ == "__main__":
    main()
