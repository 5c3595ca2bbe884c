/* A strategy's decisions about one problem: its kernels, how they count, and their workspace. */
#ifndef STREW_RUNTIME_CUDA_SCHEDULE_H
#define STREW_RUNTIME_CUDA_SCHEDULE_H

#include "runtime/cuda/sizes.h"
#include "runtime/cuda/walk.h"
#include "runtime/jit/jit.h"

enum { MAX_KERNELS = 8, WIDEST_PACK = 16 };

/* The order in which a grouped reduction goes through the cells. */
enum cell_order { AS_IN_OUT, BY_ROWS, BY_COLUMNS };

struct schedule {
    const struct strategy *strategy;
    bool forces_wide;
    bool forces_threads;
    bool may_cooperate;
    unsigned threads; /* in a block, for the kernels that take THREADS */

    struct units units;
    size_t alignment; /* that the kernels assume of out, data and updates */
    size_t workspace_size;
    size_t shared_bytes; /* dynamic, of the first kernel */
    int kernel_count;
    struct kernel_spec specs[MAX_KERNELS];

    /* The last kernel copies or fills out ahead of the others, which then work in place. */
    bool has_start;
    struct units start_units;

    union {                  /* what else a strategy must not decide anew for a shorter run */
        uint64_t slab_packs; /* of a gather; 0: whole rows */
        struct tile_argument tile;
        struct {
            bool is_dense;
            bool has_links;
            bool sorts_at_once; /* in one launch */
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

/* The elements of the widest pack that the slice allows. */
int widest_pack_lanes(const struct problem *problem);

/* Whether single elements, or packs of `lanes`, are too many or too far apart for 32 bits. */
bool needs_wide_offsets(const struct problem *problem, int lanes);

/* The groups of #defines that a template takes. */
enum {
    TAKES_THREADS = 16,
    TAKES_FUSED = 32,    /* options.cuh */
    TAKES_OFFSETS = 1,   /* walk.cuh */
    TAKES_INDEX = 2 | 1, /* index.cuh */
    TAKES_PACK = 4,      /* pack.cuh, moving bits */
    TAKES_REDUCE = 8 | 4 /* arithmetic.cuh */
};

/* Adds a kernel. Kernels are numbered from 0, in the order they are added. */
struct kernel_spec *schedule_add(struct schedule *schedule, const char *name,
                                 const struct problem *problem, unsigned takes);

void spec_define(struct kernel_spec *spec, const char *name, const char *value);
void spec_define_number(struct kernel_spec *spec, const char *name, int value);

/* Defines ENTRY_RANK, DESTINATION_RANK, SLICE_RANK, RANK or PLACE_RANK as the problem has it. */
enum { RANK_ENTRY = 1, RANK_DESTINATION = 2, RANK_SLICE = 4, RANK_GATHERED = 8, RANK_PLACE = 16 };
void spec_define_ranks(struct kernel_spec *spec, const struct problem *problem, unsigned ranks);

/* Call last. Adds the start kernel, unless the scatter is in place or has no cells. */
void schedule_add_start(struct schedule *schedule, const struct problem *problem);

/* Lays out a workspace. With no base, it only adds up the size. */
struct carver {
    char *base;
    size_t size;
};

void *carve(struct carver *carver, uint64_t count, size_t bytes_each);

#endif
