exports_files(["ptxd.h"])

# The declarations alone. Link :sdk, or load libptxd.so, for the definitions.
cc_library(
    name = "header",
    hdrs = ["ptxd.h"],
    visibility = ["//visibility:public"],
)
