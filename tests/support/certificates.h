// A certificate authority of one's own, in a temporary folder. Failures throw.
#pragma once

#include <memory>
#include <string>

#include "tests/support/process.h"

struct evp_pkey_st;
struct x509_st;

namespace ptxd::test {

class Authority {
 public:
  // Paths of PEM files.
  struct Leaf {
    std::string cert;
    std::string key;
  };

  Authority();

  // For a client, or a server on loopback. With `days` below zero it has expired.
  Leaf Issue(const std::string& name, int days = 1, const std::string& unit = {}) const;
  std::string ca() const { return folder_ / "ca.pem"; }

 private:
  TempDir folder_;
  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<x509_st> certificate_;
};

}  // namespace ptxd::test
