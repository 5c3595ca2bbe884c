load("//tests/released:release.bzl", "strew_release")

strew_release(name = "headers")
