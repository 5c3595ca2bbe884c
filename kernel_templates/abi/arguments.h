/* The kernels' arguments, in plain C: the host fills these structs and the templates read them. */
#ifndef STREW_KERNEL_ABI_ARGUMENTS_H
#define STREW_KERNEL_ABI_ARGUMENTS_H

#include "abi/operands.h"

/* A kernel of rank n takes the first n of the host's array of these, outermost first. */
struct axis_argument {
    unsigned long long extent;
    unsigned long long multiplier; /* with `shift`, divides by the extent */
    unsigned long long shift;
    long long stride[KERNEL_COLUMN_COUNT]; /* of a PACKED operand, in packs */
};

/* What cells that no update reaches are left with. */
enum leftover { LEFTOVER_KEEP, LEFTOVER_DATA, LEFTOVER_FILL };

/* In a kernel with a source index, an index_argument for that follows. */
struct operands_argument {
#define OPERAND_ADDRESS(id, name, ...) void *name;
    OPERANDS(OPERAND_ADDRESS)
    unsigned long long fill[2];
    long long source_stride;   /* in the updates */
    long long arg_lane_stride; /* between the elements of a pack */
    int leftover;
    int exclude_self;
};

enum { POSITION_BITS = 38 };

/* In device memory: which bad index is the one to report so far. */
struct fault_claim {
    unsigned long long call; /* 0: none */
    long long rank;          /* the operand, above the position */
    unsigned lock;
};

/* In pinned host memory, so that the host can look without waiting. */
struct fault_report {
    unsigned long long call; /* 0: none. Written last */
    long long position;
    long long value;
    long long extent;
    int axis;
    int op;
    int operand;
    int is_unsigned;
};

enum outside { OUTSIDE_REPORT, OUTSIDE_SKIP, OUTSIDE_CLAMP, OUTSIDE_WRAP };

struct component_argument {
    unsigned long long extent;
    unsigned long long plain_extent; /* below it, value - base is exact even modulo 2^64 */
    unsigned long long wrap_shift;   /* -base, modulo the extent */
    unsigned long long reciprocal;   /* (2^64 - 1) / extent, for a wrap */
};

/* Followed by a component_argument for each component. */
struct index_argument {
    const void *values;
    long long component_stride;
    unsigned long long keys_per_place; /* keys number the destinations of all batches */
    long long padding;                 /* if there is none: base - 1, which is never plain */
    long long base;
    int has_padding;
    int from_end;
    int outside;
    int op;
    int first_axis;
    int operand; /* a call's lower operands are reported first */
    unsigned long long call;
    struct fault_claim *claim;
    struct fault_report *report;
};

enum {
    WARP = 32,
    IN_FLIGHT = 4, /* loads that a thread starts before it uses the first */
    RUN_BITS = 6,  /* the deterministic order reduces runs of 64, level by level */
    RUN = 1 << RUN_BITS,
    START_THREADS = 128, /* in a block of flat/start.cu */
};

/* The threads that a multiprocessor of that architecture holds. */
#define RESIDENT_THREADS_OF(sm)                                                                    \
    ((sm) < 80 || (sm) == 107                                 ? 1024                               \
     : (sm) == 80 || (sm) == 90 || (sm) == 100 || (sm) == 103 ? 2048                               \
                                                              : 1536)

/* The phases that a launch runs. It can only run several if its blocks are resident together. */
struct phases_argument {
    int first, last;
};

/* The tile strategy. */

struct tile_argument {
    unsigned long long lines;
    unsigned long long entries; /* of a line */
    unsigned places;            /* of a line, or of a shard */
    unsigned shards;            /* a line that no block can hold is cut into these */
    unsigned line_places;       /* of all its shards */
    unsigned long_cells;        /* that an ordered tile has records for */
    unsigned line_bits;         /* a tile has 2^line_bits lines */
    unsigned copy_bits;         /* and keeps 2^copy_bits copies of each cell */
    unsigned hot_copies;        /* of each of TILE_HOT_CELLS: one for each warp, or none */
    unsigned splits;            /* blocks that share a tile's entries */
    unsigned parking_span;      /* in rounds of a thread; see contention.cuh */
    int lines_are_inner;        /* neighbours in memory are in different lines */
};

/* Tables of `cells` states and counts of arrivals, one for each split. */
struct partials_argument {
    void *states;
    unsigned *arrivals;
    unsigned long long cells;
    unsigned splits;
};

/* Of an ordered tile. A cell's tally has 16 bits, for its latest run's length and its record. */
enum {
    ORDERED_CLAIMS = 4096,
    TALLY_RUN_BITS = RUN_BITS + 1,
    MOST_LONG_CELLS = (1 << (16 - TALLY_RUN_BITS)) - 1,
};

enum {
    TILE_HOT_CELLS = 64,
    TILE_RESIDENT_THREADS = 1536,
    MERGE_THREADS = 256,
    MOST_MERGE_THREADS = 1024
};

/* The atomic strategy. */

enum { ATOMIC_THREADS = 512, ATOMIC_RESIDENT_THREADS = 1536, HOT_SLOTS = 1024 };

/* What it takes to make the cells' own values not count. */
enum exclusion {
    EXCLUDE_NOTHING,
    EXCLUDE_BY_TOUCH, /* a phase ahead sets the cells that are reached to the identity */
    EXCLUDE_BY_WATCH, /* a float sum into +0 is right unless a -0 arrives */
};

struct atomic_argument {
    unsigned long long items;
    unsigned long long block_items;
    /* If cells start as +0 and must not count: set to the call's number by a sum that meets a -0.
     */
    unsigned long long *zero_watch;
    unsigned *arrivals; /* of each cell, or NULL */
    unsigned rival;     /* how far away the nearest item is that can want the same cell */
    unsigned hot_rows;  /* that a block has slots for; 0: it keeps no hot cells */
    unsigned row_packs;
    unsigned parking_span; /* in items of a thread; see contention.cuh */
};

/* The winner strategy: a table of the latest entry, plus one, for each destination. */
struct winners_argument {
    unsigned *entries;
    unsigned *keys;     /* of a hash table, plus one. NULL: a destination's slot is its key */
    unsigned *arrivals; /* NULL unless the call has a count */
    unsigned slots;
};

enum { MARKED_RESIDENT_THREADS = 1024 };

/* The map strategy. */

struct map_argument {
    int factor;
    int adds;
};

enum { MAP_LANES = 4 };

/* The small strategy. */

enum { SMALL_ENTRIES = 1024, SMALL_WARPS = 8 };

/* The grouped strategy. */

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    MAX_PASSES = 8,
    SORT_THREADS = DIGITS,
    KEYS_PER_THREAD = 8, /* of the kernels that only stream through them */
    FEW_THREADS = 1024,
    FEW_SHARE = 127, /* the entries that a block of sort/few.cu puts in place: a full tree */
    OFFSET_CHUNK = 32,
    JOIN_THREADS = 128,
    LISTED_LEVELS = 2, /* of pieces; grouped/join.cu finds the higher ones from these */
};

/* Zeroed before each sort. */
struct sort_state {
    unsigned long long kept; /* entries that are not skipped */
    unsigned needs_sort;
    unsigned tickets[MAX_PASSES];
    unsigned piece_count[LISTED_LEVELS];
    unsigned hot_count, part_count; /* of a bucket partition */
    unsigned long long histogram[MAX_PASSES][DIGITS];
};

struct sort_argument {
    struct sort_state *state;
    void *progress; /* a word for each pass, tile and digit */
    unsigned long long entries;
    unsigned tiles;
    int passes;
    int bits;        /* of the key, in each pass */
    int always_sort; /* even keys that are in order already */
};

struct pairs_argument {
    void *keys;
    void *order;
};

/* A row of packs for each piece. */
struct group_partials_argument {
    void *totals;
    unsigned long long *contributions; /* one for a pack, with a source index */
    long long *winners;                /* one for an element, with arg */
    unsigned long long row_packs;
};

enum { PIECE_KEYS = 4 }; /* the size of a Piece of groups.cuh */

struct groups_argument {
    struct sort_state *state;
    struct pairs_argument sorted;
    const void *unsorted_keys; /* stand in for `sorted` unless the state needs a sort */
    void *entry_keys;          /* of prepared groups being built; else NULL */
    void *offsets;             /* NULL where destinations far outnumber entries */
    void *pieces;              /* LISTED_LEVELS lists */
    unsigned long long pieces_per_level;
    unsigned long long destinations;
    unsigned long long order_room; /* of prepared groups, whose order ends in -1; else 0 */
};

/* The bucket partition. A bucket is a range of destinations. */

enum {
    BUCKET_BITS = 11,
    /* Also the most destinations of one. The next number stands for none. */
    MOST_BUCKETS = (1 << BUCKET_BITS) - 1,
    SPLIT_THREADS = 512,
    SPLIT_BATCH = 4, /* the entries that a thread resolves at once */
    SPLIT_TILE_BITS = 14,
    BUCKET_THREADS = 512, /* unless buckets are too large for that */
    MOST_BUCKET_THREADS = 1024,
    BUCKET_SHARE = 16, /* the most entries that a thread brings to a bucket */
};

/* A bucket that is too much for one block. */
struct hot_bucket {
    unsigned bucket;
    unsigned begin, count; /* its sorted positions */
    unsigned first_part;
};

/* A share of a hot bucket. */
struct bucket_part {
    unsigned hot;
    unsigned tile, skip; /* it starts so far into the bucket's run in that tile */
};

struct buckets_argument {
    /* Tile by tile, and within one by bucket. A word has an entry's destination in its bucket,
     * above its number in its tile. */
    unsigned *words;
    void *carried;          /* NULL, or the updates in that same order */
    unsigned short *starts; /* of the buckets' runs, in a row of `row` for each tile */
    struct hot_bucket *hot;
    struct bucket_part *parts;
    unsigned *part_counts; /* a row of `places` for each part */
    unsigned entries, tiles, tile_bits, row;
    unsigned count;             /* of the buckets */
    unsigned places;            /* the destinations of each */
    unsigned multiplier, shift; /* divide by those */
    unsigned hot_limit;         /* a bucket with more entries is hot */
    unsigned part_bits;         /* and is cut into parts of 2^part_bits */
    unsigned team_bits;         /* 2^team_bits threads share a run */
};

/* As struct routes and struct routing of runtime/problem/problem.h. */
struct routes_argument {
    void *inverse;
    void *offsets;
    void *order;
    void *block_places;
    unsigned long long block_size;
    unsigned long long capacity;
    unsigned long long blocks;
};

#endif
