"""Renders the Helm chart."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from harness import DEPLOY, run

CHART = DEPLOY / "helm"
NAMESPACE = "gpu"

ACCESS = {
    "tokens": [],
    "certificates": [
        'auth.tokensSecret=""',
        'auth.certificateRoles={"ci":"compiler","*":"reader"}',
    ],
    "either": ['auth.certificateRoles={"ci":"compiler","lab":"reader@physics"}'],
    "tokens alone": ["insecure=true", "tls.enabled=false"],
    "TLS alone": ["insecure=true", 'auth.tokensSecret=""'],
    "open": ["insecure=true", "tls.enabled=false", 'auth.tokensSecret=""'],
}
WORKLOAD = ['workload={"enabled":true,"image":"app","command":["/app/saxpy","/app/vectors.ptx"]}']
WARM_IMAGE = [
    'warm={"enabled":true,"targets":["gfx90a"],"image":"app","paths":["/app/vectors.ptx"]}'
]
WARM_CACHE = ['warm={"enabled":true,"targets":["gfx942","gfx1100"]}']
OWN_STORE = [
    's3={"bucket":"cache","endpoint":"https://127.0.0.1:9000","credentialsSecret":"s3-keys"}',
    's3.caSecret="s3-ca"',
]
EXTRAS = [
    [],
    [*OWN_STORE, *WARM_IMAGE, *WORKLOAD, "workload.supplementalGroups=[44,109]"],
    [
        *WARM_CACHE,
        's3={"bucket":"cache","awsCredentials":true}',
        'image.pullSecrets=["pull"]',
        'node.storage.className="fast"',
        'node.tolerations=[{"operator":"Exists"}]',
        'proxy.service.type="LoadBalancer"',
        'proxy.nodeSelector={"pool":"front"}',
        'networkPolicy={"clients":[],"monitoring":[],"extraEgress":[{"ports":[{"port":80}]}]}',
    ],
]


def combinations() -> Iterator[list[str]]:
    for access, extras in itertools.product(ACCESS.values(), EXTRAS):
        lacks_admin = access in (ACCESS["TLS alone"], ACCESS["open"])
        yield access + [value for value in extras if not (lacks_admin and value in WARM_CACHE)]


def helm(*words: object, values: list[str]) -> list[object]:
    """The command. Each of `values` is KEY=JSON, and an object's members are set one by one."""
    settings = []
    for value in values:
        key, _, text = value.partition("=")
        parsed = json.loads(text)
        members = {f".{k}": v for k, v in parsed.items()} if type(parsed) is dict else {"": parsed}
        settings += [f"--set-json={key}{k}={json.dumps(v)}" for k, v in members.items()]
    return ["helm", *words, CHART, "--namespace", NAMESPACE, *settings]


def render(values: list[str], release: str = "ptxd") -> dict[str, Any]:
    """From KIND/NAME to the object."""
    text = run(*helm("template", release, values=values))
    lines = run("yq", "--output-format=json", "--indent=0", input=text).splitlines()
    return {f"{o['kind']}/{o['metadata']['name']}": o for o in map(json.loads, lines) if o}
