// Telling the host of a bad index.
#pragma once

#include "base/threads.cuh"

// Keeps the earliest call's lowest bad position. Threads that cannot improve on it never lock.
template <class Value>
void report_bad_value(const index_argument &index, i64 position, Value value, i64 extent,
                      int component) {
    fault_claim *claim = index.claim;
    i64 rank = position + (i64(index.operand) << POSITION_BITS);
    auto improves = [&] {
        u64 call = load_fresh(&claim->call);
        return call == 0 || (call == index.call && rank < load_fresh(&claim->rank));
    };
    for (; improves(); relax()) {
        if (load_fresh(&claim->lock) || atomic_compare_swap(&claim->lock, 0u, 1u))
            continue;
        fence();
        if (improves()) {
            fault_report *report = index.report;
            store_fresh(&report->call, 0ull);
            fence();
            store_fresh(&claim->rank, rank);
            store_fresh(&report->position, position);
            store_fresh(&report->value, i64(value));
            store_fresh(&report->extent, extent);
            store_fresh(&report->axis, index.first_axis + component);
            store_fresh(&report->op, index.op);
            store_fresh(&report->operand, index.operand);
            store_fresh(&report->is_unsigned, int(is_same<Value, u64>));
            fence();
            store_fresh(&claim->call, index.call);
            store_fresh(&report->call, index.call);
        }
        fence();
        store_fresh(&claim->lock, 0u);
        return;
    }
}
