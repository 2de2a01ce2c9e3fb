"""What the proxy alone must do. The nodes share nothing, and their workers wait at a gate."""

import hashlib
import random
import signal
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from cluster import FAKE_WORKER, TARGET, ClusterTest, raw_call
from harness import DEPLOY, LONG, attempt, http_get, wait_until

COMPILES = "ptxd_compiles_total"


class ProxyTest(ClusterTest):
    def setUp(self):
        super().setUp()
        self.pool = self.enterContext(ThreadPoolExecutor())

    def fakes(self, count, *flags):
        return self.nodes(count, "--worker-path", FAKE_WORKER, *flags)

    def hold(self, name, call):
        """Starts a call, and gives its future once its compile waits for `release`."""
        gate = self.folder / f"{name}.gate"
        future = self.pool.submit(call, self.script(name, f"gate={gate}", f"log={gate}.compiles"))
        wait_until(lambda: gate.with_suffix(".gate.reached").exists(), "the compile has begun")
        return future

    def release(self, name, future):
        gate = self.folder / f"{name}.gate"
        gate.touch()
        result = future.result()
        self.assertEqual(gate.with_suffix(".gate.compiles").read_text(), f"{name} ")
        return result

    def test_all_proxies_agree_and_a_new_node_takes_only_its_share(self):
        nodes = self.fakes(4)
        scripts = [self.script(f"k{number}") for number in range(120)]

        def compiles_through(proxy):
            proxy.client.report("warm", *scripts, "--target", TARGET)
            return [node.metric(COMPILES) for node in nodes]

        first = compiles_through(self.proxy(nodes[:3]))
        self.assertEqual(sum(first), 120)
        self.assertGreater(min(first[:3]), 25)
        self.assertEqual(compiles_through(self.proxy(nodes[:3])), first)
        grown = compiles_through(self.proxy(nodes))
        self.assertEqual(grown[:3], first[:3])
        self.assertIn(grown[3], range(15, 45))

    def test_a_client_that_sends_no_digest_finds_its_upload(self):
        url = f"http://{self.proxy(self.fakes(3)).address}"
        source = b"kernel k"
        ask = b"\x0a\x20" + hashlib.sha256(source).digest()
        self.assertEqual(raw_call(url, "GetManifest", ask), 5)
        self.assertEqual(raw_call(url, "Upload", b"\x0a\x08" + source), 0)
        self.assertEqual([raw_call(url, "GetManifest", ask) for _ in range(8)], [0] * 8)

    def test_the_node_learns_the_clients_address_from_the_proxy_alone(self):
        [node] = self.fakes(1, "--log-level", "debug")
        url = f"http://{self.proxy([node]).address}"
        own = f"{self.network}.200"
        flags = ["--interface", own, "-H", f"ptxd-peer: {self.network}.201:1"]
        self.assertEqual(raw_call(url, "GetManifest", b"", *flags), 3)
        wait_until(lambda: own in node.process.said(), "the node logs the client's address")
        self.assertNotIn(f"{self.network}.201", node.process.said())

    def test_a_call_may_be_silent_for_longer_than_a_client_may(self):
        client = self.proxy(self.fakes(1), PTXD_PROXY_CLIENT_TIMEOUT="500ms").client
        # Before the response has begun, and in its middle.
        translation = self.hold("first", client.translate)
        warming = self.hold("second", lambda ptx: client.report("warm", ptx, "--target", TARGET))
        time.sleep(1.5)
        self.release("first", translation)
        self.assertEqual(self.release("second", warming)["compiled"], 1)
        self.expect_no_broken_call()

    def expect_no_broken_call(self):
        """The proxy logs only those, and clients would hide them by trying again."""
        for log in self.folder.glob("proxy-*.log"):
            self.assertNotIn("/ptxd.v1.Translator/", log.read_text())

    def test_large_sources_and_answers_pass(self):
        size = (512 if LONG else 24) << 20
        script = self.script("large", "size=8000000")
        filler = random.Random(1).randbytes(1 << 19).hex().encode()
        with script.open("ab") as file:
            file.writelines([filler] * (size >> 20))
            file.truncate(size)
        [node] = self.fakes(1)
        self.assertEqual(self.proxy([node]).client.translate(script), node.client.translate(script))
        self.expect_no_broken_call()

    def test_a_draining_node_keeps_its_calls_and_gets_no_more(self):
        nodes = self.fakes(2, "--drain-delay", 2)
        proxy = self.proxy(nodes)
        held = self.hold("held", proxy.client.translate)
        draining, other = sorted(nodes, key=proxy.calls_at, reverse=True)
        draining.process.popen.terminate()
        proxy.wait_for(draining, "NOLB")
        for number in range(10):
            proxy.client.translate(self.script(f"k{number}"))
        self.assertEqual(other.metric(COMPILES), 10)
        # Past the delay, and past the three failed checks that would cut the call off.
        time.sleep(3)
        self.release("held", held)
        draining.process.expect_clean_exit()
        self.expect_no_broken_call()

    def test_a_draining_proxy_keeps_its_calls(self):
        proxy = self.proxy(self.fakes(1))
        held = self.hold("held", proxy.client.translate)
        proxy.process.popen.terminate()
        wait_until(lambda: http_get(f"http://{proxy.host}:7891/healthz")[0] == 0, "it has closed")
        self.release("held", held)
        proxy.process.expect_clean_exit()

    @unittest.skipUnless(LONG, "waits for three checks to time out")
    def test_a_node_that_hangs_loses_its_calls_to_another(self):
        nodes = self.fakes(2)
        proxy = self.proxy(nodes)
        held = self.hold("held", proxy.client.translate)
        hanging, other = sorted(nodes, key=proxy.calls_at, reverse=True)
        hanging.process.popen.send_signal(signal.SIGSTOP)
        (self.folder / "held.gate").touch()
        self.assertIn(b"<held ", held.result())
        self.assertEqual(other.metric(COMPILES), 1)

    def test_a_node_must_be_a_host_and_a_port(self):
        for nodes in [], ["node"], ["node:7890 backup"], ["node:7890\nlisten other"]:
            self.assertEqual(attempt(DEPLOY / "haproxy/ptxd-proxy", *nodes).returncode, 2)
