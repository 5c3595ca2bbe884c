#include "runtime/cuda/tuning.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/cuda/reducer.h"
#include "runtime/error.h"
#include "runtime/jit/disk.h"
#include "runtime/lock.h"

/* The format is part of the key, so that versions which differ in it keep separate records. */
#define FORMAT "tuning 1"

struct class {
    char key[768];
    uint64_t hash;
};

static int size_bits(const struct dim_set *set) {
    return bits_for((uint64_t)set->size);
}

/* Empty for a problem with no optional operand. */
static void describe_fused(const struct fused *fused, char *words, size_t size) {
    const struct {
        const char *name;
        strew_dtype dtype;
    } operands[] = {
        {"input", fused->input_dtype},
        {"offsets", fused->offsets_dtype},
        {"source", fused->source_dtype},
        {"weights", fused->weights_dtype},
        {"arg", fused->has_arg ? STREW_I64 : STREW_DTYPE_NONE},
        {"count", fused->has_arrivals ? STREW_I64 : STREW_DTYPE_NONE},
    };
    size_t length = 0;
    words[0] = '\0';
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++)
        if (operands[i].dtype)
            length += (size_t)snprintf(words + length, size - length, " %s=%s", operands[i].name,
                                       strew_dtype_name(operands[i].dtype));
    if (fused->source_dtype)
        snprintf(words + length, size - length, " log2(source)=%d",
                 bits_for((uint64_t)fused->source_extent));
}

/* What a custom reduction costs depends on its source. */
static void describe_reduction(const struct problem *problem, char *words, size_t size) {
    if (problem->reduce == STREW_CUSTOM)
        snprintf(words, size, "custom=0x%" PRIx64, reducer_hash(&problem->custom));
    else
        snprintf(words, size, "%s", strew_reduce_name(problem->reduce));
}

/* Problems are of one class if they differ only in index rules, in `fill`, and in sizes that round
 * up to the same powers of two. */
static void classify(const struct cuda_device *device, const struct problem *problem,
                     struct class *class) {
    static const char *const directions[] = {[DIRECTION_GATHER] = "gather",
                                             [DIRECTION_SCATTER] = "scatter",
                                             [DIRECTION_GROUP] = "group"};
    static const char *const starts[] = {
        [START_IN_PLACE] = "in-place", [START_DATA] = "data", [START_FILL] = "fill"};
    struct traffic traffic = traffic_of(problem);
    char reduction[32], fused[128];
    describe_reduction(problem, reduction, sizeof reduction);
    describe_fused(&problem->fused, fused, sizeof fused);
    struct schedule packed = {0};
    schedule_pick_units(&packed, problem, WIDEST_PACK);
    snprintf(class->key, sizeof class->key,
             FORMAT " of %s %s %s start=%s index=%sx%d%s%s%s%s%s%s word=%zu "
                    "log2(batch,entry,slice,place,runs)=%d,%d,%d,%d,%d,%d on %s",
             directions[problem->direction], strew_dtype_name(problem->dtype), reduction,
             starts[problem->start], strew_dtype_name(problem->index_dtype),
             problem->components.count, problem->exclude_self ? " exclude-self" : "",
             problem->unique ? " unique" : "", problem->sorted ? " sorted" : "",
             problem->deterministic ? " deterministic" : "", problem->has_groups ? " groups" : "",
             fused, packed.alignment, size_bits(&problem->batch), size_bits(&problem->entry),
             size_bits(&problem->slice), size_bits(&problem->place),
             bits_for((uint64_t)traffic.table_run), bits_for((uint64_t)traffic.gathered_run),
             device->base.description);
    class->hash = XXH3_64bits(class->key, strlen(class->key));
}

/* A record that names what this version cannot do counts as none. */
static struct choice parse(const char *record) {
    char name[32], digits[5], end = 0;
    if (sscanf(record, "strategy=%31s block_threads=%4[0-9]%c", name, digits, &end) != 3 ||
        end != '\n')
        return (struct choice){0};
    unsigned threads = (unsigned)strtoul(digits, NULL, 10);
    bool is_legal = threads % WARP == 0 && threads <= MOST_BLOCK_THREADS;
    return (struct choice){is_legal ? strategy_named(name) : NULL, threads};
}

static struct choice read_from(const struct cache *cache, const struct class *class) {
    void *value = NULL;
    size_t size = 0;
    if (!cache_get(cache, &(struct cache_query){.key = class->key}, &value, &size))
        return (struct choice){0};
    char start[96] = "";
    memcpy(start, value, least(size, sizeof start - 1));
    free(value);
    return parse(start);
}

/* Unlike a kernel, a record made here must win over one that was shipped. */
static struct choice read_record(struct cuda_device *device, const struct settings *settings,
                                 const struct class *class) {
    struct disk disk;
    disk_init(&disk, settings, device->base.counters);
    struct cache own = disk.cache, shipped = disk.cache;
    own.read_folders = shipped.folder = "";
    struct choice choice = read_from(&own, class);
    return choice.strategy ? choice : read_from(&shipped, class);
}

static struct tuning_slot *slot_of(struct cuda_device *device, const struct class *class) {
    return &device->tunings[class->hash % TUNING_SLOTS];
}

static bool recall(struct cuda_device *device, const struct class *class, struct choice *choice) {
    library_lock();
    struct tuning_slot slot = *slot_of(device, class);
    library_unlock();
    *choice = slot.choice;
    return slot.class_hash == class->hash;
}

/* What was read displaces no measurement, which may be newer or be on no disk. */
static void remember(struct cuda_device *device, const struct class *class, struct choice choice,
                     bool is_measured) {
    library_lock();
    struct tuning_slot *slot = slot_of(device, class);
    if (is_measured || !slot->is_measured)
        *slot = (struct tuning_slot){class->hash, choice, is_measured};
    library_unlock();
}

struct choice tuning_find(struct cuda_device *device, const struct problem *problem,
                          const struct settings *settings, const struct ranking *ranking) {
    if (!device->context || settings->strategy[0] || settings->block_threads ||
        problem_has_one_way(problem))
        return (struct choice){0};
    struct class class;
    struct choice choice;
    classify(device, problem, &class);
    if (!recall(device, &class, &choice)) {
        choice = read_record(device, settings, &class);
        remember(device, &class, choice, false);
    }
    for (int i = 0; i < ranking->serving; i++)
        if (ranking->candidates[i].strategy == choice.strategy)
            return choice;
    return (struct choice){0};
}

strew_status tuning_record(struct cuda_device *device, const struct problem *problem,
                           const struct settings *settings, struct choice choice,
                           const char *line) {
    struct class class;
    classify(device, problem, &class);
    remember(device, &class, choice, true);

    struct text text = {0};
    char *record = NULL;
    text_append(&text, "strategy=%s block_threads=%u\n%s\n", choice.strategy->name,
                choice.block_threads, line);
    TRY(text_finish(&text, &record));
    struct disk disk;
    disk_init(&disk, settings, device->base.counters);
    bool is_stored = cache_put(&disk.cache, class.key, "strew tune", record, strlen(record));
    free(record);
    return is_stored ? STREW_OK : disk_fail(settings, "the tuned choice");
}
