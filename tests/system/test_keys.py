"""Who gets in, checked against Python's TLS and the openssl program too."""

import hashlib
import re
import shutil
import socket
import ssl
import stat

import pytest
from harness import wire
from harness.programs import BIN, NVTX_WORKLOAD, run, wait_until

COLLECT = BIN / "tegraprof-collect"


@pytest.fixture
def stranger(machine, ssh_log):
    """A daemon that does not know the collector."""
    machine.start_daemon(authorize=False)
    return machine


def attempt(machine, *options, expect=0, host=None, **more):
    brief = ["--duration", "1ms", "--formats", "json"]
    capture = machine.collect("--host", host or machine.address, *brief, *options, **more)
    capture.finish(expect)
    assert capture.folder.exists() == (capture.process.returncode == 0)
    return capture.stderr()


def device_key(machine):
    return machine.ctl("keys").split()[1]


def reflash(machine):
    machine.daemon.kill()
    shutil.rmtree(machine.folder / "state")
    machine.start_daemon(authorize=False)


def openssl(folder, line):
    return run("openssl", *line.split(), cwd=folder).stdout


def make_authority(folder, name):
    openssl(
        folder,
        f"req -x509 -newkey ed25519 -nodes -subj /CN={name} -keyout {name}.key -out {name}.crt",
    )


def sign(machine, authority, days=1):
    """As docs/security.md says to."""
    machine.own_key()
    openssl(machine.folder, "req -new -subj /CN=lab -key home/tegraprof/collector.key -out request")
    issuer = f"-CA {authority}.crt -CAkey {authority}.key -days {days}"
    openssl(machine.folder, f"x509 -req -in request {issuer} -out home/tegraprof/collector.crt")


def python_tls(machine, with_key=True, newest=ssl.TLSVersion.TLSv1_3):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.maximum_version = newest
    if with_key:
        machine.own_key()
        openssl(machine.keyring, "req -x509 -subj /CN=x -key collector.key -out own.crt")
        context.load_cert_chain(machine.keyring / "own.crt", machine.keyring / "collector.key")
    return context.wrap_socket(wire.connect(machine.address))


def test_the_link_is_tls_1_3_with_a_key_on_each_side(served, proxy_to):
    with python_tls(served) as link:
        assert link.version() == "TLSv1.3"
        link.sendall(wire.GREETING + wire.frame({wire.KEYS_REQUEST: {2: b"collector.pub"}}))
        stream = link.makefile("rb")
        assert wire.HELLO in wire.read_frame(stream)
        assert b"on the device only" in wire.read_frame(stream)[wire.REFUSAL][0]
    with pytest.raises(OSError):
        python_tls(served, newest=ssl.TLSVersion.TLSv1_2)
    with pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"):
        python_tls(served, with_key=False).recv(1)

    link = proxy_to(served.address)
    served.record(via=link.address).stop()
    assert len(link.seen) > 1000 and b"nvtx" not in link.seen


def test_keys_are_private_and_named_by_their_hash(served):
    for key, file in [
        (served.own_key(), served.keyring / "collector.key"),
        (device_key(served), served.folder / "state/device.key"),
    ]:
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        openssl(served.folder, f"pkey -in {file} -pubout -outform DER -out der")
        assert key == "sha256:" + hashlib.sha256((served.folder / "der").read_bytes()).hexdigest()


def test_a_stranger_is_told_nothing_but_no(stranger):
    with python_tls(stranger) as link:
        link.sendall(wire.GREETING + wire.frame({wire.START: {2: b"token"}}))
        stream = link.makefile("rb")
        assert list(wire.read_frame(stream)) == [wire.REFUSAL] and stream.read() == b""
    assert "Idle" in stranger.ctl("status")


def test_insecure_on_one_side_only_is_explained(served):
    assert "Leave out --insecure" in attempt(served, "--insecure", expect=1)
    served.daemon.kill()
    served.start_daemon("", "--insecure")
    assert "needs that flag here too" in attempt(served, expect=1)


def test_first_contact_pairs_through_ssh_once(stranger, ssh_log, terminal):
    said = attempt(stranger, host=f"nvidia@{stranger.address}", stdin=terminal)
    assert "Pairing" in said and device_key(stranger) in said
    (call,) = ssh_log.read_text().splitlines()
    assert f" -l nvidia -- 127.0.0.1 tegraprofctl pair {stranger.own_key()} " in call
    stranger.daemon.kill()
    stranger.start_daemon(authorize=False)
    assert "key" not in attempt(stranger).replace(str(stranger.folder), "")
    assert (
        f"{device_key(stranger)}  {stranger.address}"
        in run(COLLECT, "--keys", env=stranger.env).stdout
    )


@pytest.mark.parametrize("lack", ["no terminal", "no ssh", "could not log in"])
def test_with_no_way_through_ssh_the_printed_line_works(stranger, ssh_log, terminal, lack):
    if lack == "no ssh":
        stranger.env["PATH"] = str(BIN)
    stranger.env["STANDIN_SSH_FAILS"] = "1"
    error = attempt(stranger, expect=1, **({} if lack == "no terminal" else {"stdin": terminal}))
    assert lack in error and bool(ssh_log.read_text()) == (lack == "could not log in")
    assert not (stranger.keyring / "devices").exists()
    line = re.search(r"On the device, run: sudo tegraprofctl (.*)", error)[1]
    assert device_key(stranger) in stranger.ctl(*line.split())
    assert device_key(stranger) in attempt(stranger)


def test_a_changed_key_is_refused_until_the_user_says_so(stranger, ssh_log, terminal):
    attempt(stranger, "--pair")
    assert "BatchMode=yes" in ssh_log.read_text()
    old = device_key(stranger)
    reflash(stranger)
    error = attempt(stranger, expect=1, stdin=terminal)
    assert all(words in error for words in (old, device_key(stranger), "--pair", "--forget"))
    assert len(ssh_log.read_text().splitlines()) == 1
    attempt(stranger, "--pair")
    attempt(stranger)

    reflash(stranger)
    run(COLLECT, "--forget", stranger.address, env=stranger.env)
    assert (
        "no key is known"
        in run(COLLECT, "--forget", stranger.address, env=stranger.env, expect=1).stderr
    )
    attempt(stranger, stdin=terminal)


def test_a_daemon_other_than_the_one_that_ssh_reaches_is_not_pinned(served, ssh_log):
    impostor = served.address
    served.env["TEGRAPROF_RUNTIME_DIR"] += "/real"
    served.address = "127.0.0.1:0"
    shutil.rmtree(served.folder / "state")
    served.start_daemon()
    assert "not the daemon that ssh reached" in attempt(served, "--pair", host=impostor, expect=1)
    assert not (served.keyring / "devices").exists()


def test_a_key_that_changes_during_a_capture_ends_it(served):
    capture = served.record()
    reflash(served)
    capture.result(3)
    assert "has changed" in capture.stderr()


def test_a_key_cloned_onto_another_board_is_replaced(machine):
    (machine.root / "proc").unlink()
    serial = machine.root / "proc/device-tree/serial-number"
    serial.parent.mkdir(parents=True)
    (machine.root / "etc").mkdir()

    def key_on(board, machine_id):
        serial.write_text(board)
        (machine.root / "etc/machine-id").write_text(machine_id)
        daemon = machine.start_daemon()
        key = device_key(machine)
        daemon.kill()
        return key

    first = key_on("1421\0", "a")
    assert key_on("1421\0", "b") == first and key_on("", "a") == first
    assert key_on("1422\0", "a") != first
    assert "made on another board" in machine.daemon.stderr()
    assert "1422\n" not in (machine.folder / "state/device.key").read_text()


def test_revoking_ends_a_capture_at_once_and_outweighs_a_file_and_ssh(served, ssh_log):
    capture = served.record()
    assert re.search(f"file +{served.own_key()}  collector.pub", served.ctl("keys"))
    assert "neither" in served.ctl("revoke", "nobody", expect=1)
    assert re.search(f"revoked +{served.own_key()}", served.ctl("revoke", "collector.pub"))
    capture.result(3)
    assert "Idle" in served.ctl("status")
    assert "revoked" in attempt(served, "--pair", expect=1) and not ssh_log.read_text()
    assert "--force" in served.ctl("pair", served.own_key(), expect=1)
    assert "paired" not in served.ctl("pair", "--force", served.own_key()) + served.ctl("keys")
    assert "typing error" in served.ctl("revoke", "sha256:" + "0" * 64)
    (served.authorized / "collector.pub").unlink()
    served.ctl("pair", served.own_key().upper(), "my laptop")
    assert "my laptop" in served.ctl("keys")
    attempt(served)


def test_an_authority_lets_in_those_that_it_has_signed(stranger):
    for name in ("fleet", "other"):
        make_authority(stranger.folder, name)
    shutil.copy(stranger.folder / "fleet.crt", stranger.authorized)
    sign(stranger, "other")
    assert "cannot pair" in attempt(stranger, expect=1)
    sign(stranger, "fleet", days=0)
    wait_until(lambda: "expired" in attempt(stranger, expect=None), "it has expired")
    sign(stranger, "fleet")
    attempt(stranger)
    assert "authority" in stranger.ctl("keys")
    stranger.ctl("revoke", "fleet.crt")
    assert "revoked" in attempt(stranger, expect=1)


def test_a_forged_authority_of_the_same_name_lets_nobody_in(stranger):
    make_authority(stranger.folder, "fleet")
    shutil.copy(stranger.folder / "fleet.crt", stranger.authorized)
    make_authority(stranger.folder, "fleet")
    sign(stranger, "fleet")
    with open(stranger.keyring / "collector.crt", "a") as chain:
        chain.write((stranger.folder / "fleet.crt").read_text())
    assert "cannot pair" in attempt(stranger, expect=1)


def test_dropped_files_as_they_are_really_saved(stranger):
    stranger.own_key()
    pem = (stranger.keyring / "collector.pub").read_bytes()
    (stranger.authorized / "id_ed25519.pub").write_text("ssh-ed25519 AAAA me@desk\n")
    file = stranger.authorized / "Lab PC.txt"
    file.write_bytes(b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n").strip())
    file.chmod(0o666)
    listing = stranger.ctl("keys")
    assert "id_ed25519.pub is ignored: it holds no public key" in listing and "chmod o-w" in listing
    attempt(stranger, expect=1)
    file.chmod(0o644)
    attempt(stranger)


@pytest.mark.parametrize("name", ["collector.key", "collector.crt", "devices"])
def test_a_damaged_keyring_is_named_and_left_alone(served, name):
    (served.keyring / name).write_text("damaged\n")
    assert str(served.keyring / name) in attempt(served, expect=1)
    assert (served.keyring / name).read_text() == "damaged\n"


def test_a_damaged_ledger_shuts_everyone_out(served):
    (served.folder / "state/collectors").write_text("revo\n")
    served.daemon.kill()
    served.start_daemon()
    assert "tegraprofctl keys" in attempt(served, expect=1)
    assert "damaged line" in served.ctl("keys", expect=1)


def test_collectors_that_start_together_make_one_key(machine):
    starts = [machine.collect("--keys") for _ in range(8)]
    for each in starts:
        each.finish()
    assert len({each.stdout for each in starts}) == 1


def test_ipv6(machine):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    machine.address = "[::1]:0"
    machine.start_daemon()
    attempt(machine)


def test_a_local_user_may_feed_events_and_nothing_more(served, nobody):
    def ctl(*words, expect, **more):
        options = nobody.options | more
        return run(nobody.bin / "tegraprofctl", *words, env=served.env, expect=expect, **options)

    capture = served.record()
    ctl("run", "--", nobody.bin / "nvtx-workload", "ranges 2", expect=0)
    served.start(NVTX_WORKLOAD).do("ranges 1")
    assert len(capture.stop().spans()) == 3
    for words in (["keys"], ["pair", served.own_key()], ["revoke", "collector.pub"]):
        assert "admin_groups" in ctl(*words, expect=1).stderr
    assert "nvtx-workload" not in ctl("status", expect=0).stdout
    collect = [nobody.bin / "tegraprof-collect"]
    assert "admin_groups" in run(*collect, env=served.env, expect=1, **nobody.options).stderr

    served.daemon.kill()
    served.start_daemon("admin_groups = no-such-group, users")
    assert "collector.pub" in ctl("keys", expect=0, extra_groups=["users"]).stdout
