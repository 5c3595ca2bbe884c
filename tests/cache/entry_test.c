/* What is stored comes back, and nothing else does. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "tests/cache/fixture.h"

CACHE_SUITE(entry);

static const char GOLDEN_KEY[] = "a golden entry\nof format 1\n";
static const char GOLDEN_VALUE[] = "These bytes must stay readable.";

Test(entry, a_value_comes_back_under_its_key_alone) {
    cr_assert(text_put("key", "value"));
    cr_assert(text_put("empty", ""));
    cr_assert(text_cached("key", "value"));
    cr_assert(text_cached("empty", ""));
    cr_assert_not(key_cached("key "));
    cr_assert_eq(events[CACHE_STORED], 2);
    cr_assert_eq(events[CACHE_FAILED] + events[CACHE_DAMAGED], 0);
}

Test(entry, a_miss_creates_nothing) {
    cr_assert_not(key_cached("key"));
    cr_assert_eq(files_match("*").count, 0);
    cr_assert_eq(events[CACHE_FAILED], 0);
}

Test(entry, the_golden_entry_is_read_and_written_alike) {
    struct matches golden = files_match(sandbox_data_path("tests/cache/golden/*.strew"));
    cr_assert_eq(golden.count, 1);
    size_t golden_size, size;
    char *golden_bytes = file_load(golden.first, &golden_size);

    cr_assert(text_put(GOLDEN_KEY, GOLDEN_VALUE));
    struct matches written = files_match(ENTRIES);
    char *bytes = file_load(written.first, &size);
    cr_assert_str_eq(basename(written.first), basename(golden.first));
    cr_assert(size == golden_size && memcmp(bytes, golden_bytes, size) == 0);
    cr_assert(text_cached(GOLDEN_KEY, GOLDEN_VALUE));
    free(bytes);
    free(golden_bytes);
}

Test(entry, every_truncation_and_a_longer_file_are_caught) {
    cr_assert(item_put(1, 300));
    struct matches entry = files_match(ENTRIES);
    size_t size;
    char *bytes = file_load(entry.first, &size);
    for (size_t kept = 0; kept <= size + 1; kept++) {
        file_save(entry.first, bytes, kept);
        cr_assert_eq(item_get(1, 300), kept == size ? ITEM_RIGHT : ITEM_MISSING, "%zu", kept);
    }
    cr_assert_eq(events[CACHE_DAMAGED], (int)size + 1);
    free(bytes);
}

Test(entry, every_flipped_byte_is_caught) {
    cr_assert(item_put(1, 300));
    struct matches entry = files_match(ENTRIES);
    size_t size;
    char *bytes = file_load(entry.first, &size);
    for (size_t at = 0; at < size; at++) {
        const int masks[] = {1 << at % 8, 0xff};
        for (int i = 0; i < 2; i++) {
            bytes[at] ^= masks[i];
            file_save(entry.first, bytes, size);
            bytes[at] ^= masks[i];
            cr_assert_eq(item_get(1, 300), ITEM_MISSING, "byte %zu", at);
        }
    }
    cr_assert_eq(events[CACHE_DAMAGED], 2 * (int)size);
    free(bytes);
}

Test(entry, a_damaged_entry_is_replaced_in_place) {
    cr_assert(text_put("key", "value"));
    file_save_text(files_match(ENTRIES).first, "");
    cr_assert(text_put("key", "value"));
    cr_assert(text_cached("key", "value"));
    cr_assert_eq(files_match(ENTRIES).count, 1);
}

Test(entry, an_entry_under_another_keys_name_is_not_served) {
    cr_assert(text_put("first", "1"));
    struct matches first = files_match(ENTRIES);
    cr_assert_eq(rename(first.first, "kept"), 0);
    cr_assert(text_put("second", "2"));
    cr_assert_eq(rename("kept", files_match(ENTRIES).first), 0);
    cr_assert_not(key_cached("second"));
    cr_assert_eq(events[CACHE_DAMAGED], 1);
}

Test(entry, a_later_format_is_a_miss_but_not_damage) {
    cr_assert(text_put("key", "value"));
    struct matches entry = files_match(ENTRIES);
    size_t size;
    char *bytes = file_load(entry.first, &size);
    bytes[8]++;
    XXH128_canonical_t sum;
    XXH128_canonicalFromHash(&sum, XXH3_128bits(bytes, size - sizeof sum));
    memcpy(bytes + size - sizeof sum, &sum, sizeof sum);
    file_save(entry.first, bytes, size);
    free(bytes);

    struct cache_usage removed;
    cr_assert_not(key_cached("key"));
    cr_assert(cache_prune(&cache, &removed));
    cr_assert_eq(removed.entries + events[CACHE_DAMAGED], 0);
}

Test(entry, a_pipe_or_folder_in_its_place_blocks_nothing) {
    cr_assert(text_put("key", "value"));
    struct matches entry = files_match(ENTRIES);
    cr_assert(unlink(entry.first) == 0 && mkfifo(entry.first, 0600) == 0);
    cr_assert_not(key_cached("key"));
    cr_assert(unlink(entry.first) == 0 && mkdir(entry.first, 0700) == 0);
    cr_assert_not(key_cached("key"));
    cr_assert(text_put("key", "value"));
    cr_assert(text_cached("key", "value"));
}

static bool maker_is(const void *user, const char *maker, bool read_only) {
    (void)read_only;
    return strcmp(user, maker) == 0;
}

static char maker_get(const char *maker) {
    char *value = NULL;
    size_t size;
    bool found =
        cache_get(&cache, &(struct cache_query){"key", maker_is, maker}, (void **)&value, &size);
    char first = found ? value[0] : '-';
    free(value);
    return first;
}

Test(entry, makers_replace_their_own_values_only) {
    cr_assert(cache_put(&cache, "key", "old", "a", 1));
    cr_assert(cache_put(&cache, "key", "new", "b", 1));
    cr_assert(cache_put(&cache, "key", "old", "c", 1));
    cr_assert_eq(maker_get("old"), 'c');
    cr_assert_eq(maker_get("new"), 'b');
    cr_assert_eq(files_match(ENTRIES).count, 2);
}

Test(entry, a_fifth_maker_replaces_the_least_recently_used) {
    const char *const makers[] = {"a", "b", "c", "d"};
    for (int i = 0; i < CACHE_SLOTS; i++)
        cr_assert(cache_put(&cache, "key", makers[i], makers[i], 1));
    file_backdate(files_match("cache/*-2.strew").first, 1000);
    cr_assert(cache_put(&cache, "key", "e", "e", 1));
    char found[] = {maker_get("a"), maker_get("b"), maker_get("c"),
                    maker_get("d"), maker_get("e"), 0};
    cr_assert_str_eq(found, "ab-de");
}
