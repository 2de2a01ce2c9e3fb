package(default_visibility = ["//visibility:public"])

config_setting(
    name = "on",
    define_values = {"sanitized": "yes"},
)

sh_binary(
    name = "run",
    srcs = ["run.sh"],
    data = ["thread_suppressions.txt"],
)

# Linked into every program under --config=thread.
cc_library(
    name = "thread_support",
    srcs = [
        "clone.cc",
        "prebuilt_sync.cc",
    ],
    linkopts = [
        "-ldl",
        "-Wl,--export-dynamic-symbol=_ZN*4absl*5Mutex*",
        "-Wl,--export-dynamic-symbol=_ZN*4absl*7CondVar*",
        "-Wl,--export-dynamic-symbol=_ZNK*4absl*12Notification*",
        "-Wl,--export-dynamic-symbol=grpc_call_start_batch",
        "-Wl,--export-dynamic-symbol=_Z*grpc_cq_end_op*",
    ],
    tags = ["manual"],
    alwayslink = True,
)
