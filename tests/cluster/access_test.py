"""TLS, tokens and client certificates through the proxy, with what make-credentials makes."""

import shutil
import ssl
from concurrent.futures import ThreadPoolExecutor

from cluster import FAKE_WORKER, TARGET, Client, ClusterTest, raw_call
from harness import DEPLOY, attempt, run, wait_until

OK, PERMISSION_DENIED, UNAUTHENTICATED = 0, 7, 16
CLIENTS = ["reader:viewer", "compiler:builder", "admin:operator", "compiler:unlisted"]
ROLES = "proxy ptxd-proxy\nreader viewer\ncompiler builder\nadmin operator\n"


class AccessTest(ClusterTest):
    def setUp(self):
        super().setUp()
        self.hosts = ",".join(f"{self.network}.{number}" for number in range(1, 5))
        self.keys = self.make_credentials("keys")

    def make_credentials(self, name, node_hosts=None):
        hosts = [self.hosts, node_hosts or self.hosts]
        run(DEPLOY / "make-credentials", self.folder / name, *hosts, *CLIENTS)
        return self.folder / name

    def start(self, tls=True, tokens=False, certificates=False, flags=(), roles=ROLES):
        flags, env = [*flags], {}
        if tls:
            flags += ["--tls-cert", self.keys / "node/tls.crt"]
            flags += ["--tls-key", self.keys / "node/tls.key"]
            env["PTXD_PROXY_TLS"] = self.keys / "proxy"
        if tokens:
            flags += ["--tokens", self.keys / "tokens/tokens"]
        if certificates:
            (self.folder / "roles").write_text(roles)
            flags += ["--tls-client-ca", self.keys / "ca.crt"]
            flags += ["--certificate-roles", self.folder / "roles"]
            env["PTXD_PROXY_CLIENT_CERTIFICATES"] = "optional" if tokens else "required"
        [self.node] = self.nodes(1, *flags)
        self.front = self.proxy([self.node], **env)
        self.tls = tls

    def client(self, token=None, certificate=None):
        env = {"PTXD_CA_FILE": self.keys / "ca.crt"} if self.tls else {}
        if token:
            env["PTXD_TOKEN_FILE"] = self.keys / "clients" / token / "token"
        if certificate:
            env["PTXD_CERT_FILE"] = self.keys / "clients" / certificate / "tls.crt"
            env["PTXD_KEY_FILE"] = self.keys / "clients" / certificate / "tls.key"
        return Client(("tls://" if self.tls else "") + self.front.address, self.folder, **env)

    def list_usage(self, server, certificate=None, claim=None):
        """The status of a call that needs a compiler."""
        flags = ["--cacert", self.keys / "ca.crt"]
        if certificate:
            flags += ["--cert", certificate / "tls.crt", "--key", certificate / "tls.key"]
        if claim:
            flags += ["-H", f"ptxd-certificate: {claim}"] * 2
        return raw_call(f"https://{server.address}", "ListUsage", b"", *flags)

    def expect_denied(self, client, ptx):
        result = client.attempt("translate", ptx, "--target", TARGET, "-o", "-")
        self.assertIn(b"denied by", result.stderr)
        self.assertEqual((result.stdout, result.returncode != 0), (b"", True))

    def expect_roles(self, kind):
        ptx = self.module(len(kind))
        viewer = self.client(**{kind: "viewer"})
        self.expect_denied(viewer, ptx)
        code = self.client(**{kind: "builder"}).translate(ptx)
        self.assertEqual(viewer.translate(ptx), code)
        self.assertEqual(self.sdk_client(viewer).translate(ptx), code)
        return ptx

    def test_tokens_without_tls(self):
        self.start(tls=False, tokens=True)
        ptx = self.expect_roles("token")
        self.expect_denied(self.client(), ptx)

    def test_tokens_with_tls(self):
        self.start(tokens=True)
        ptx = self.expect_roles("token")
        self.expect_denied(self.client(), ptx)
        self.assertEqual(self.list_usage(self.front, claim="operator"), UNAUTHENTICATED)
        logs = self.front.process.said() + self.node.process.said()
        for token in self.keys.glob("clients/*/token"):
            self.assertNotIn(token.read_text().strip(), logs)

    def test_a_token_is_withdrawn_and_the_others_stay(self):
        self.start(tokens=True)
        withdrawn = self.client()
        withdrawn.env["PTXD_TOKEN"] = (self.keys / "clients/operator/token").read_text().strip()
        kept = self.client()
        kept.env["PTXD_TOKEN"] = (self.keys / "clients/builder/token").read_text().strip()
        withdrawn.report("stats")
        shutil.rmtree(self.keys / "clients/operator")
        run(DEPLOY / "make-credentials", self.keys, self.front.host, self.node.host)
        wait_until(lambda: b"denied by" in withdrawn.attempt("stats").stderr, "it is refused")
        kept.report("stats")

    def test_client_certificates(self):
        self.start(certificates=True)
        ptx = self.expect_roles("certificate")
        self.expect_denied(self.client(certificate="unlisted"), ptx)
        builder, viewer = self.keys / "clients/builder", self.keys / "clients/viewer"
        stranger = self.make_credentials("other") / "clients/builder"
        for server in self.front, self.node:
            self.assertEqual(self.list_usage(server, builder), OK)
            self.assertEqual(self.list_usage(server, viewer, "operator"), PERMISSION_DENIED)
            self.assertNotIn(self.list_usage(server, None, "operator"), [OK, PERMISSION_DENIED])
            self.assertNotIn(self.list_usage(server, stranger), [OK, PERMISSION_DENIED])

    def test_a_readers_certificate_cannot_compile_whatever_the_roles(self):
        self.start(certificates=True, roles="proxy ptxd-proxy\ncompiler *\n")
        self.expect_roles("certificate")
        self.assertEqual(
            self.list_usage(self.node, self.keys / "clients/viewer"), PERMISSION_DENIED
        )

    def test_tenants_with_the_files_that_are_made(self):
        run(DEPLOY / "make-credentials", self.keys, self.hosts, self.hosts, "compiler@red:ann")
        self.start(tokens=True, certificates=True, roles=(self.keys / "roles/roles").read_text())
        ptx = self.module(1)
        self.client(certificate="ann").translate(ptx)
        self.client(token="ann").translate(ptx)
        self.assertEqual(self.node.metric("ptxd_compiles_total"), 1)
        self.expect_denied(self.client(certificate="viewer"), ptx)
        denied = self.client(token="ann").attempt("list")
        self.assertIn(b"needs the role admin", denied.stderr)

    def test_tokens_or_client_certificates(self):
        self.start(tokens=True, certificates=True)
        self.expect_roles("token")
        ptx = self.expect_roles("certificate")
        # The proxy's own certificate lends it nothing.
        self.expect_denied(self.client(), ptx)
        self.assertEqual(self.list_usage(self.front, claim="operator"), UNAUTHENTICATED)

    def test_the_proxy_refuses_a_certificate_that_would_make_it_a_client(self):
        env = {"PTXD_PROXY_TLS": self.keys / "clients/operator"}
        env["PTXD_PROXY_CLIENT_CERTIFICATES"] = "optional"
        result = attempt(DEPLOY / "haproxy/ptxd-proxy", "--check", "127.0.0.1:7890", env=env)
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"must be ptxd-proxy", result.stderr)

    def test_the_proxy_checks_the_name_of_a_node(self):
        self.keys = self.make_credentials("misnamed", node_hosts="another-node")
        self.start(tokens=True)
        self.assertIsNone(self.list_usage(self.front))
        wait_until(lambda: " SC-- " in self.front.process.said(), "the proxy logs the refusal")

    def test_certificates_are_renewed_under_a_call(self):
        self.start(certificates=True, flags=["--worker-path", FAKE_WORKER])
        builder = self.client(certificate="builder")
        sdk = self.sdk_client(builder)
        sdk.translate(self.script("before"), "asm")
        gate = self.folder / "gate"
        script = self.script("held", f"gate={gate}")
        held = self.enterContext(ThreadPoolExecutor()).submit(builder.translate, script)
        self.addCleanup(gate.touch)
        wait_until(gate.with_suffix(".reached").exists, "the compile has begun")

        # Half of a renewal.
        shutil.copy(self.keys / "node/tls.key", self.keys / "proxy")
        wait_until(lambda: "keeping the earlier" in self.front.process.said(), "it is refused")
        builder.translate(self.script("between"))

        # A new CA too, so that nothing works unless every party has reloaded.
        (self.keys / "ca.key").unlink()
        self.make_credentials("keys")
        wait_until(lambda: self.list_usage(self.front, self.keys / "clients/builder") == OK, "all")
        shown = ssl.get_server_certificate((self.front.host, 7890))
        self.assertEqual(shown, (self.keys / "proxy/tls.crt").read_text())
        sdk.translate(self.script("after"), "asm")
        self.assertFalse(held.done())
        gate.touch()
        self.assertIn(b"<held ", held.result())
        self.assertNotIn("/Translate HTTP", self.front.process.said(), "a call was broken off")
