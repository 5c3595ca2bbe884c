#include "cache/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cache/evict.h"
#include "cache/listing.h"

/* A file's modification time is its last use. Many ranks starting at once need not all renew it. */
enum { FRESH_SECONDS = 60 };

struct search {
    const struct cache_query *query;
    struct key_hash hash;
    void *value;
    size_t size;
};

/* A writable folder that turns out not to be, such as one in a container's image, is asked about
 * as the read-only folder that it is. */
static bool query_matches(const struct cache_query *query, const struct entry *entry,
                          const struct folder *folder) {
    if (strcmp(entry->key, query->key) != 0)
        return false;
    if (!query->accept || query->accept(query->user, entry->maker, folder->read_only))
        return true;
    return !folder->read_only && faccessat(folder->file, ".", W_OK, AT_EACCESS) != 0 &&
           query->accept(query->user, entry->maker, true);
}

static bool folder_search(const struct folder *folder, void *user) {
    struct search *search = user;
    for (int slot = 0; slot < CACHE_SLOTS; slot++) {
        char name[FILE_NAME_SIZE];
        file_name(search->hash, slot, name);
        struct file_contents contents;
        enum file_state state = file_read(folder, name, &contents);
        if (state == FILE_DAMAGED)
            folder_report(folder, CACHE_DAMAGED, name, contents.damage);
        if (state == FILE_SOUND && query_matches(search->query, &contents.entry, folder)) {
            if (!folder->read_only &&
                last_use(&contents.status).tv_sec < time(NULL) - FRESH_SECONDS)
                utimensat(folder->file, name, NULL, AT_SYMLINK_NOFOLLOW);
            search->size = contents.entry.value_size;
            search->value = memmove(contents.bytes, contents.entry.value, search->size);
            return true;
        }
        free(contents.bytes);
    }
    return false;
}

bool cache_get(const struct cache *cache, const struct cache_query *query, void **value,
               size_t *size) {
    struct search search = {.query = query, .hash = key_hash(query->key)};
    folders_visit(cache, folder_search, &search);
    *value = search.value;
    *size = search.size;
    return search.value != NULL;
}

/* What a slot holds, from the first that a new value should replace to the last. */
enum occupant { SAME_MAKER, USELESS, NOTHING, OTHER_MAKER, IMMOVABLE };

static enum occupant occupant_of(enum file_state state, const struct file_contents *contents,
                                 const char *maker) {
    if (state == FILE_SOUND)
        return strcmp(contents->entry.maker, maker) == 0 ? SAME_MAKER : OTHER_MAKER;
    if (state == FILE_ABSENT)
        return NOTHING;
    return S_ISDIR(contents->status.st_mode) ? IMMOVABLE : USELESS;
}

static void slot_choose(const struct folder *folder, const struct entry *entry,
                        char name[FILE_NAME_SIZE]) {
    struct key_hash hash = key_hash(entry->key);
    enum occupant best = IMMOVABLE;
    struct timespec oldest = {0};
    int chosen = 0;
    for (int slot = 0; slot < CACHE_SLOTS; slot++) {
        file_name(hash, slot, name);
        struct file_contents contents;
        enum file_state state = file_read(folder, name, &contents);
        enum occupant occupant = occupant_of(state, &contents, entry->maker);
        free(contents.bytes);
        struct timespec used = last_use(&contents.status);
        if (occupant < best || (occupant == best && time_compare(used, oldest) < 0)) {
            best = occupant;
            oldest = used;
            chosen = slot;
        }
    }
    file_name(hash, chosen, name);
}

/* The ledger stays locked until the entry is in place, or a peer's count could miss it. */
static bool folder_store(const struct folder *folder, const struct entry *entry) {
    size_t size = entry_size(entry);
    if (size > ENTRY_MOST_BYTES) {
        folder_report(folder, CACHE_FAILED, "", "an entry is too large to store");
        return false;
    }
    unsigned char *bytes = malloc(size);
    if (!bytes)
        return folder_fail(folder, "", "store an entry");
    entry_encode(entry, bytes);
    char name[FILE_NAME_SIZE];
    struct ledger ledger;
    ledger_open(folder, &ledger);
    slot_choose(folder, entry, name);
    bool stored = evict_for_entry(folder, &ledger, size) && file_publish(folder, name, bytes, size);
    ledger_close(&ledger);
    free(bytes);
    if (stored)
        folder_report(folder, CACHE_STORED, name, "stored");
    return stored;
}

bool cache_put(const struct cache *cache, const char *key, const char *maker, const void *value,
               size_t size) {
    struct folder folder;
    if (folder_open(cache, true, &folder) != FOLDER_OPEN)
        return false;
    bool stored = folder_store(&folder, &(struct entry){key, maker, value, size});
    folder_close(&folder);
    return stored;
}

struct survey {
    void (*visit)(void *user, const struct cache_item *item);
    void *user;
    bool whole;
};

static void file_survey(const struct folder *folder, const struct listed *file,
                        struct survey *survey) {
    char path[PATH_MAX + FILE_NAME_SIZE];
    snprintf(path, sizeof path, "%s/%s", folder->path, file->name);
    struct file_contents contents;
    enum file_state state = file_read(folder, file->name, &contents);
    struct cache_item item = {.path = path,
                              .key = state == FILE_SOUND ? contents.entry.key : "",
                              .maker = state == FILE_SOUND ? contents.entry.maker : "",
                              .damage =
                                  state == FILE_UNREADABLE ? "it cannot be read" : contents.damage,
                              .bytes = file->bytes,
                              .used = file->used.tv_sec,
                              .read_only = folder->read_only};
    if (state != FILE_ABSENT)
        survey->visit(survey->user, &item);
    free(contents.bytes);
}

static bool folder_survey(const struct folder *folder, void *user) {
    struct survey *survey = user;
    struct listing listing;
    survey->whole &= listing_read(folder, &listing);
    for (size_t i = 0; i < listing.count; i++)
        if (listing.files[i].kind == FILE_ENTRY)
            file_survey(folder, &listing.files[i], survey);
    free(listing.files);
    return false;
}

bool cache_list(const struct cache *cache, void (*visit)(void *user, const struct cache_item *item),
                void *user) {
    struct survey survey = {visit, user, .whole = true};
    return folders_visit(cache, folder_survey, &survey) && survey.whole;
}
