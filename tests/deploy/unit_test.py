"""The systemd unit. No systemd runs, so its command is traced and compared with what it allows."""

import re

from engine import SCRATCH, Container, network, new_folder, ptxd_image
from harness import DEPLOY, TestWithFolder, attempt, run, wait_until

UNIT = DEPLOY / "ptxd.service"
TREE = SCRATCH / "context/tree"


def settings(name):
    return re.findall(f"^{name}=(.*)", UNIT.read_text(), re.MULTILINE)


def system_calls(words):
    calls = {word for word in words if not word.startswith("@")}
    if groups := set(words) - calls:
        listing = run("systemd-analyze", "syscall-filter", *groups).decode()
        calls |= system_calls(re.findall(r"^ +([@\w-]+)$", listing, re.MULTILINE))
    return calls


class UnitTest(TestWithFolder):
    def test_systemd_finds_no_fault_and_little_exposure(self):
        unit = self.folder / UNIT.name
        unit.write_text(UNIT.read_text().replace("/opt/ptxd", str(TREE)))
        result = attempt("systemd-analyze", "verify", unit)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        run("systemd-analyze", "security", "--offline=true", "--threshold=17", unit)

    def start(self, **env):
        [command], [protection] = settings("ExecStart"), settings("ProtectProc")
        _, self.enter = network().add_host()
        container = ptxd_image().command(
            command.replace("%C", "/var/cache").split(),
            env=env,
            mounts=[(new_folder(0o777), place, False) for place in ("/tmp", "/var/cache/ptxd")],
            read_only=True,
            proc_options=f"hidepid={protection}",
        )
        self.trace = self.folder / "trace"
        strace = ["strace", "--follow-forks", "-qq", "--signal=none", "-o", self.trace]
        daemon = Container(self.folder / "ptxd.log", [*self.enter, *strace, *container])
        self.addCleanup(daemon.kill)
        return daemon

    def translate(self, ptx):
        words = ["translate", ptx, "--target", "gfx90a", "-o", "-", "--server", "127.0.0.1:7890"]
        return attempt(*self.enter, TREE / "bin/ptxctl", *words)

    def test_the_daemon_and_a_worker_do_only_what_it_allows(self):
        store = {"PTXD_S3_BUCKET": "cache", "PTXD_S3_ENDPOINT": "http://localhost:9000"}
        store |= {"AWS_ACCESS_KEY_ID": "unused", "AWS_SECRET_ACCESS_KEY": "unused"}
        daemon = self.start(PTXD_HTTP="127.0.0.1:7891", AWS_EC2_METADATA_DISABLED="true", **store)
        daemon.wait_until(lambda: "listening on 127.0.0.1:7890" in daemon.said(), "it listens")
        self.assertEqual(self.translate(SCRATCH / "app/vectors.ptx").returncode, 0)

        trace = self.trace.read_text().partition('execve("/opt/ptxd/bin/ptxd"')[2]
        made = set(re.findall(r"^\d+ +(\w+)\(", trace, re.MULTILINE))
        allowed, denied = (
            system_calls(s.lstrip("~").split()) for s in settings("SystemCallFilter")
        )
        self.assertIn("seccomp", made)
        self.assertEqual(made - (allowed - denied), set())
        [families] = settings("RestrictAddressFamilies")
        self.assertLessEqual(set(re.findall(r" socket\((\w+)", trace)), set(families.split()))
        self.assertNotRegex(trace, r"PROT_WRITE\|PROT_EXEC|mprotect\(.*PROT_EXEC")

    def test_the_daemon_still_sees_its_workers_memory(self):
        daemon = self.start(PTXD_WORKER_MEMORY="20MiB")
        # A quick worker passes the limit unseen at its start, and is caught in the compile.
        wait_until(lambda: "ptxd: " in daemon.said(), "it listens or gives up")
        self.assertNotEqual(self.translate(SCRATCH / "app/vectors.ptx").returncode, 0)
        self.assertIn("passed its memory limit", daemon.said())
