// A team of `share` threads in one warp joins some entries of a group, and each member one pack of
// them. Wider rows take several teams.
#pragma once

#include "formula/access.cuh"

#include "formula.cuh"

namespace formula {

constexpr auto join_totals = [](auto &total, const auto &more) { total.join(more.value); };

struct Team {
    static constexpr int STAGED = sizeof(Found) <= 16 ? 128 : 64; // entries, for each warp

    const program_argument &call;
    const Words &words;
    u32 number, member;
    Count slot, pack; // a group or a run, and a pack that it has
    bool has_slot, has_pack;
    Offset begin = 0, end = 0; // positions

    Team(const program_argument &call, const Words &words, Count warp) : call(call), words(words) {
        number = lane_id() * call.share_multiplier >> 16;
        member = lane_id() - number * call.share;
        Count item = warp * call.teams + number;
        Count inner = call.slots_are_inner ? Count(call.items) / call.parts : call.parts;
        Count outer = inner > 1 ? item / inner : item, rest = item - outer * inner;
        slot = call.slots_are_inner ? rest : outer;
        pack = (call.slots_are_inner ? outer : rest) * call.share + member;
        has_slot = number < call.teams && item < Count(call.items);
        has_pack = pack < Count(call.slot_items);
        pack = lesser(pack, Count(call.slot_items) - 1);
    }

    // The members first `find` an entry each, and leave what they found in shared memory. So an
    // index is resolved once, and the loads that follow wait for nothing. The whole warp must call
    // it.
    template <class Find, class Load> Totals reduce(Find find, Load load) const {
        __shared__ Found all_staged[FORMULA_THREADS / WARP][STAGED];
        Found *staged = all_staged[warp_id()] + number;
        int teams = call.teams, room = STAGED / WARP * call.share;
        int left = end > begin ? int(end - begin) : 0; // the caller's offsets may fall
        Totals totals;
        for (Offset first = begin; warp_ballot(left > 0); first += room, left -= room) {
            int count = lesser(left, room), done = 0;
#pragma unroll 1
            for (int i = member; i < count; i += call.share)
                staged[i * teams] = find(Integer{Order::get(words, first + i, first + i)});
            warp_sync();
            done = LANES > 8 ? 0 : add_in_rounds<IN_FLIGHT>(totals, load, staged, done, count);
            done = add_in_rounds<1>(totals, load, staged, done, count);
            warp_sync();
        }
        return totals;
    }

    // Returns the first entry that no whole round had room for.
    template <int Round, class Load>
    int add_in_rounds(Totals &totals, Load load, const Found *staged, int done, int count) const {
#pragma unroll 1
        for (; done + Round <= count; done += Round) {
            Totals loaded[Round];
#pragma unroll
            for (int k = 0; k < Round; k++)
                loaded[k] = load(staged[(done + k) * call.teams]);
#pragma unroll
            for (int k = 0; k < Round; k++)
                totals.with(loaded[k], join_totals);
        }
        return done;
    }
};

} // namespace formula
