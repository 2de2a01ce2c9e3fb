"""The image, run as the chart and the Compose file say."""

import json
import os
import re

from chart import ACCESS, NAMESPACE, OWN_STORE, WARM_CACHE, WARM_IMAGE, WORKLOAD, render
from engine import SCRATCH, Container, network, new_folder, ptxd_image
from harness import DEPLOY, TestWithFolder, attempt, http_get, metric, metrics, run, wait_until
from pods import Pod

ON_TEST_GPU = ['workload.env={"PTXD_HIP_LIBRARY":"/app/libamdhip64.so.6","PTXD_TEST_GPU":"gfx90a"}']
RIGHT = b"10000 of 10000 results are right"
COMPILES = "ptxd_compiles_total"


def setUpModule():
    network()


class ImageTest(TestWithFolder):
    def test_by_itself_it_is_not_root_and_will_not_serve_everyone(self):
        image = ptxd_image()
        self.assertEqual(run(*image.command(["id", "-un"])), b"ptxd\n")
        result = attempt(*image.command(image.entrypoint))
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(b"--insecure", result.stderr)

    def test_its_proxy_will_not_pass_tokens_in_the_clear_by_mistake(self):
        for env, message in ({}, b"PTXD_INSECURE=1"), ({"PTXD_PROXY_TLS": ""}, b"set but empty"):
            result = attempt(*ptxd_image().command(["ptxd-proxy", "127.0.0.1:7000"], env=env))
            self.assertEqual(result.returncode, 2)
            self.assertIn(message, result.stderr)


class ChartPodsTest(TestWithFolder):
    def setUp(self):
        keys, domain = self.folder / "keys", f"{NAMESPACE}.svc"
        hosts = [f"ptxd.{domain}", f"*.ptxd-node.{domain}.cluster.local"]
        run(DEPLOY / "make-credentials", keys, *hosts, "compiler:ci", "admin:operator")
        self.secrets = {f"ptxd-{name}": keys / name for name in ("node", "proxy", "tokens")}
        self.secrets |= {"ptxd-client": keys / "clients/ci", "s3-ca": keys / "node"}
        self.secrets["ptxd-admin"] = keys / "clients/operator"
        self.secrets["s3-keys"] = new_folder()
        for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
            (self.secrets["s3-keys"] / name).write_text(os.urandom(8).hex())

    def serve(self, objects, owner, index=0):
        pod = Pod(objects, owner, self.secrets, index)
        pod.start(self.folder / f"{pod.address}.log")
        self.addCleanup(pod.process.kill)
        pod.process.wait_until(lambda: pod.probe("readiness"), f"{owner} is ready")
        self.assertTrue(pod.probe("liveness"))
        return pod

    def install(self, values, replicas=1):
        self.values = [*values, f"node.replicas={replicas}", "node.config.drain-delay=1"]
        objects = render(self.values)
        nodes = [self.serve(objects, "StatefulSet/ptxd-node", i) for i in range(replicas)]
        return nodes, self.serve(objects, "Deployment/ptxd-proxy")

    def job(self, name, values, index=0, status=0):
        result = Pod(render(self.values + values), f"Job/{name}", self.secrets, index).complete()
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def test_the_defaults_warm_and_serve_a_workload(self):
        nodes, proxy = self.install([], replicas=2)
        self.job("ptxd-warm", WARM_IMAGE)
        self.assertEqual(sum(metric(node.address, COMPILES) for node in nodes), 2)
        said = self.job("ptxd-workload-1", WORKLOAD + ON_TEST_GPU)
        self.assertRegex(said, b"^saxpy on .*" + RIGHT + b"\n$")
        self.assertEqual(sum(metric(node.address, COMPILES) for node in nodes), 2)
        self.assertGreater(sum(metric(node.address, "ptxd_hits_total") for node in nodes), 0)

        self.assertEqual(
            render(self.values + WARM_CACHE)["Job/ptxd-warm"]["spec"]["completions"], 2
        )
        for index in range(2):
            self.job("ptxd-warm", WARM_CACHE, index)
        self.assertEqual(sum(metric(node.address, COMPILES) for node in nodes), 6)
        self.assertNotEqual(http_get(f"http://{nodes[0].address}:7891/")[0], 200)

        for pod in *nodes, proxy:
            pod.process.terminate()
        wait_until(lambda: not nodes[0].probe("readiness"), "the node is unready")
        self.assertTrue(nodes[0].probe("liveness"))
        for pod in *nodes, proxy:
            pod.process.expect_clean_exit()

    def test_the_proxy_finds_a_node_at_its_new_address(self):
        [old], proxy = self.install(ACCESS["open"])
        old.process.kill()
        new = self.serve(render(self.values), "StatefulSet/ptxd-node")
        proxy.process.wait_until(
            lambda: f"to {new.address}" in proxy.process.said(), "it has moved"
        )
        wait_until(lambda: metric(proxy.address, "haproxy_server_status", state="UP"), "it is up")
        self.job("ptxd-warm", WARM_IMAGE)
        self.assertEqual(metric(new.address, COMPILES), 2)

    def test_every_way_of_access_starts_and_serves(self):
        for name in "certificates", "either", "tokens alone", "TLS alone":
            with self.subTest(name):
                [node], _ = self.install(ACCESS[name])
                self.job("ptxd-warm", WARM_IMAGE)
                self.assertEqual(metric(node.address, COMPILES), 2)

    def test_the_bundled_hip_loads_in_an_image_with_none_and_an_older_libstdcxx(self):
        self.values = [*WORKLOAD, 'workload.env.CUDA_VISIBLE_DEVICES=""']
        self.assertNotIn(b"no HIP runtime", self.job("ptxd-workload-1", [], status=3))

    def test_an_images_own_hip_outranks_the_bundled_one(self):
        self.install([])
        own = ['workload.env={"LD_LIBRARY_PATH":"/app","PTXD_TEST_GPU":"gfx90a"}']
        self.assertIn(RIGHT, self.job("ptxd-workload-1", WORKLOAD + own))

    def test_the_dashboard_shows_only_what_a_node_exports(self):
        [node], _ = self.install(OWN_STORE)
        client = self.secrets["ptxd-client"]
        (client / "refused.ptx").write_text(
            ".version 8.0\n.target sm_90a\n.address_size 64\n"
            ".visible .entry k() { wgmma.fence.sync.aligned; }\n"
        )
        env = {"PTXD_CA_FILE": "/mnt/ca.crt", "PTXD_TOKEN_FILE": "/mnt/token"}
        words = ["ptxctl", "translate", "/mnt/refused.ptx", "--target", "gfx90a", "-o", "-"]
        words += ["--server", f"tls://ptxd.{NAMESPACE}.svc:7890"]
        mounts = [network().resolver, (client, "/mnt", True)]
        self.assertIn(
            b"wgmma", attempt(*ptxd_image().command(words, env=env, mounts=mounts)).stderr
        )

        exported = {}
        for series in metrics(node.address):
            labels = exported.setdefault(series.partition("{")[0], {"job", "instance"})
            labels.update(re.findall(r'(\w+)="', series))
        dashboard = json.loads((DEPLOY / "grafana-dashboard.json").read_bytes())
        targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
        self.assertGreater(len(targets), 20)
        for target in targets:
            names = set(re.findall(r"\b(?:ptxd|process)_\w+", target["expr"]))
            self.assertTrue(names and names <= exported.keys(), target)
            text = target["expr"] + target.get("legendFormat", "")
            used = {"".join(found) for found in re.findall(r"by \((\w+)|(\w+)[=!]~|{{(\w+)", text)}
            self.assertLessEqual(used, set().union(*map(exported.get, names)), target)


class ComposeTest(TestWithFolder):
    def test_the_services_start_and_serve_as_the_file_says(self):
        file, image = SCRATCH / "context/compose.yaml", ptxd_image()
        [advice] = re.findall(
            r"#   deploy/make-credentials deploy/credentials (.*)", file.read_text()
        )
        keys = file.parent / "credentials"
        run(DEPLOY / "make-credentials", keys, *advice.split())
        config = json.loads(run("docker-compose", "-f", file, "config", "--format=json"))

        hosts = {name: network().add_host() for name in config["services"]}
        network().names.update({name: address for name, (address, _) in hosts.items()})
        for name, service in config["services"].items():
            mounts = [network().resolver, (new_folder(0o1777), "/tmp", False)]
            for volume in service["volumes"]:
                source = volume["source"] if volume["type"] == "bind" else self.copy_of(volume)
                mounts.append((source, volume["target"], volume.get("read_only", False)))
            words = service.get("entrypoint") or image.entrypoint
            options = {"env": service["environment"], "read_only": service["read_only"]}
            enter = hosts[name][1]
            command = enter + image.command(words, mounts=mounts, **options)
            container = Container(self.folder / f"{name}.log", command)
            self.addCleanup(container.kill)
            if "healthcheck" in service:
                words = service["healthcheck"]["test"][1:]
                self.assertNotEqual(attempt(*image.command(words)).returncode, 0)
                container.wait_until(
                    lambda e=enter, w=words: attempt(*e, *image.command(w)).returncode == 0, name
                )

        address, enter = hosts["proxy"]
        wait_until(lambda: http_get(f"http://{address}:7891/healthz")[0], "the proxy is ready")
        env = {"PTXD_SERVER": "tls://localhost:7890", "PTXD_CA_FILE": keys / "ca.crt"}
        env["PTXD_TOKEN_FILE"] = keys / "clients/operator/token"
        words = ["warm", SCRATCH / "app/vectors.ptx", "--target", "gfx90a", "--json"]
        report = run(*enter, file.parent / "tree/bin/ptxctl", *words, env=env)
        self.assertEqual(json.loads(report)["compiled"], 2)

    def copy_of(self, volume):
        """A new volume starts with the owner and mode that its place has in the image."""
        places = [layer / volume["target"][1:] for layer in ptxd_image().layers]
        folder = new_folder() / "volume"
        run("cp", "-a", next(place for place in places if place.exists()), folder)
        return folder
