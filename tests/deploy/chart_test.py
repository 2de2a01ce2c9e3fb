"""The chart's output, as text."""

import unittest

from chart import ACCESS, WARM_CACHE, WORKLOAD, combinations, helm, render
from harness import attempt, run


def pods(objects):
    return [o["spec"]["template"] for o in objects.values() if "template" in o.get("spec", {})]


def selected(selector, objects):
    wanted = selector.get("matchLabels", selector).items()
    return [pod for pod in pods(objects) if wanted <= pod["metadata"]["labels"].items()]


class ChartTest(unittest.TestCase):
    def test_every_combination_is_clean_and_confined(self):
        for values in combinations():
            with self.subTest(values):
                run(*helm("lint", "--strict", values=values))
                objects = render(values)
                self.assertNotIn("Secret", [o["kind"] for o in objects.values()])
                for pod in pods(objects):
                    self.expect_confined(pod["spec"])
                for name, o in objects.items():
                    spec = o.get("spec", {})
                    if selector := spec.get("selector") or spec.get("podSelector"):
                        self.assertEqual(len(selected(selector, objects)), 1, name)
                    # No peers would mean everyone.
                    self.assertTrue(all(rule["from"] for rule in spec.get("ingress", [])), name)

    def expect_confined(self, spec):
        self.assertTrue(spec["securityContext"]["runAsNonRoot"])
        self.assertFalse(spec["automountServiceAccountToken"])
        volumes = {volume["name"] for volume in spec["volumes"]} | {"cache"}
        for container in spec.get("initContainers", []) + spec["containers"]:
            self.assertFalse(container["securityContext"]["allowPrivilegeEscalation"])
            self.assertEqual(container["securityContext"]["capabilities"], {"drop": ["ALL"]})
            self.assertLessEqual({mount["name"] for mount in container["volumeMounts"]}, volumes)

    def test_unsafe_and_mistaken_values_are_refused_by_name(self):
        for values, message in [
            (["tls.enabled=false"], "insecure=true"),
            (['auth.tokensSecret=""'], "insecure=true"),
            (["tls.enabled=false", 'auth.certificateRoles.a="admin"'], "needs tls.enabled"),
            (['auth.certificateRoles.a="proxy"'], "certificateRoles/a"),
            (['auth.certificateRoles.ptxd-proxy="admin"'], "ptxd-proxy"),
            (['auth.certificateRoles.a\nadmin b="reader"'], "admin b"),
            (['s3.bucket="b"'], "s3.credentialsSecret"),
            (['s3.endpoint="https://key:secret@store"'], "endpoint"),
            (["node.config.insecure=true"], "insecure"),
            (["node.replicas=0"], "replicas"),
            (["node.replica=2"], "replica"),
            (["warm.enabled=true"], "warm.targets"),
            ([*WARM_CACHE, 'warm.image="app"'], "warm.paths"),
            ([*WARM_CACHE, *ACCESS["open"]], "only an admin"),
            (['auth.certificateRoles.a="admin@"'], "certificateRoles/a"),
            (["workload.enabled=true"], "workload.image"),
        ]:
            with self.subTest(values):
                result = attempt(*helm("template", "ptxd", values=values))
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(message, result.stderr.decode())

    def test_every_end_says_insecure_just_where_tokens_go_in_the_clear(self):
        for name, expected in ("tokens", False), ("tokens alone", True):
            objects = render(ACCESS[name] + WARM_CACHE + WORKLOAD)
            config = objects["ConfigMap/ptxd-node"]["data"]["ptxd.toml"]
            self.assertEqual("insecure = true" in config, expected)
            for owner in "Deployment/ptxd-proxy", "Job/ptxd-warm", "Job/ptxd-workload-1":
                [container] = objects[owner]["spec"]["template"]["spec"]["containers"]
                said = {"name": "PTXD_INSECURE", "value": "1"} in container["env"]
                self.assertEqual(said, expected, owner)

    def test_a_change_rolls_just_the_pods_that_it_concerns(self):
        before = render([])
        for value, rolled in [
            ("node.config.workers=8", ["StatefulSet"]),
            ('tls.nodeSecret="other"', ["StatefulSet"]),
            ("node.replicas=4", ["Deployment"]),
            ('auth.certificateRoles.ci="reader"', ["Deployment", "StatefulSet"]),
            ("proxy.replicas=3", []),
        ]:
            after = render([value])
            changed = [o["kind"] for n, o in after.items() if pods({n: o}) != pods({n: before[n]})]
            self.assertEqual(sorted(changed), rolled, value)

    def test_settings_keep_their_text_and_size(self):
        values = ["node.config.max-queue=10000000", r'node.config.worker-path="a\"\nb = <c>"']
        lines = render(values)["ConfigMap/ptxd-node"]["data"]["ptxd.toml"].splitlines()
        self.assertIn("max-queue = 10000000", lines)
        self.assertIn(r'worker-path = "a\"\nb = <c>"', lines)

    def test_a_node_reaches_only_the_object_stores_port(self):
        def ports(*values):
            egress = render(list(values))["NetworkPolicy/ptxd-node"]["spec"]["egress"] or []
            return {entry["port"] for rule in egress for entry in rule["ports"]}

        self.assertEqual(ports(), set())
        store = 's3={"bucket":"b","credentialsSecret":"c"}'
        for endpoint, port in ("", 443), ("http://store", 80), ("http://[::1]:8333/", 8333):
            self.assertEqual(ports(store, f's3.endpoint="{endpoint}"'), {53, port})
