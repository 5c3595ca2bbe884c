// The routes of any number of groups that are built already. Each phase is a launch of its own.
//
// The first `ranges` blocks take `range_size` groups each, and sum their slots in two steps.
#include "grouped/groups.cuh"
#include "route/routes.cuh"

extern "C" __global__ void __launch_bounds__(FEW_THREADS)
    KERNEL(phases_argument phases, groups_argument lists, Routes routes, Key *range_slots,
           u32 ranges, u64 range_size) {
    const Key *offsets = (const Key *)lists.offsets;
    Key *first_slots = (Key *)routes.offsets;
    u64 begin = blockIdx.x * range_size;
    u64 end = lesser(begin + range_size, lists.destinations + 1);
    auto slots_of = [&](u64 group) {
        return group < lists.destinations ? routes.slots_for(offsets[group + 1] - offsets[group])
                                          : Key(0);
    };

    auto sum_ranges = [&] {
        if (blockIdx.x >= ranges)
            return;
        Key own = 0, all = 0;
        for (u64 group = begin + threadIdx.x; group < end; group += FEW_THREADS)
            own += slots_of(group);
        sum_before(own, &all);
        if (threadIdx.x == 0)
            range_slots[blockIdx.x] = all;
    };

    auto clear_and_find_first_slots = [&] {
        routes.clear_from(0, lists.order_room, 0);
        if (blockIdx.x >= ranges)
            return;
        Key next = 0;
        if (blockIdx.x > 0)
            sum_before(threadIdx.x < blockIdx.x ? range_slots[threadIdx.x] : 0, &next);
        for (u64 first = begin; first < end; first += FEW_THREADS) {
            u64 group = first + threadIdx.x;
            Key all = 0;
            Key before = sum_before(slots_of(group), &all);
            if (group < end)
                first_slots[group] = next + before;
            next += all;
        }
    };

    auto place_entries = [&] {
        Groups groups(lists);
        Turn turn = turn_in_grid();
        for (u64 position = turn.first; position < groups.kept; position += turn.count) {
            Key group = groups.key(Key(position));
            routes.place(groups.entry(Key(position)), group, Key(position) - offsets[group],
                         first_slots[group]);
        }
    };

    run_phases(phases, sum_ranges, clear_and_find_first_slots, place_entries);
}
