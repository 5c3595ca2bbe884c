// One pass of the sort, in a single sweep (Adinets and Merrill's Onesweep).
//
// A block orders a tile of pairs by digit in shared memory, learns from the tiles before it where
// each digit's run belongs, and writes the runs out. Each thread brings SHARE pairs, and thread d
// keeps the books of digit d.
#include "sort/sort.cuh"

constexpr u32 TILE = SHARE * SORT_THREADS;
constexpr u32 WARPS = SORT_THREADS / WARP;

// A tile's word of progress holds a count and one of these flags, or 0 until it has either.
constexpr Key OWN_COUNT = Key(1) << (8 * sizeof(Key) - 2); // of the digit in this tile
constexpr Key RUN_END = OWN_COUNT << 1;                    // where this tile's run ends

// Where this digit's run from the tiles before `tile` ends. They hold earlier tickets, so they
// are running, and the wait ends.
inline Key look_back(const Key *progress, u32 tile) {
    constexpr u32 WINDOW =
        SHARE < 8 ? 16 : 8; // small tiles all start at once, so they look further
    for (Key sum = 0;; tile -= WINDOW) {
        auto word = [&](u32 k) { return progress + u64(tile - lesser(k + 1, tile)) * DIGITS; };
        Key seen[WINDOW];
#pragma unroll
        for (u32 k = 0; k < WINDOW; k++)
            seen[k] = load_fresh(word(k));
#pragma unroll
        for (u32 k = 0; k < WINDOW; k++) {
            for (; seen[k] == 0; seen[k] = load_fresh(word(k)))
                relax();
            sum += seen[k] % OWN_COUNT;
            if (seen[k] & RUN_END)
                return sum;
        }
    }
}

// Wide keys seldom use their high digits. Passes drop out in pairs, so that the result still ends
// up in the right buffer, and never the first or the last.
inline bool is_needless(const sort_argument &sort, int pass) {
    int first = pass - (sort.passes - 1 - pass) % 2;
    auto is_zero = [&](int digit) { return sort.state->histogram[digit][0] == sort.state->kept; };
    return sizeof(Key) == 8 && first > 0 && pass + 1 < sort.passes && is_zero(first) &&
           is_zero(first + 1);
}

// `from.order` is NULL in the first pass, where an entry's number is its position.
extern "C" __global__ void __launch_bounds__(SORT_THREADS, blocks_for(1024, SORT_THREADS))
    KERNEL(sort_argument sort, int pass, pairs_argument from, pairs_argument to) {
    struct alignas(2 * sizeof(Key)) Pair {
        Key key, entry;
    };
    __shared__ Pair staged[TILE];
    __shared__ u32 counts[WARPS][DIGITS];
    __shared__ Key run_offsets[DIGITS];
    __shared__ u32 ticket;

    sort_state &state = *sort.state;
    if (!state.needs_sort || is_needless(sort, pass))
        return;
    Key pair_count = Key(pass == 0 ? sort.entries : state.kept);
    if (threadIdx.x == 0)
        ticket = atomic_add(&state.tickets[pass], 1u);
    for (u32 warp = 0; warp < WARPS; warp++)
        counts[warp][threadIdx.x] = 0;
    block_sync();
    u32 tile = ticket;
    if (Key(tile) * TILE >= pair_count)
        return;

    auto item = [&](u32 k) {
        return Key(tile) * TILE + (warp_id() * SHARE + k) * WARP + lane_id();
    };
    Key keys[SHARE];
#pragma unroll
    for (u32 k = 0; k < SHARE; k++)
        keys[k] = item(k) < pair_count ? load_once((const Key *)from.keys + item(k)) : NO_KEY;

    // Counting first lets later tiles go on while this one ranks its keys.
    u32 *warp_counts = counts[warp_id()];
#pragma unroll
    for (u32 k = 0; k < SHARE; k++)
        if (keys[k] != NO_KEY)
            atomic_add(&warp_counts[digit_of(keys[k], sort, pass)], 1u);
    block_sync();

    u32 digit = threadIdx.x;
    u32 run_length = 0;
#pragma unroll
    for (u32 warp = 0; warp < WARPS; warp++)
        run_length += counts[warp][digit];
    Key *progress = (Key *)sort.progress + u64(pass) * sort.tiles * DIGITS + digit;
    Key run_start = 0;
    if (tile == 0) {
        Key all = 0;
        run_start = sum_before(Key(state.histogram[pass][digit]), &all);
    }
    store_fresh(progress + u64(tile) * DIGITS,
                (tile ? OWN_COUNT : RUN_END) | (run_start + run_length));

    // From here on, `counts` holds where each warp's next pair of each digit is staged.
    u32 staged_count = 0;
    u32 staged_start = sum_before(run_length, &staged_count);
#pragma unroll
    for (u32 warp = 0, next = staged_start; warp < WARPS; warp++) {
        u32 count = counts[warp][digit];
        counts[warp][digit] = next;
        next += count;
    }
    Key entries[SHARE];
#pragma unroll
    for (u32 k = 0; k < SHARE; k++)
        entries[k] = from.order && item(k) < pair_count
                         ? load_once((const Key *)from.order + item(k))
                         : item(k);
    block_sync();

#pragma unroll
    for (u32 k = 0; k < SHARE; k++) {
        u32 own_digit = digit_of(keys[k], sort, pass);
        bool has_key = keys[k] != NO_KEY;
        u32 lanes = lanes_alike<DIGIT_BITS>(own_digit, warp_ballot(has_key));
        u32 rank = count_ones(lanes & lower_lanes());
        u32 first = 0;
        if (has_key && rank == 0)
            first = atomic_add(&warp_counts[own_digit], u32(count_ones(lanes)));
        first = from_lane(first, lowest_one(lanes));
        if (has_key)
            staged[first + rank] = {keys[k], entries[k]};
    }

    if (tile > 0 && digit >> sort.bits == 0) {
        run_start = look_back(progress, tile);
        store_fresh(progress + u64(tile) * DIGITS, RUN_END | (run_start + run_length));
    }
    run_offsets[digit] = run_start - staged_start;
    block_sync();

#pragma unroll
    for (u32 k = 0; k < SHARE; k++) {
        u32 slot = k * SORT_THREADS + threadIdx.x;
        if (slot < staged_count) {
            Pair pair = staged[slot];
            Key position = run_offsets[digit_of(pair.key, sort, pass)] + slot;
            ((Key *)to.keys)[position] = pair.key;
            ((Key *)to.order)[position] = pair.entry;
        }
    }
}
