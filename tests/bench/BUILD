cc_binary(
    name = "parse",
    srcs = ["parse.cc"],
    features = ["pch_std"],
    deps = [
        "//translator/ptx:parse",
        "@conda//:openssl",
    ],
)
