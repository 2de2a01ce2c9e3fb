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
    name = "prebuilt_sync",
    srcs = ["prebuilt_sync.cc"],
    linkopts = [
        "-ldl",
        "-Wl,--export-dynamic-symbol=_ZN*4absl*5Mutex*",
        "-Wl,--export-dynamic-symbol=_ZN*4absl*7CondVar*",
    ],
    tags = ["manual"],
    alwayslink = True,
)
