"""Three daemons on one bucket, behind the proxy that we ship."""

import atexit
import hashlib
import itertools
import json
import shutil
import signal
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from cluster import FAKE_WORKER, TARGET, ClusterTest, total
from harness import DEPLOY, Process, wait_until
from object_store import BUCKET, ObjectStore

COMPILES = "ptxd_compiles_total"
READS = "ptxd_shared_reads_total"
BACKLOG = "ptxd_shared_backlog"


def load_tests(_loader, tests, _pattern):
    """SeaweedFS holds up writes for its first 15 s, so it starts ahead of all tests."""
    if tests.countTestCases():
        folder = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, folder)
        SharedTierTest.store = store = ObjectStore(Path(folder))
        store.start()
        atexit.register(store.kill)
    return tests


def settle(nodes):
    wait_until(lambda: total(nodes, BACKLOG) == 0, "the backlog is written")


def as_xml(tag, value):
    element = ElementTree.Element(tag)
    if isinstance(value, dict):
        element.extend(as_xml(*item) for item in value.items())
    else:
        element.text = str(value)
    return element


class Load:
    """Two ptxctl and two SDK clients that ask for known and new modules without a pause."""

    def __init__(self, test, proxy):
        self.answers = []
        self._known = [test.module(number) for number in range(12)]
        self._new = itertools.count(len(self._known))
        self._test = test
        self._stop = threading.Event()
        clients = [proxy.client] * 2 + [test.sdk_client(proxy.client) for _ in range(2)]
        self._counts = [0] * len(clients)
        self._pool = ThreadPoolExecutor(len(clients))
        self._futures = [self._pool.submit(self._ask, *entry) for entry in enumerate(clients)]
        test.addCleanup(self._stop.set)

    def _ask(self, index, client):
        for turn in itertools.count(3 * index):
            is_new = turn % 13 == 12
            ptx = self._test.module(next(self._new)) if is_new else self._known[turn % 13]
            self.answers.append((ptx, client.translate(ptx)))
            self._counts[index] += 1
            if self._stop.wait(0.02):
                return

    def advance(self):
        """Until each client has asked for every known module and a new one."""
        goals = [count + 13 for count in self._counts]
        wait_until(
            lambda: (
                any(future.done() and future.result() for future in self._futures)
                or all(count >= goal for count, goal in zip(self._counts, goals, strict=True))
            ),
            "every client has gone on",
        )

    def finish(self):
        self.advance()
        self._stop.set()
        for future in self._futures:
            future.result()
        self._test.expect_right(self.answers)


class SharedTierTest(ClusterTest):
    @classmethod
    def setUpClass(cls):
        cls.store.wait_until_ready()

    def setUp(self):
        super().setUp()
        self.prefix = self.id().rpartition(".")[2]
        self.store_address = self.store.address

    def sharing(self, count, *flags):
        s3 = ["--s3-bucket", BUCKET, "--s3-endpoint", f"http://{self.store_address}"]
        # On a busy machine, a slow read must not pass for an outage.
        s3 += [] if "--s3-timeout" in flags else ["--s3-timeout", 20]
        s3 += ["--s3-prefix", self.prefix] if self.prefix else []
        return self.nodes(count, *s3, *flags, env=self.store.credentials)

    def expect_right(self, answers):
        """Compares with a daemon that shares nothing."""
        [alone] = self.nodes(1)
        client = self.sdk_client(alone.client)
        right = {ptx: client.translate(ptx) for ptx in {ptx for ptx, _ in answers}}
        self.assertEqual([ptx.name for ptx, code in answers if code != right[ptx]], [])
        self.assertEqual(len(set(right.values())), len(right))

    def expect_no_compile(self, node, answers):
        for ptx, code in answers:
            self.assertEqual(node.client.translate(ptx), code)
        self.assertEqual(node.metric(COMPILES), 0)

    def test_each_kernel_compiles_once(self):
        nodes = self.sharing(3)
        proxies = [self.proxy(nodes) for _ in range(2)]
        modules = [self.module(number, number + 100) for number in range(12)]
        requests = [(ptx, proxy.client) for ptx in modules for proxy in proxies * 2]
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda r: (r[0], r[1].translate(r[0])), requests))
        self.assertEqual(total(nodes, COMPILES), 24)
        self.assertNotIn(0, [node.metric(COMPILES) for node in nodes])

        # Other modules of the same kernels go to other nodes.
        settle(nodes)
        for number in range(11):
            ptx = self.module(number, number + 101)
            answers.append((ptx, proxies[0].client.translate(ptx)))
        self.assertEqual(total(nodes, COMPILES), 24)
        self.assertGreater(total(nodes, READS, result="hit"), 0)
        self.expect_right(answers)

    def test_new_and_emptied_nodes_compile_nothing_and_have_the_sources(self):
        nodes = self.sharing(3)
        client = self.proxy(nodes).client
        answers = [(ptx, client.translate(ptx)) for ptx in map(self.module, range(6))]
        settle(nodes)
        used = self.folder / "used.list"
        lines = [
            f"{hashlib.sha256(ptx.read_bytes()).hexdigest()} standalone auto k{ptx.stem}\n"
            for ptx, _ in answers
        ]
        used.write_text("".join(["# ptxd-record 1\n", *lines]))

        emptied = max(nodes, key=lambda node: node.metric(COMPILES))
        for node, target in [(emptied, "gfx1100"), (*self.sharing(1), "gfx1201")]:
            node.restart(empty=True)
            self.expect_no_compile(node, answers)
            node.restart(empty=True)
            report = node.client.report("warm", used, "--target", target)
            self.assertEqual((report["compiled"], report["failed"]), (6, 0))
        [alone] = self.nodes(1)
        self.assertEqual(alone.client.attempt("warm", used, "--target", TARGET).returncode, 1)

    def test_no_client_fails_when_a_node_is_killed(self):
        nodes = self.sharing(3)
        proxy = self.proxy(nodes)
        load = Load(self, proxy)
        load.advance()
        # Stopped first, so that the kill is sure to break a call of every client.
        nodes[1].process.popen.send_signal(signal.SIGSTOP)
        wait_until(lambda: proxy.calls_at(nodes[1]) == 4, "all clients wait for that node")
        nodes[1].process.kill()
        load.advance()
        proxy.wait_for(nodes[1], "DOWN")
        nodes[1].restart()
        proxy.wait_for(nodes[1], "UP")
        load.finish()
        self.assertGreater(nodes[1].metric("ptxd_hits_total"), 0)

    def test_no_client_fails_in_a_rolling_restart(self):
        nodes = self.sharing(3, "--drain-delay", 2)
        proxy = self.proxy(nodes)
        load = Load(self, proxy)
        load.advance()
        for node in nodes:
            node.process.popen.terminate()
            node.process.expect_clean_exit()
            node.restart()
            proxy.wait_for(node, "UP")
        load.finish()

    def ask_during_outage(self, nodes, client, answers):
        """Adds some modules to those that have been answered, and asks for all again."""
        modules = [self.module(len(answers) + number) for number in range(4)]
        with ThreadPoolExecutor() as pool:
            answers.extend(zip(modules, pool.map(client.translate, modules), strict=True))
        self.assertGreater(total(nodes, BACKLOG), 0)
        self.assertLess(total(nodes, "ptxd_shared_up"), 3)
        reads = total(nodes, READS)
        for ptx, code in answers:
            self.assertEqual(client.translate(ptx), code)
        self.assertEqual(total(nodes, READS), reads, "a hit asked the store")

    def expect_recovery(self, nodes, answers):
        settle(nodes)
        wait_until(lambda: total(nodes, "ptxd_shared_up") == 3, "all see the store again")
        self.expect_no_compile(*self.sharing(1), answers)
        self.expect_right(answers)

    def test_a_stopped_store_stops_no_request(self):
        nodes = self.sharing(3, "--s3-timeout", 1)
        client = self.proxy(nodes).client
        answers = [(ptx, client.translate(ptx)) for ptx in map(self.module, range(4))]
        settle(nodes)
        self.store.process.popen.send_signal(signal.SIGSTOP)
        try:
            self.ask_during_outage(nodes, client, answers)
        finally:
            self.store.process.popen.send_signal(signal.SIGCONT)
        self.expect_recovery(nodes, answers)

    def test_an_absent_store_stops_no_request_and_its_backlog_outlives_a_kill(self):
        # Nothing listens here until a relay to the store does.
        self.store_address = f"{self.network}.250:8333"
        nodes, answers = self.sharing(3), []
        self.ask_during_outage(nodes, self.proxy(nodes).client, answers)
        max(nodes, key=lambda node: node.metric(BACKLOG)).restart()
        config = self.folder / "relay.cfg"
        config.write_text(
            f"listen relay\n bind {self.store_address}\n server store {self.store.address}\n"
        )
        relay = Process(self.folder / "relay.log", ["haproxy", "-db", "-n", 100, "-f", config])
        self.addCleanup(relay.kill)
        self.expect_recovery(nodes, answers)

    def test_a_corrupt_object_is_never_served_and_is_replaced(self):
        [node] = self.sharing(1)
        answers = [(ptx, node.client.translate(ptx)) for ptx in map(self.module, range(2))]
        settle([node])
        objects = {
            key: self.store.request("GET", f"/{key}") for key in self.store.keys(self.prefix)
        }
        others = dict(zip(objects, [*objects.values()][1:] + [*objects.values()][:1], strict=True))
        harms = {
            "a flipped bit": lambda key: objects[key][:-1] + bytes([objects[key][-1] ^ 1]),
            "cut short": lambda key: objects[key][:-8],
            "another object's bytes": others.get,
        }
        for harm, spoil in harms.items():
            with self.subTest(harm):
                for key in objects:
                    self.store.request("PUT", f"/{key}", spoil(key))
                node.restart(empty=True)
                for ptx, code in answers:
                    self.assertEqual(node.client.translate(ptx), code)
                self.assertEqual(node.metric(COMPILES), 2)
                self.assertEqual(node.metric(READS, result="hit"), 0)
                self.assertGreater(node.metric(READS, result="corrupt"), 0)
                settle([node])
                spoilt = [k for k, v in objects.items() if self.store.request("GET", f"/{k}") != v]
                self.assertEqual(spoilt, [])

    def test_two_toolchains_share_a_bucket_and_the_old_one_can_expire(self):
        self.prefix = None
        worker = Path(shutil.copy(FAKE_WORKER, self.folder))
        fingerprint = worker.with_suffix(".fingerprint")
        fingerprint.write_text("old")
        nodes = self.sharing(3, "--worker-path", worker)
        [spare] = self.sharing(1, "--worker-path", worker)
        proxy = self.proxy(nodes)
        scripts = [self.script(f"k{number}") for number in range(12)]

        def ask(client):
            for script in scripts:
                self.assertIn(f"<{script.stem} ".encode(), client.translate(script))

        ask(proxy.client)
        settle(nodes)
        shares = [node.metric(COMPILES) for node in nodes]
        self.assertEqual(sum(shares), 12)
        sources = self.store.keys("ptxd/v1/sources/")
        self.assertEqual(len(sources), 12)

        # An upgraded node compiles its whole share, though its disk and the bucket have the old.
        fingerprint.write_text("new")
        for node, share in zip(nodes, shares, strict=True):
            node.restart(empty=node is nodes[0])
            proxy.wait_for(node, "UP")
            ask(proxy.client)
            self.assertEqual(node.metric(COMPILES), share)
        settle(nodes)
        ask(spare.client)
        self.assertEqual(spare.metric(COMPILES), 0)

        rules = json.loads((DEPLOY / "s3-lifecycle.json").read_bytes())["Rules"]
        keys = self.store.keys("ptxd")
        old, new = ([k for k in keys if f"/toolchains/{name}/" in k] for name in ("old", "new"))
        self.assertEqual(len(old), len(new))
        self.assertEqual(sorted(keys), sorted(old + new + sources))
        matches = [[k for k in keys if k.startswith(rule["Filter"]["Prefix"])] for rule in rules]
        self.assertEqual([sorted(match) for match in matches], [sorted(old + new), sorted(sources)])

        for key in old:
            self.store.request("DELETE", f"/{key}")
        spare.restart(empty=True)
        ask(spare.client)
        self.assertEqual(spare.metric(COMPILES), 0)

        configuration = ElementTree.Element("LifecycleConfiguration")
        configuration.extend(as_xml("Rule", rule) for rule in rules)
        self.store.request("PUT", "?lifecycle=", ElementTree.tostring(configuration))
        stored = ElementTree.fromstring(self.store.request("GET", "?lifecycle="))
        self.assertEqual(
            [(r.findtext(".//{*}Prefix"), r.findtext(".//{*}Days")) for r in stored],
            [(r["Filter"]["Prefix"], str(r["Expiration"]["Days"])) for r in rules],
        )
