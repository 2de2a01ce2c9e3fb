exports_files([
    "translate.c",
    "vectors.ptx",
])
