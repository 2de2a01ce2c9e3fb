"""Generates C++ from .proto files with the environment's protoc."""

load("@conda//:prefix.bzl", "PREFIX")

def _generated_library(name, src, imports, suffix, flags, **attributes):
    stem = src.removesuffix(".proto") + suffix
    native.genrule(
        name = name + "_sources",
        srcs = [src] + imports,
        outs = [stem + ".h", stem + ".cc"],
        cmd = "%s/bin/protoc -I. %s $(location %s)" % (PREFIX, flags, src),
    )
    native.cc_library(
        name = name,
        srcs = [stem + ".cc"],
        hdrs = [stem + ".h"],
        copts = ["-w"],
        features = ["pch_grpc"],
        **attributes
    )

def proto_messages(name, src, imports = [], deps = [], **attributes):
    _generated_library(name, src, imports, ".pb", "--cpp_out=$(GENDIR)", deps = deps + ["@conda//:protobuf"], **attributes)

def proto_service(name, src, deps, imports = [], **attributes):
    flags = "--grpc_out=$(GENDIR) --plugin=protoc-gen-grpc=%s/bin/grpc_cpp_plugin" % PREFIX
    _generated_library(name, src, imports, ".grpc.pb", flags, deps = deps + ["@conda//:grpc"], **attributes)
