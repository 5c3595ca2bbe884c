// The reduce stage where order is free: a state that atomics can combine. It is the total, or with
// an arg a standing.
#pragma once

#include "reduce/store.cuh"

// A value of at most 32 bits and its ordinal as one integer, which is highest for the update that
// wins a minimum or a maximum: the best value or a NaN, and of those the first. It is never 0.
struct Standing {
    static constexpr u32 SIGN = 1u << 31;
    static constexpr u32 REVERSAL = reduction == Reduce::min ? ~0u : 0;

    u64 bits;

    template <class T> static Standing of(T value, Offset ordinal) {
        u32 word = bit_cast<u32>(value), rank = word ^ (is_signed<T> ? SIGN : 0) ^ REVERSAL;
        if constexpr (is_float<T>)
            rank = value != value ? ~0u : word & SIGN ? ~word ^ REVERSAL : rank;
        return {u64(rank) << 32 | ~u32(ordinal)};
    }

    template <class T> T value() const {
        u32 rank = u32(bits >> 32) ^ REVERSAL;
        return bit_cast<T>(is_float<T> && !(rank & SIGN) ? ~rank
                                                         : rank ^ (is_signed<T> ? SIGN : 0));
    }

    Offset ordinal() const { return Offset(~u32(bits)); }
};

inline Standing combine(Standing a, Standing b) { return {greater(a.bits, b.bits)}; }
template <> inline Standing identity<Standing>() { return {0}; }

using StateLane = Select<has_arg, Standing, Wide>;
using State = Lanes<StateLane>;

inline State empty_state() {
    return State::of([](int) { return identity<StateLane>(); });
}
template <class T> bool is_identity(T lane) { return bits_of(lane) == bits_of(identity<T>()); }

template <class AnyUpdate> State state_of(AnyUpdate update) {
    auto total = total_of(update);
    if constexpr (has_arg)
        return State::of([&](int i) { return Standing::of(total.lanes[i], update.ordinal); });
    else
        return total;
}

// Stores a cell from its own value and the state of its updates. Unless it takes a mean or a count,
// `arrivals` need only tell whether there were any.
template <class T>
void settle_cell(const Operands &operands, At cell, Pack own, Lanes<T> state, u64 arrivals) {
    Accumulator accumulator;
    if (counts_self(operands))
        accumulator = {total_of(own), 1, {OWN_VALUE}};
    if constexpr (has_arg)
        accumulator.add({{state.lanes[0].template value<Wide>()}}, state.lanes[0].ordinal());
    else
        accumulator.total = operands.exclude_self ? state : combine(accumulator.total, state);
    if (arrivals || operands.leftover != LEFTOVER_KEEP)
        operands.write<ONCE>(cell.out,
                             arrivals ? finished(operands, accumulator.total, arrivals) : own);
    store_tallies(operands, cell, arrivals, [&](int i) { return accumulator.winners[i]; });
}
