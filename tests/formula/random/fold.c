#include "tests/formula/random/fold.h"

#include "tests/formula/random/elementwise.h"

/* What bounds the error of a reduction of floats, whatever its order. */
struct survey {
    double total;
    double magnitudes; /* this and the next count finite members only */
    double largest;
    double top; /* NaN if any is */
    double slacks;
    double most_slack;
    bool are_64ths;
};

const char *fold_name(enum fold fold) {
    return (const char *[]){"sum",  "prod", "min", "max",       "argmin",  "argmax",     "count",
                            "mean", "var",  "std", "logsumexp", "softmax", "log_softmax"}[fold];
}

enum type fold_type(enum fold fold, enum type of) {
    enum type least = fold >= FOLD_MEAN ? SINGLE : WHOLE;
    return of < least || (fold >= FOLD_ARGMIN && fold <= FOLD_COUNT) ? least : of;
}

struct group *groups_collect(struct value value, const int64_t *homes, const int64_t *entries,
                             int64_t group_count) {
    int64_t count = shape_count(value.shape);
    struct group *groups = arena_take(group_count, sizeof *groups);
    struct member *members = arena_take(count, sizeof *members);
    for (int64_t at = 0; at < count; at++)
        if (homes[at] >= 0)
            groups[homes[at]].count++;
    for (int64_t i = 0; i < group_count; i++) {
        int64_t room = groups[i].count;
        groups[i] = (struct group){value.type, 0, members};
        members += room;
    }
    for (int64_t at = 0; at < count; at++)
        if (homes[at] >= 0)
            groups[homes[at]].members[groups[homes[at]].count++] =
                (struct member){value.cells[at], entries ? entries[at] : at, at};
    return groups;
}

static double real_at(struct group group, int64_t i) {
    struct cell cell = group.members[i].cell;
    return group.type <= WHOLE ? (double)cell.whole : cell.real;
}

static struct survey survey_of(struct group group) {
    struct survey survey = {.top = -INFINITY, .are_64ths = true};
    long double total = -0.0L;
    for (int64_t i = 0; i < group.count; i++) {
        double real = real_at(group, i), magnitude = isfinite(real) ? fabs(real) : 0;
        total += real;
        survey.magnitudes += magnitude;
        survey.largest = fmax(survey.largest, magnitude);
        survey.top = isnan(real) || real > survey.top ? real : survey.top;
        survey.slacks += group.members[i].cell.slack;
        survey.most_slack = fmax(survey.most_slack, group.members[i].cell.slack);
        survey.are_64ths = survey.are_64ths && magnitude * 64 == floor(magnitude * 64);
    }
    survey.total = (double)total;
    return survey;
}

/* Rounds a result that may be off by `slack`. One that is not finite is certain. */
static struct cell about(enum type type, double real, double slack) {
    if (!isfinite(real))
        return (struct cell){.real = real};
    slack += 2 * type_rounding(type) * fabs(real) + type_tiny(type);
    if (!isfinite(type_round(type, fabs(real) + slack)))
        return UNKNOWN;
    return (struct cell){.real = type_round(type, real), .slack = slack};
}

static struct cell add_reals(struct group group, struct survey survey, double divisor) {
    if (!isfinite(type_round(group.type, 2 * survey.magnitudes)))
        return UNKNOWN;
    if (survey.slacks == 0 && survey.are_64ths && survey.magnitudes * 64 < 0x1p24)
        return divisor == 1 ? (struct cell){.real = survey.total}
                            : about(group.type, survey.total / divisor, 0);
    double slack = survey.slacks + (double)(group.count + 1) * type_rounding(group.type) *
                                       (survey.magnitudes + survey.slacks);
    return about(group.type, survey.total / divisor, slack / divisor);
}

static struct cell multiply_reals(struct group group) {
    long double product = 1;
    double above = 0, below = 0, growth = 1;
    for (int64_t i = 0; i < group.count; i++) {
        double real = real_at(group, i), slack = group.members[i].cell.slack;
        if (slack > 0 && slack >= fabs(real))
            return UNKNOWN;
        product *= real;
        if (real != 0 && isfinite(real)) {
            *(fabs(real) > 1 ? &above : &below) += fabs(log2(fabs(real)));
            growth *= 1 + slack / fabs(real) + 4 * type_rounding(group.type);
        }
    }
    if (fmax(above, below) > (group.type == DOUBLE ? 900 : 100)) /* some order leaves the range */
        return UNKNOWN;
    return about(group.type, (double)product, fabs((double)product) * (growth - 1));
}

static struct cell fold_wholes(enum fold fold, struct group group) {
    uint64_t result = fold == FOLD_PROD;
    for (int64_t i = 0; i < group.count; i++) {
        uint64_t whole = group.members[i].cell.whole;
        result = fold == FOLD_PROD ? result * whole : result + whole;
    }
    return (struct cell){.whole = (int64_t)result};
}

/* The first NaN, or else the first of the best. */
static struct member find_winner(struct group group, bool smallest) {
    struct member winner = group.members[0];
    for (int64_t i = 1; i < group.count && !isnan(winner.cell.real); i++) {
        struct cell cell = group.members[i].cell;
        struct cell low = smallest ? cell : winner.cell, high = smallest ? winner.cell : cell;
        if (group.type <= WHOLE ? low.whole < high.whole
                                : isnan(cell.real) || real_precedes(low.real, high.real))
            winner = group.members[i];
    }
    return winner;
}

static struct cell spread_of(struct group group, struct survey survey, int ddof, bool root) {
    if (group.count <= ddof)
        return (struct cell){0};
    if (survey.largest + survey.most_slack > (group.type == DOUBLE ? 1e150 : 1e16))
        return UNKNOWN;
    double count = (double)group.count, rounding = type_rounding(group.type);
    double shift =
        2 * survey.most_slack + (8 * rounding + count * type_rounding(DOUBLE)) * survey.largest;
    double variance = 0, slack = type_tiny(group.type);
    for (int64_t i = 0; i < group.count; i++) {
        double distance = fabs(real_at(group, i) - survey.total / count);
        variance += distance * distance / (count - ddof);
        slack += (2 * distance + shift) * shift / (count - ddof);
    }
    slack += 2 * (count + 4) * rounding * variance;
    if (root)
        return about(group.type, sqrt(variance),
                     sqrt(variance + slack) - sqrt(fmax(variance - slack, 0)));
    return about(group.type, variance, slack);
}

static struct cell log_of_exponentials(struct group group, struct survey survey) {
    if (!isfinite(survey.top))
        return (struct cell){.real = survey.top};
    double total = 0;
    for (int64_t i = 0; i < group.count; i++)
        total += exp(real_at(group, i) - survey.top);
    double roundings = 2 * (double)group.count + 32 + 2 * fabs(survey.top);
    return about(group.type, survey.top + log(total),
                 survey.most_slack + roundings * type_rounding(group.type));
}

static struct cell fold_members(enum fold fold, struct group group, int ddof) {
    struct survey survey = survey_of(group);
    if (isinf(survey.slacks))
        return UNKNOWN;
    switch (fold) {
    case FOLD_SUM:
        return group.type <= WHOLE ? fold_wholes(fold, group) : add_reals(group, survey, 1);
    case FOLD_PROD:
        return group.type <= WHOLE ? fold_wholes(fold, group) : multiply_reals(group);
    case FOLD_MIN:
    case FOLD_MAX: {
        struct cell best = find_winner(group, fold == FOLD_MIN).cell;
        best.slack = isfinite(best.real) ? survey.most_slack : 0;
        return best;
    }
    case FOLD_ARGMIN:
    case FOLD_ARGMAX:
        return (struct cell){.whole = find_winner(group, fold == FOLD_ARGMIN).entry};
    case FOLD_COUNT:
        return (struct cell){.whole = group.count};
    case FOLD_MEAN:
        return add_reals(group, survey, (double)group.count);
    case FOLD_VAR:
    case FOLD_STD:
        return spread_of(group, survey, ddof, fold == FOLD_STD);
    default:
        return log_of_exponentials(group, survey);
    }
}

struct cell fold_group(enum fold fold, struct group group, int ddof) {
    if (group.count == 0)
        return (struct cell){.whole = fold == FOLD_ARGMIN || fold == FOLD_ARGMAX ? -1 : 0};
    struct cell result = fold_members(fold, group, ddof);
    for (int64_t i = 0; i < group.count; i++)
        result.tainted = result.tainted || group.members[i].cell.tainted;
    return result;
}

static struct cell share_of(enum fold fold, struct group group, int64_t i, struct cell all) {
    if (isinf(all.slack))
        return UNKNOWN;
    double real = real_at(group, i);
    double logarithm = all.real == INFINITY    ? NAN
                       : all.real == -INFINITY ? -INFINITY
                                               : real - all.real;
    double slack = all.slack + group.members[i].cell.slack +
                   4 * type_rounding(group.type) * (fabs(real) + fabs(all.real));
    if (fold == FOLD_LOG_SOFTMAX)
        return about(group.type, logarithm, slack);
    if (!isfinite(logarithm))
        return about(group.type, exp(logarithm), 0);
    return slack > 1 ? UNKNOWN : about(group.type, exp(logarithm), exp(logarithm) * expm1(slack));
}

void normalise_group(enum fold fold, struct group group, struct cell *results) {
    struct cell all = fold_group(FOLD_LOGSUMEXP, group, 0);
    for (int64_t i = 0; i < group.count; i++) {
        results[group.members[i].at] = share_of(fold, group, i, all);
        results[group.members[i].at].tainted = all.tainted;
    }
}
