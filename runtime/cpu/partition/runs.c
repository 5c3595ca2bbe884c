#include "runtime/cpu/partition/runs.h"

int64_t group_place(const struct sorted *sorted, int64_t position) {
    if (!sorted->offsets)
        return sorted_place(sorted, position);
    int64_t place = 0;
    for (int64_t count = sorted->place_count; count > 1; count -= count / 2)
        if (sorted->offsets[place + count / 2] <= position)
            place += count / 2;
    return place;
}

struct range group_around(const struct sorted *sorted, int64_t position) {
    int64_t place = group_place(sorted, position);
    if (sorted->offsets)
        return (struct range){sorted->offsets[place], sorted->offsets[place + 1]};
    return (struct range){sorted_find(sorted, (struct range){0, position}, place),
                          sorted_find(sorted, (struct range){position, sorted->count}, place + 1)};
}

/* It does not branch on the places, because the end of a group cannot be predicted. */
static inline void runs_cut_as(struct runs *restrict runs, const void *places, struct range range,
                               bool is_wide) {
    int64_t stop = least(range.end, range.begin + FOLD_ENTRIES);
    int64_t limit = runs->limit, width = runs->width, count = 0, length = 0;
    for (int64_t at = range.begin + 1; at < stop && count < limit; at++) {
        runs->slots[at - 1 - range.begin] = count * width;
        runs->bounds[count + 1] = at;
        int64_t ends = (number_get(places, at, is_wide) != number_get(places, at - 1, is_wide)) |
                       (length == RUN_LENGTH - 1);
        length = (length + 1) & (ends - 1);
        count += ends;
    }
    if (count < limit && stop == range.end) {
        runs->slots[stop - 1 - range.begin] = count * width;
        runs->bounds[++count] = stop;
    }
    runs->count = count;
}

/* For FOLD_ENTRIES positions that are all in one group. */
static void runs_cut_evenly(struct runs *restrict runs, int64_t begin) {
    runs->count = least(runs->limit, FOLD_ENTRIES / RUN_LENGTH);
    for (int64_t r = 0; r < runs->count; r++) {
        runs->bounds[r + 1] = begin + (r + 1) * RUN_LENGTH;
        for (int64_t i = 0, slot = r * runs->width; i < RUN_LENGTH; i++)
            runs->slots[r * RUN_LENGTH + i] = slot;
    }
}

static void runs_cut_by_places(struct runs *restrict runs, const struct sorted *sorted,
                               struct range range) {
    int64_t last = range.begin + FOLD_ENTRIES - 1;
    if (last < range.end && sorted_place(sorted, last) == sorted_place(sorted, range.begin))
        runs_cut_evenly(runs, range.begin);
    else if (sorted->is_wide)
        runs_cut_as(runs, sorted->places, range, true);
    else
        runs_cut_as(runs, sorted->places, range, false);
    int64_t end = runs->bounds[runs->count];
    runs->places[0] = range.begin > 0 ? sorted_place(sorted, range.begin - 1) : -1;
    runs->places[runs->count + 1] = end < sorted->count ? sorted_place(sorted, end) : -1;
    for (int64_t r = 0; r < runs->count; r++)
        runs->places[r + 1] = sorted_place(sorted, runs->bounds[r]);
}

static void runs_cut_by_offsets(struct runs *restrict runs, const struct sorted *sorted,
                                struct range range) {
    const int64_t *offsets = sorted->offsets;
    int64_t place =
        runs->count ? run_place(runs, runs->count - 1) : group_place(sorted, range.begin);
    int64_t at = range.begin, count = 0, width = runs->width;
    runs->places[0] = offsets[place] < at ? place : -1;
    while (at < range.end && count < runs->limit) {
        while (offsets[place + 1] <= at)
            place++;
        int64_t end = least(at + RUN_LENGTH, offsets[place + 1]);
        if (end - range.begin > FOLD_ENTRIES)
            break;
        for (; width > 0 && at < end; at++)
            runs->slots[at - range.begin] = count * width;
        at = end;
        runs->bounds[++count] = end;
        runs->places[count] = place;
    }
    runs->places[count + 1] = at < offsets[place + 1] ? place : -1;
    runs->count = count;
}

void runs_cut(struct runs *runs, const struct sorted *sorted, struct range range) {
    runs->bounds[0] = range.begin;
    if (sorted->offsets)
        runs_cut_by_offsets(runs, sorted, range);
    else
        runs_cut_by_places(runs, sorted, range);
    for (int64_t r = 0; r < runs->count; r++)
        runs->arrivals[r] = runs->bounds[r + 1] - runs->bounds[r];
}
