"""strew cache, and a cache that strew compile has filled."""

import json

from tests.cli.program import ProgramTest

GATHER = "gather data=f32[100,8] index=i64[50]"
COMPILE = ["compile", "--arch", "sm_90", GATHER]


class CacheCommandTest(ProgramTest):
    def cache(self, *arguments, **options):
        return json.loads(self.strew("cache", "--json", *arguments, **options).stdout)

    def fill(self, more=("--exact", "gather data=u8[7] index=i8[3]")):
        self.strew(*COMPILE, *more)
        return sorted((self.folder / "cache").glob("*.strew"))

    def test_an_empty_cache(self):
        self.assertEqual(self.cache("list"), [])
        self.assertEqual(self.cache("verify"), [])
        self.assertEqual(self.cache("clear"), {"removed_entries": 0, "removed_bytes": 0})

    def test_list_stats_and_clear_agree_with_the_folder(self):
        files = self.fill()
        size = sum(file.stat().st_size for file in files)
        entries = self.cache("list")
        self.assertEqual(sorted(entry["path"] for entry in entries), [str(file) for file in files])
        self.assertRegex(entries[0]["label"], "^kernel .* for sm_90$")
        self.assertRegex(entries[0]["maker"], r"^nvrtc \d+\.\d+ cubin ")
        self.assertIn(entries[0]["label"], self.strew("cache", "list").stdout.decode())
        stats = self.cache("stats")
        self.assertEqual((stats["entries"], stats["bytes"]), (len(files), size))
        self.assertEqual(
            self.cache("clear"), {"removed_entries": len(files), "removed_bytes": size}
        )

    def test_verify_fails_on_damage_until_it_is_pruned(self):
        file = self.fill()[0]
        file.write_bytes(file.read_bytes()[:-1])
        (entry,) = self.cache("verify", status=1)
        self.assertEqual((entry["path"], entry["damage"]), (str(file), "its checksum is wrong"))
        self.assertIn(str(file), self.strew("cache", "verify", status=1).stdout.decode())
        self.assertEqual(self.cache("prune")["removed_entries"], 1)
        self.strew("cache", "verify")

    def test_a_shipped_folder_serves_with_no_nvrtc(self):
        flags = ["--set", "cache_read_dirs=shipped", "--set", "nvrtc_library=/missing/libnvrtc.so"]
        self.assertIn(GATHER, self.strew(*COMPILE, *flags, status=1).stderr)
        count = len(self.fill(more=()))
        (self.folder / "cache").rename(self.folder / "shipped")
        self.assertIn(f"0 compiled, {count} found", self.strew(*COMPILE, *flags).stdout.decode())
        stats = self.cache("stats", *flags)
        self.assertEqual((stats["entries"], stats["read_only_entries"]), (0, count))

    def test_wrong_usage_removes_nothing(self):
        files = self.fill()
        for words in [], ["empty"], ["clear", "another/folder"]:
            self.strew("cache", *words, status=2)
        self.assertTrue(all(file.exists() for file in files))
