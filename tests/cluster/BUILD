# The tests themselves need HAProxy and SeaweedFS, and are started by ./run.
cc_binary(
    name = "sdk_client",
    testonly = True,
    srcs = ["sdk_client.cc"],
    features = ["pch_std"],
    linkopts = [
        "-static-libstdc++",
        "-Wl,-rpath,$$ORIGIN/../../tree/lib",
    ],
    deps = ["//client/sdk"],
)
