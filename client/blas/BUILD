package(default_visibility = [
    "//client:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "types",
    hdrs = ["types.h"],
)

cc_library(
    name = "blas",
    hdrs = ["blas.h"],
    deps = [
        ":types",
        "//client/shim:api",
    ],
)
