// A scatter that reduces whole lines in shared memory, in any order. LANES is 1.
//
// A block that has all of a tile's entries writes each cell once. Blocks that split them leave
// partial totals for tile_merge.cu.
#include "contention.cuh"
#include "index.cuh"
#include "tile.cuh"

// The totals, then words that tell how many updates arrived.
//
// A mean counts them. Elsewhere it only matters whether any did, and a total that has left the
// identity shows that. So a bit is set only in the rare case that an update leaves it there.
struct Cells {
    static constexpr bool counts = reduction == Reduce::mean;
    Wide *totals = (Wide *)shared_memory();
    u32 *arrivals;

    explicit Cells(u32 count) : arrivals((u32 *)(totals + count)) {
        for (u32 cell = threadIdx.x; cell < count; cell += THREADS)
            totals[cell] = identity();
        for (u32 word = threadIdx.x; word < (counts ? count : (count + 31) / 32); word += THREADS)
            arrivals[word] = 0;
    }

    static bool is_identity(Wide value) { return bits_of(value) == bits_of(identity()); }

    void add(u32 cell, Wide value, u32 count) {
        Wide total = atomic_combine(&totals[cell], value);
        if (counts)
            atomic_add(&arrivals[cell], count);
        else if (is_identity(total))
            atomic_or(&arrivals[cell / 32], 1u << cell % 32);
    }

    // Exact for a mean, and otherwise just nonzero if any arrived.
    u32 arrived(u32 cell) const {
        if (counts)
            return arrivals[cell];
        return !is_identity(totals[cell]) || (arrivals[cell / 32] >> cell % 32 & 1);
    }
};

constexpr u32 NO_CELL = ~0u;

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(1536, THREADS))
    KERNEL(Tensors tensors, Index index, Walk<LINE_RANK> lines, Walk<ENTRY_RANK> entries,
           Walk<PLACE_RANK> places, Tile tile, partials_argument partials) {
    Cells cells(tile.cell_count());
    Line line(tile, lines);
    u32 split = blockIdx.x % tile.splits;
    u32 copies = 1u << tile.copy_bits;
    // How far away the nearest lane is that can want the same cell.
    u32 rival = (tile.lines_are_inner ? 1u << tile.line_bits : 1u) * copies;
    block_sync();

    for (u32 first = split * line.stride(); first < tile.entries;
         first += tile.splits * line.stride()) {
        auto at = [&](int k) {
            return line.at + entries.locate(lesser(line.item(first, k), tile.entries - 1));
        };
        Pack packs[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            packs[k] = tensors.read_update(at(k).updates);
        Count place[IN_FLIGHT];
        index.resolve(place, at);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            bool arrives = place[k] != SKIPPED && line.exists && line.item(first, k) < tile.entries;
            u32 cell = arrives ? line.cell(u32(place[k])) + (line.rank & (copies - 1)) : NO_CELL;
            Wide value = widen(packs[k].lanes[0]);
            u32 count = 1;
            if (rival < WARP && is_crowded(from_lane(cell, lane_id() + rival) == cell && arrives))
                count = fold_equal_lanes(cell, value);
            if (arrives && count)
                cells.add(cell, value, count);
        }
    }
    block_sync();

    for (u32 place = line.rank; place < tile.places && line.exists; place += line.team_size) {
        Wide total = identity();
        u32 arrivals = 0;
        for (u32 i = 0; i < copies; i++) {
            u32 cell =
                line.cell(place) + ((place + i) & (copies - 1)); // lanes start in different banks
            total = combine(total, cells.totals[cell]);
            arrivals += cells.arrived(cell);
        }
        if (!partials.totals) {
            settle_cell(tensors, line.at + places.locate(place), {{total}}, arrivals);
            continue;
        }
        u64 cell = tile.lines_are_inner ? place * tile.lines + line.number
                                        : u64(line.number) * tile.places + place;
        ((Wide *)partials.totals)[split * partials.cells + cell] = total;
        partials.arrivals[split * partials.cells + cell] = arrivals;
    }
}
