"""Runs one unittest file, and ends with the skips and counts that the Criterion suites print."""

import os
import sys
import unittest

sys.path[:1] = [os.getcwd(), os.path.abspath("python")]
os.environ["STREW_CACHE_DIR"] = os.path.join(os.environ["TEST_TMPDIR"], "cache")

module = sys.argv[1].removesuffix(".py").replace("/", ".")
result = unittest.main(module, argv=sys.argv[:1] + sys.argv[2:], exit=False).result

# A failed subtest stands for its test.
failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
skipped = len(result.skipped)
passed = max(result.testsRun - failed - skipped, 0)
for _, reason in result.skipped:
    print("skipped case:", *reason.split())
print(f"cases: {passed} passed, {failed} failed, {skipped} skipped")
sys.exit(not result.wasSuccessful() or passed + skipped == 0)
