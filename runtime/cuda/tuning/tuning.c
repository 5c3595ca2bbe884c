#include "runtime/cuda/tuning/tuning.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/base/error.h"
#include "runtime/base/lock.h"
#include "runtime/cuda/schedule/reducer.h"
#include "runtime/jit/disk/disk.h"

/* The format is part of the key, so that versions which differ in it keep separate records. */
#define FORMAT "tuning 1"

/* Problems are of one class if they differ only in index rules, in `fill`, and in sizes that round
 * up to the same powers of two. It has no padding, so that its bytes can be hashed. */
struct class {
    uint64_t custom; /* the hash of a reducer's source, on which its cost depends */
    int direction, start, reduce, components, word;
    int exclude_self, unique, sorted, deterministic, has_groups;
    int batch, entry, slice, place, table_run, gathered_run, source; /* in bits */
    strew_dtype types[OPERAND_COUNT]; /* of out, the index and the optional operands */
    strew_dtype input;                /* unless it is out's */
    int spare;
};

_Static_assert(sizeof(struct class) == sizeof(uint64_t) + (19 + OPERAND_COUNT) * sizeof(int),
               "no padding");

static struct class class_of(const struct problem *problem) {
    struct traffic traffic = traffic_of(problem);
    struct class class = {
        problem->reduce == STREW_CUSTOM ? reducer_hash(&problem->custom) : 0,
        problem->direction,
        problem->start,
        problem->reduce,
        problem->components.count,
        (int)widest_alignment(problem),
        problem->exclude_self,
        problem->unique,
        problem->sorted,
        problem->deterministic,
        problem->has_groups,
        bits_for(problem->batch.size),
        bits_for(problem->entry.size),
        bits_for(problem->slice.size),
        bits_for(problem->place.size),
        bits_for((uint64_t)traffic.table_run),
        bits_for((uint64_t)traffic.gathered_run),
        bits_for(problem->source.extent),
        .input = problem_converts(problem) ? problem_input_dtype(problem) : STREW_DTYPE_NONE,
    };
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        if (operand == OPERAND_OUT || !operand_is_packed(operand))
            class.types[operand] = problem->types[operand];
    return class;
}

/* The record's key in the cache. Stored records depend on every letter of it. */
static strew_status spell(const struct cuda_device *device, const struct class *class, char **key) {
    static const char *const directions[] = {[DIRECTION_GATHER] = "gather",
                                             [DIRECTION_SCATTER] = "scatter",
                                             [DIRECTION_GROUP] = "group"};
    static const char *const starts[] = {
        [START_IN_PLACE] = "in-place", [START_DATA] = "data", [START_FILL] = "fill"};
#define X(id, name, ...) #name,
    static const char *const names[] = {OPERANDS(X)};
#undef X
    struct text text = {0};
    text_append(&text, FORMAT " of %s %s ", directions[class->direction],
                strew_dtype_name(class->types[OPERAND_OUT]));
    if (class->reduce == STREW_CUSTOM)
        text_append(&text, "custom=0x%" PRIx64, class->custom);
    else
        text_append(&text, "%s", strew_reduce_name(class->reduce));
    text_append(&text, " start=%s index=%sx%d%s%s%s%s%s", starts[class->start],
                strew_dtype_name(class->types[OPERAND_INDEX]), class->components,
                class->exclude_self ? " exclude-self" : "", class->unique ? " unique" : "",
                class->sorted ? " sorted" : "", class->deterministic ? " deterministic" : "",
                class->has_groups ? " groups" : "");
    if (class->input)
        text_append(&text, " input=%s", strew_dtype_name(class->input));
    for (int operand = FIRST_OPTIONAL; operand < OPERAND_COUNT; operand++)
        if (class->types[operand]) /* by the first word of its name */
            text_append(&text, " %.*s=%s", (int)strcspn(names[operand], "_"), names[operand],
                        strew_dtype_name(class->types[operand]));
    if (class->types[OPERAND_SOURCE])
        text_append(&text, " log2(source)=%d", class->source);
    text_append(&text, " word=%d log2(batch,entry,slice,place,runs)=%d,%d,%d,%d,%d,%d on %s",
                class->word, class->batch, class->entry, class->slice, class->place,
                class->table_run, class->gathered_run, device->base.description);
    return text_finish(&text, key);
}

/* A record that names what this version cannot do counts as none. */
static struct choice parse(const char *record) {
    char name[32], digits[5], end = 0;
    if (sscanf(record, "strategy=%31s block_threads=%4[0-9]%c", name, digits, &end) != 3 ||
        end != '\n')
        return (struct choice){0};
    unsigned threads = (unsigned)strtoul(digits, NULL, 10);
    bool is_legal = threads % WARP == 0 && threads <= MOST_BLOCK_THREADS;
    return (struct choice){is_legal ? way_named(name) : NULL, threads};
}

static struct choice read_from(const struct cache *cache, const char *key) {
    void *value = NULL;
    size_t size = 0;
    if (!cache_get(cache, &(struct cache_query){.key = key}, &value, &size))
        return (struct choice){0};
    char start[96] = "";
    memcpy(start, value, least(size, sizeof start - 1));
    free(value);
    return parse(start);
}

/* Unlike a kernel, a record made here must win over one that was shipped. */
static struct choice read_record(struct cuda_device *device, const struct settings *settings,
                                 const struct class *class) {
    char *key = NULL;
    if (spell(device, class, &key) != STREW_OK)
        return (struct choice){0};
    struct disk disk;
    disk_init(&disk, settings, device->base.counters);
    struct cache own = disk.cache, shipped = disk.cache;
    own.read_folders = shipped.folder = "";
    struct choice choice = read_from(&own, key);
    if (!choice.way)
        choice = read_from(&shipped, key);
    free(key);
    return choice;
}

/* Prefers a choice that this runtime measured to one from disk: it may be newer, or unsaved. */
static void remember(struct cuda_device *device, uint64_t hash, struct choice choice,
                     bool is_measured) {
    library_lock();
    struct tuning_slot *slot = &device->tunings[hash % TUNING_SLOTS];
    if (is_measured || !slot->is_measured)
        *slot = (struct tuning_slot){hash, choice.way, choice.block_threads, is_measured};
    library_unlock();
}

struct choice tuning_find(struct cuda_device *device, const struct problem *problem,
                          const struct settings *settings, const struct ranking *ranking) {
    if (!device->context || settings->strategy[0] || settings->block_threads ||
        problem_has_one_way(problem))
        return (struct choice){0};
    struct class class = class_of(problem);
    uint64_t hash = XXH3_64bits(&class, sizeof class);
    library_lock();
    struct tuning_slot slot = device->tunings[hash % TUNING_SLOTS];
    library_unlock();
    struct choice choice = {slot.way, slot.block_threads};
    if (slot.class_hash != hash) {
        choice = read_record(device, settings, &class);
        remember(device, hash, choice, false);
    }
    for (int i = 0; i < ranking->serving; i++)
        if (ranking->candidates[i].way == choice.way)
            return choice;
    return (struct choice){0};
}

strew_status tuning_record(struct cuda_device *device, const struct problem *problem,
                           const struct settings *settings, struct choice choice,
                           const char *line) {
    struct class class = class_of(problem);
    remember(device, XXH3_64bits(&class, sizeof class), choice, true);
    struct text record = {0};
    struct disk disk;
    char *key = NULL;
    TRY(spell(device, &class, &key));
    text_append(&record, "strategy=%s block_threads=%u\n%s\n", choice.way->name,
                choice.block_threads, line);
    disk_init(&disk, settings, device->base.counters);
    bool is_stored =
        !record.failed && cache_put(&disk.cache, key, "strew tune", record.chars, record.length);
    free(key);
    free(record.chars);
    return record.failed ? FAIL_NO_MEMORY()
           : is_stored   ? STREW_OK
                         : disk_fail(settings, "the tuned choice");
}
