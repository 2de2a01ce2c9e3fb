"""The chart before a Kubernetes API server, which validates and stores objects and runs nothing."""

import json
import secrets
import unittest

from chart import NAMESPACE, combinations, helm
from engine import network
from harness import DEPLOY, LONG, Process, TestWithFolder, attempt, run


@unittest.skipUnless(LONG, "needs etcd and kube-apiserver")
class ApiServerTest(TestWithFolder):
    def setUp(self):
        address, _ = network().add_host()
        keys, token = self.folder / "keys", secrets.token_hex(16)
        run(DEPLOY / "make-credentials", keys, "127.0.0.1", "127.0.0.1")
        (self.folder / "tokens").write_text(f"{token},test,1,system:masters\n")
        key, certificate = keys / "node/tls.key", keys / "node/tls.crt"
        server = ["kube-apiserver", "--etcd-servers=http://127.0.0.1:2379"]
        server += ["--bind-address=127.0.0.1", f"--advertise-address={address}"]
        server += [f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"]
        server += [f"--service-account-key-file={certificate}"]
        server += [f"--service-account-signing-key-file={key}"]
        server += ["--service-account-issuer=test", "--token-auth-file=tokens"]
        for command in ["etcd"], server:
            process = Process(self.folder / f"{command[0]}.log", command)
            self.addCleanup(process.kill)

        cluster = {"server": "https://127.0.0.1:6443", "certificate-authority": f"{keys}/ca.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.env = {"KUBECONFIG": self.folder / "config", "HOME": self.folder}
        self.env["KUBECONFIG"].write_text(json.dumps(config))
        create = ["kubectl", "create", "namespace", NAMESPACE]
        process.wait_until(lambda: attempt(*create, env=self.env).returncode == 0, "it serves")
        level = "pod-security.kubernetes.io/warn=restricted"
        run("kubectl", "label", "namespace", NAMESPACE, level, env=self.env)

    def test_every_combination_is_valid_restricted_and_an_upgrade_of_the_last(self):
        create = ["kubectl", "create", "--dry-run=server", "--warnings-as-errors", "-f", "-"]
        for values in combinations():
            with self.subTest(values):
                objects = run(*helm("template", "x" * 53, values=values))
                run(*create, "--validate=strict", input=objects, env=self.env)
                # A StatefulSet's volume claims cannot change.
                values = [*values, 'node.storage.className="fast"']
                upgrade = ["upgrade", "--install", "--no-hooks", "ptxd"]
                run(*helm(*upgrade, values=values), env=self.env)
