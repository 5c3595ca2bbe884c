/* A strategy's decisions about one problem: its kernels, how they count, and their workspace. */
#ifndef STREW_RUNTIME_CUDA_SCHEDULE_SCHEDULE_H
#define STREW_RUNTIME_CUDA_SCHEDULE_SCHEDULE_H

#include "runtime/cuda/model/task.h"
#include "runtime/cuda/schedule/walk.h"
#include "runtime/jit/source/spec.h"

enum { WIDEST_PACK = 16, MOST_BLOCK_THREADS = 1024 };

/* The order in which a grouped reduction goes through the cells. */
enum cell_order { AS_IN_OUT, BY_ROWS, BY_COLUMNS };

/* See partition/buckets.h. */
struct bucketing {
    enum {
        NO_BUCKETS,
        BUCKETS_ORDER,   /* a block writes its bucket's groups */
        BUCKETS_REDUCE,  /* it reduces them instead */
        BUCKETS_AT_ONCE, /* and also finds its entries, so that one launch does it all */
    } use;
    unsigned threads;
    unsigned count, places, tile_bits, hot_limit, part_bits; /* as in buckets_argument */
    bool carries;
};

struct schedule {
    const struct way *way;
    bool in_scratch;
    bool forces_wide;
    bool forces_threads;
    bool may_cooperate;
    unsigned threads; /* in a block, for the kernels that take THREADS */

    struct units units;
    size_t alignment; /* that the kernels assume of out, data and updates */
    size_t workspace_size;
    unsigned wants_shared; /* a bit for each kernel that may take all of a block's shared memory */
    int kernel_count;
    struct kernel_spec specs[MAX_KERNELS];

    /* The last kernel starts every cell ahead of the others, which then work in place. */
    bool has_start;
    struct units start_units;

    union { /* what else a strategy must not decide anew for a shorter run */
        struct {
            uint64_t slab_packs; /* 0: whole rows */
            int columns;         /* the packs of a row that a thread takes */
        } gather;
        struct phases_argument phases;
        struct tile_argument tile;
        struct {
            bool is_dense;
            bool has_links;
            struct bucketing buckets;
            bool sorts_at_once;  /* in one launch */
            bool routes_at_once; /* one launch builds the groups and their routes */
            enum cell_order order;
            int columns; /* the packs of a row that a thread reduces */
            size_t key_bytes;
            uint64_t order_room; /* the entries that groups being built have room for */
            int sort_share;      /* the pairs that a thread brings to a tile */
        } keyed;
    };
};

/* Picks the widest pack of at most `max_bytes` that the slice allows, and the width of offsets. */
void schedule_pick_units(struct schedule *schedule, const struct problem *problem,
                         size_t max_bytes);

/* The elements of that pack. */
int pack_lanes(const struct problem *problem, size_t max_bytes);

/* The most that packs of any strategy could ask of the addresses. */
size_t widest_alignment(const struct problem *problem);

/* Whether single elements, or packs of `lanes`, are too many or too far apart for 32 bits. */
bool needs_wide_offsets(const struct problem *problem, int lanes);

/* The groups of #defines that a template takes. All take OFFSET_BITS. */
enum {
    TAKES_THREADS = 1,
    TAKES_INDEX = 2,
    TAKES_VALUES = 4,  /* the types of the load, the reduction and the store */
    GATHERED_RANK = 8, /* as RANK */
    ENTRY_RANK = 16,
    DESTINATION_RANK = 32,
    SLICE_RANK = 64,
    PLACE_RANK = 128,
    FLAT_RANKS = GATHERED_RANK | PLACE_RANK,
    KEYED_RANKS = ENTRY_RANK | DESTINATION_RANK | SLICE_RANK,
};

/* Adds a kernel. Kernels are numbered from 0, in the order they are added. */
struct kernel_spec *schedule_add(struct schedule *schedule, const char *name,
                                 const struct problem *problem, unsigned takes);

/* Defines WEIGHTS_TYPE or the like: as void if the problem lacks the operand. */
void spec_define_type(struct kernel_spec *spec, const struct problem *problem,
                      enum operand operand);

/* Every walk has at least one axis. */
void spec_define_rank(struct kernel_spec *spec, const char *name, const struct dim_set *set);

/* Call last. Adds the start kernel, unless the cells are as they should be already. */
void schedule_add_start(struct schedule *schedule, const struct problem *problem);

/* Lays out a workspace. With no base, it only adds up the size. */
struct carver {
    char *base;
    size_t size;
};

void *carve(struct carver *carver, uint64_t count, size_t bytes_each);

#endif
