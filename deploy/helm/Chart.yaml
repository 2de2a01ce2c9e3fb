apiVersion: v2
name: ptxd
description: One PTX to AMD compile cache for a cluster
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
