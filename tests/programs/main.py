"""usage: main.py MODULE

Runs a module's tests, and ends with `N passed, N failed`.
"""

import sys
import unittest

if __name__ == "__main__":
    result = unittest.main(module=sys.argv[1], argv=sys.argv[:1], exit=False).result
    failed = len(result.failures) + len(result.errors)
    passed = max(result.testsRun - len(result.skipped) - failed, 0)
    print(f"{passed} passed, {failed} failed", flush=True)
    sys.exit(failed != 0)
