# Three nodes behind the proxy, with TLS and tokens. From the repository's top:
#
#   ./dev dist deploy/tree --with-hip
#   deploy/make-credentials deploy/credentials localhost node-0,node-1,node-2 admin:operator
#   docker compose -f deploy/compose.yaml up --build
#
# For a shared tier, put PTXD_S3_BUCKET, AWS_ACCESS_KEY_ID and the like in deploy/s3.env.
name: ptxd

x-common: &common
  image: ptxd:0.1.0
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 320s

x-node: &node
  <<: *common
  env_file: [{path: s3.env, required: false}]
  environment:
    PTXD_TLS_CERT: /run/ptxd/tls/tls.crt
    PTXD_TLS_KEY: /run/ptxd/tls/tls.key
    PTXD_TOKENS: /run/ptxd/tokens/tokens
    PTXD_DRAIN_DELAY: "5"
  healthcheck:
    test:
      - CMD
      - bash
      - -c
      - exec 3<>/dev/tcp/127.0.0.1/7891 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && head -n 1 <&3 | grep -q ' 200'
    interval: 5s
    start_period: 10m

# Folders, since a mounted file would not show a renewal.
x-node-tls: &node-tls
  {type: bind, source: credentials/node, target: /run/ptxd/tls, read_only: true}
x-tokens: &tokens
  {type: bind, source: credentials/tokens, target: /run/ptxd/tokens, read_only: true}

services:
  node-0:
    <<: *node
    build: {context: ., dockerfile: Containerfile}
    volumes: [*node-tls, *tokens, "cache-0:/var/cache/ptxd"]
  node-1:
    <<: *node
    volumes: [*node-tls, *tokens, "cache-1:/var/cache/ptxd"]
  node-2:
    <<: *node
    volumes: [*node-tls, *tokens, "cache-2:/var/cache/ptxd"]

  proxy:
    <<: *common
    entrypoint: [ptxd-proxy, "node-0:7890", "node-1:7890", "node-2:7890"]
    environment:
      PTXD_PROXY_TLS: /run/ptxd/tls
    volumes:
      - {type: bind, source: credentials/proxy, target: /run/ptxd/tls, read_only: true}
    ports: ["7890:7890"]
    depends_on: [node-0, node-1, node-2]

volumes:
  cache-0:
  cache-1:
  cache-2:
