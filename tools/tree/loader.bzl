"""Installed path to label."""

# By each value that glibc gives $PLATFORM on x86.
LOADER_FILES = {
    "libexec/ptxd/loader/haswell.so": "//client/loader:audit.so",
    "libexec/ptxd/loader/i586.so": "//client/loader:idle.so",
    "libexec/ptxd/loader/i686.so": "//client/loader:idle.so",
    "libexec/ptxd/loader/x86_64.so": "//client/loader:audit.so",
    "libexec/ptxd/loader/xeon_phi.so": "//client/loader:audit.so",
}
