// Checks the caller's offsets, of type INDEX, copies them as keys, and cuts long groups into
// pieces. Bad offsets are clamped, so that whatever follows stays inside the tensors.
#include "index.cuh"
#include "pieces.cuh"

// The component's extent is the number of entries.
extern "C" __global__ void __launch_bounds__(SORT_THREADS)
    KERNEL(Index offsets, groups_argument lists, u32 piece_blocks) {
    u64 entry_count = offsets.components[0].extent;
    auto given = [&](u64 place) -> Index::Value {
        return load_constant((const INDEX *)offsets.rules.values +
                             i64(place) * offsets.rules.component_stride);
    };
    auto clamped = [&](u64 place) { return Key(lesser(u64(given(place)), entry_count)); };

    if (blockIdx.x < piece_blocks) {
        Key row = Key(blockIdx.x) * SORT_THREADS + threadIdx.x;
        Key position = position_in_row(row);
        Search after = {position + 1, 0, Key(lists.destinations + 1)}; // the group after its own
        while (after.low < after.high)
            after.narrow(clamped(after.middle()));
        bool is_used = after.low > 0 && after.low <= lists.destinations;
        Key key = after.low - 1;
        return list_piece(lists, is_used ? piece_in_row(row, key, clamped(key), clamped(key + 1))
                                         : Piece());
    }

    u64 place = u64(blockIdx.x - piece_blocks) * SORT_THREADS + threadIdx.x;
    if (place > lists.destinations)
        return;
    ((Key *)lists.offsets)[place] = clamped(place);
    if (u64(given(place)) > entry_count || (place > 0 && given(place) < given(place - 1)))
        report_bad_value(offsets.rules, i64(place), given(place), i64(entry_count), 0);
}
