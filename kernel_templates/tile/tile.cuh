// A block that holds whole lines of the table in shared memory. A line is all the places of one
// point of the batch and the slice. Each thread stays on one line, beside its team.
#pragma once

#include "access/walk.cuh"

struct Tile : tile_argument {
    u32 team_size() const { return THREADS >> line_bits; }
    Count entry_count() const { return Count(entries); }
    u32 cell_count() const { return places << line_bits << copy_bits; }

    u32 line_in_tile() const {
        return lines_are_inner ? threadIdx.x % (1u << line_bits) : threadIdx.x / team_size();
    }

    u32 rank_in_team() const {
        return lines_are_inner ? threadIdx.x >> line_bits : threadIdx.x % team_size();
    }
};

// One thread's view of its tile.
struct Line {
    Count number;
    bool exists; // the last tile may be short; threads beyond it load from the last line
    u32 rank;
    u32 team_size;
    u32 first_cell;
    u32 cell_stride;
    u32 copy_stride;
    At at;

    Line(const Tile &tile, const Walk<LINE_RANK> &lines, u32 tile_number = blockIdx.x) {
        u32 local = tile.line_in_tile();
        number = (Count(tile_number) << tile.line_bits) + local;
        exists = number < tile.lines;
        rank = tile.rank_in_team();
        team_size = tile.team_size();
        // Either way, the lanes of a warp fall into different banks.
        first_cell = tile.lines_are_inner ? local : local * tile.places << tile.copy_bits;
        copy_stride = tile.lines_are_inner ? 1u << tile.line_bits : 1;
        cell_stride = copy_stride << tile.copy_bits;
        at = lines.locate(lesser(number, Count(tile.lines - 1)));
    }

    u32 cell(u32 place, u32 copy = 0) const {
        return first_cell + place * cell_stride + copy * copy_stride;
    }

    // The thread's k-th of the team's IN_FLIGHT rows of items from `first` on. Past the end it
    // repeats the last item, which keeps loads free of branches.
    Count item(Count first, int k, Count end) const {
        return lesser(first + k * team_size + rank, end - 1);
    }
    bool has(Count first, int k, Count end) const {
        return exists && first + k * team_size + rank < end;
    }
    u32 stride() const { return IN_FLIGHT * team_size; }
};
