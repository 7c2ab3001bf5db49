"""The arm64 package and the services' drop-in, under a real systemd."""

import subprocess

import pytest
from harness.programs import REPO, run, wait_until

DEB = "/var/cache/board/tegraprofd.deb"
NEXT_DEB = "/tmp/tegraprofd-next.deb"
CONFIG = "/etc/tegraprof/tegraprofd.conf"
SERVICE = """
[Service]
User=guest
PrivateTmp=yes
ProtectSystem=strict
NoNewPrivileges=yes
Sockets=camera.socket
StandardInput=socket
StandardOutput=append:/run/camera.out
ExecStart=/usr/lib/tegraprof-standins/nvtx-workload
"""


@pytest.fixture
def fresh(booted):
    """The package newly installed. Afterwards the other tests' files are put back."""
    folders = "/etc/tegraprof /var/lib/tegraprof"
    booted.sh(f"""set -e
        systemctl stop tegraprofd
        tar -cPf /tmp/saved.tar --ignore-failed-read {folders}; rm -rf {folders}
        dpkg --purge tegraprofd; dpkg --install {DEB}""")
    booted.config = None
    yield booted
    for collector in booted.collectors:
        collector.kill()
    booted.sh(f"set -e; dpkg --purge tegraprofd; dpkg --install {DEB}; tar -xPf /tmp/saved.tar")


def copy_next_version(board, folder):
    (deb,) = REPO.glob("build/packages/tegraprofd_*_arm64.deb")
    run(REPO / "tests/package/next-version", deb, folder / "next.deb")
    with open(folder / "next.deb", "rb") as file:
        words = [REPO / "tests/board/board", "run", board.folder, "sh", "-c", f"cat >{NEXT_DEB}"]
        subprocess.run(words, stdin=file, check=True)


def pair_and_record(board, folder):
    """As a new user would, since a newly installed daemon knows no collector."""
    return board.collect("--pair", env={"XDG_CONFIG_HOME": str(folder)}).recording()


def test_install_upgrade_remove_and_purge(fresh, tmp_path):
    assert (fresh.unit("ActiveState"), fresh.unit("UnitFileState")) == ("inactive", "disabled")
    assert fresh.sh("getent group tegraprof").startswith("tegraprof:")
    assert "standins" not in fresh.sh("dpkg --listfiles tegraprofd")
    fresh.sh(f"dpkg --install {DEB}")
    assert fresh.unit("ActiveState") == "inactive", "an upgrade started it"

    fresh.sh(f"echo '# mine' >>{CONFIG}; systemctl enable --now tegraprofd")
    pair_and_record(fresh, tmp_path).stop()
    sums = f"find {CONFIG} /var/lib/tegraprof -type f | sort | xargs sha256sum"
    pid, kept = fresh.unit("MainPID"), fresh.sh(sums)
    assert "/var/lib/tegraprof/" in kept
    copy_next_version(fresh, tmp_path)
    fresh.sh(f"dpkg --install {NEXT_DEB}")
    assert fresh.unit("MainPID") not in (pid, "0")
    assert (fresh.unit("SubState"), fresh.unit("UnitFileState")) == ("running", "enabled")
    assert fresh.sh(sums) == kept

    fresh.sh("dpkg --remove tegraprofd")
    assert fresh.sh("pgrep -x tegraprofd", expect=1) == ""
    assert fresh.unit("LoadState") == "not-found"
    assert fresh.sh(sums) == kept

    fresh.sh("dpkg --purge tegraprofd")
    ours = f"-path {DEB} -o -path /usr/lib/tegraprof-standins"
    assert fresh.sh(f"find /etc /run /usr /var {ours} -o -name '*tegraprof*' -print") == ""
    assert fresh.sh("getent group tegraprof", expect=2) == ""


def test_the_drop_in_gives_the_probes_to_a_confined_service_that_starts_first(fresh, tmp_path):
    def tell(*commands):
        fresh.sh(f"printf '%s\\n' {' '.join(map(repr, commands))} >/run/camera.in")

    fresh.sh(f"""set -e
        cd /etc/systemd/system
        echo '{SERVICE}' >camera.service
        printf '[Socket]\\nListenFIFO=/run/camera.in\\n' >camera.socket
        cp -rsT /usr/share/tegraprof/service.d /etc/systemd/system/camera.service.d
        systemctl daemon-reload; systemctl start camera""")
    try:
        tell("mark early", "pid")
        answers = "cat /run/camera.out"
        wait_until(lambda: len(fresh.sh(answers).split()) == 2, "the service has used NVTX")
        pid = int(fresh.sh(answers).split()[1])
        fresh.sh("test ! -e /run/tegraprof")

        fresh.sh("systemctl start tegraprofd")
        capture = pair_and_record(fresh, tmp_path)
        wait_until(lambda: fresh.status()["nvtx"][0] == "working", "the probe has found the daemon")
        tell("ranges 3")
        wait_until(lambda: len(fresh.sh(answers).split()) == 3, "the service has made its ranges")
        spans = capture.stop().spans(source="nvtx")
        assert [(span.name, span.pid) for span in spans] == [("range", pid)] * 3

        # The link is left dangling, and must not keep the service from starting.
        fresh.sh("set -e; dpkg --purge tegraprofd; systemctl restart camera")
        assert fresh.sh("systemctl show camera --value -p Environment").strip() == ""
    finally:
        fresh.sh("""systemctl stop camera.socket camera
            rm -r /etc/systemd/system/camera.* /run/camera.*; systemctl daemon-reload""")
