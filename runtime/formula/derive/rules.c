#include "runtime/formula/derive/rules.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"

/* For y = operation(a, b, c): what `g` becomes for each operand. None means 0. */
static const char *const SLOPES[OPERATION_COUNT][3] = {
    [OPERATION_add] = {"d = g", "d = g"},
    [OPERATION_subtract] = {"d = g", "d = -g"},
    [OPERATION_multiply] = {"d = g * b", "d = g * a"},
    [OPERATION_divide] = {"d = g / b", "d = -(g * y / b)"},
    [OPERATION_modulo] = {"d = g", "d = -(g * (a // b))"},
    [OPERATION_power] = {"d = where((a != 0) | (b != 0), g * b * a ** (b - 1), 0)",
                         "d = where(a != 0, g * y * log(a), 0)"},
    [OPERATION_negate] = {"d = -g"},
    [OPERATION_abs] = {"d = where(a != 0, where(a < 0, -g, g), 0)"},
    [OPERATION_minimum] = {"d = where(a <= b, where(a == b, g / 2, g), 0)",
                           "d = where(b <= a, where(a == b, g / 2, g), 0)"},
    [OPERATION_maximum] = {"d = where(a >= b, where(a == b, g / 2, g), 0)",
                           "d = where(b >= a, where(a == b, g / 2, g), 0)"},
    [OPERATION_clip] = {"d = where((b <= a) & (a <= c), g, 0)",
                        "d = where((a < b) & (b <= c), g, 0)",
                        "d = where(maximum(a, b) > c, g, 0)"},
    [OPERATION_relu] = {"d = where(a > 0, g, 0)"},
    [OPERATION_leaky_relu] = {"d = g * where(a > 0, 1, b)", "d = where(a <= 0, g * a, 0)"},
    [OPERATION_sqrt] = {"d = g / (2 * y)"},
    [OPERATION_rsqrt] = {"d = -(g * y / (2 * a))"},
    [OPERATION_exp] = {"d = g * y"},
    [OPERATION_log] = {"d = g / a"},
    [OPERATION_log1p] = {"d = g / (1 + a)"},
    [OPERATION_tanh] = {"d = g * (1 - y * y)"},
    [OPERATION_sigmoid] = {"d = g * y * (1 - y)"},
    [OPERATION_erf] = {"d = g * 1.1283791670955126 * exp(-a * a)"},
    [OPERATION_sin] = {"d = g * cos(a)"},
    [OPERATION_cos] = {"d = -(g * sin(a))"},
};

static const char *const WHERE_SLOPES[3] = {NULL, "d = where(a, g, 0)", "d = where(a == 0, g, 0)"};

/* With c as b - 1, which a literal exponent can have as a literal. */
static const char SQUARE_SLOPE[] = "d = g * 2 * a", WHOLE_POWER_SLOPE[] = "d = g * b * a ** c";

/* For y = reduction(a, by=i), with b as ddof. Its slope at an entry is a factor of the group's
 * times one of the entry's own. No divisor is 0, even where the quotient goes unused, since the
 * next derivative would use it. */
#define SHARED_BY_TIES                                                                             \
    { "d = g / maximum(sum(ties(a, y[i]), by=i), 1)", "d = where(ties(a, y[i]), g, 0)" }
#define FROM_THE_MEAN "d = g * (a - mean(a, by=i)[i])"

static const struct {
    const char *of_group, *of_entry;
} FACTORS[FUNCTION_COUNT] = {
    [FUNCTION_sum] = {"d = g", "d = g"},
    [FUNCTION_mean] = {"d = g / maximum(count(by=i), 1)", "d = g"},
    [FUNCTION_min] = SHARED_BY_TIES,
    [FUNCTION_max] = SHARED_BY_TIES,
    [FUNCTION_logsumexp] = {"d = g", "d = g * softmax(a, by=i)"},
    [FUNCTION_var] = {"n = count(by=i) - b; d = where(n > 0, 2 * g / where(n > 0, n, 1), 0)",
                      FROM_THE_MEAN},
    [FUNCTION_std] = {"n = (count(by=i) - b) * y; d = where(n > 0, g / where(n > 0, n, 1), 0)",
                      FROM_THE_MEAN},
    /* One of two zeros has the other as a factor, which the second derivative needs. */
    [FUNCTION_prod] =
        {"d = g", "zero = a == 0; safe = where(zero, 1, a); zeros = sum(zero, by=i)[i]\n"
                  "other = sum(where(zero, a, 0), by=i)[i] - a\n"
                  "rest = prod(safe, by=i)[i] * where(zeros == 1, 1, where(zeros == 2, other, 0))\n"
                  "d = g * where(zero, rest, y[i] / safe)"},
};

/* The two normalisations, in reverse and forward. */
static const char SOFTMAX[] = "d = y * (g - sum(y * g, by=i)[i])",
                  LOG_SOFTMAX_REVERSE[] = "d = g - exp(y) * sum(g, by=i)[i]",
                  LOG_SOFTMAX_FORWARD[] = "d = g - sum(exp(y) * g, by=i)[i]";

static const char RULE_NAMES[] = "abcyg";

/* A rule being applied. */
struct instance {
    struct expressions *all;
    const struct grouping *grouping;
    struct syntax syntax;
    int values[MOST_NAMES];
};

static int instantiate(struct instance *instance, int number) {
    const struct phrase *phrases = instance->syntax.phrases, *phrase = &phrases[number];
    struct expressions *all = instance->all;
    int parts[3] = {0}, count = 0;
    for (int part = phrase->first; part; part = phrases[part].next)
        if (phrases[part].keyword == POSITIONAL)
            parts[count++] = instantiate(instance, part);
    switch (phrase->kind) {
    case PHRASE_NAME:
        return instance->values[phrase->code];
    case PHRASE_INTEGER:
    case PHRASE_REAL:
        return add_expression(all,
                              (struct expression){(int)phrase->kind, .integer = phrase->integer});
    case PHRASE_SUBSCRIPT:
        return spread_over(all, instance->grouping, parts[0]);
    default:
        if (phrase->kind == PHRASE_CALL && phrase->code >= FUNCTION_sum)
            return reduce_over(all, instance->grouping, phrase->code, parts[0]);
        if (phrase->kind == PHRASE_OPERATION && phrase->code == OPERATION_negate &&
            is_operation(&all->at[parts[0]], OPERATION_negate))
            return all->at[parts[0]].parts[0];
        if (phrase->kind == PHRASE_OPERATION && phrase->code == OPERATION_subtract &&
            parts[1] == integer(all, 0))
            return parts[0];
        return elementwise(all, phrase->kind, phrase->code, parts[0], parts[1], parts[2]);
    }
}

/* `given` has a value for each of RULE_NAMES. */
static int apply_rule(struct expressions *all, const char *rule, const struct grouping *grouping,
                      const int *given) {
    if (!rule || all->status != STREW_OK)
        return 0;
    struct instance *instance = calloc(1, sizeof *instance);
    all->status = instance ? syntax_parse(rule, &instance->syntax) : FAIL_NO_MEMORY();
    int result = 0;
    if (all->status == STREW_OK) {
        const struct syntax *syntax = &instance->syntax;
        instance->all = all;
        instance->grouping = grouping;
        for (int name = 0; name < syntax->name_count; name++) {
            const char *known =
                syntax->names[name][1] ? NULL : strchr(RULE_NAMES, syntax->names[name][0]);
            instance->values[name] = known ? given[known - RULE_NAMES] : 0;
        }
        for (int statement = syntax->first_statement; statement;
             statement = syntax->phrases[statement].next) {
            const struct phrase *target = &syntax->phrases[syntax->phrases[statement].first];
            result = instance->values[target->code] = instantiate(instance, target->next);
        }
    }
    free(instance ? instance->syntax.phrases : NULL);
    free(instance);
    return result;
}

static int apply_inside_masks(struct expressions *all, const char *rule, const int *parts, int y,
                              int g, int masks_left) {
    if (masks_left == 0 || !is_masked(all, g))
        return apply_rule(all, rule, NULL, (int[]){parts[0], parts[1], parts[2], y, g});
    return masked(all, all->at[g].parts[0],
                  apply_inside_masks(all, rule, parts, y, all->at[g].parts[1], masks_left - 1));
}

int times_slope(struct expressions *all, int expression, int part, int g) {
    struct expression own = all->at[expression];
    if (own.kind == PHRASE_CAST) /* rounding has no slope of its own */
        return g;
    const char *rule = own.kind == PHRASE_CALL ? WHERE_SLOPES[part] : SLOPES[own.code][part];
    const struct expression *exponent = &all->at[own.parts[1]];
    if (is_operation(&own, OPERATION_power) && exponent->kind == PHRASE_INTEGER &&
        exponent->integer > 0) {
        rule = exponent->integer == 2 ? SQUARE_SLOPE : WHOLE_POWER_SLOPE;
        own.parts[2] = integer(all, exponent->integer - 1);
    }
    for (int i = own.kind == PHRASE_CALL; i < 3; i++)
        own.parts[i] = as_wide_as(all, own.parts[i], own.parts[i], expression);
    return apply_inside_masks(all, rule, own.parts, expression, g, MOST_MASKS);
}

static int apply_to(struct expressions *all, const char *rule, const struct reduction *reduction,
                    int g) {
    int ddof = reduction->grouping.keywords[KEYWORD_ddof];
    return apply_rule(
        all, rule, &reduction->grouping,
        (int[]){reduction->value, ddof ? ddof : integer(all, 0), 0, reduction->result, g});
}

int pull_through_reduction(struct expressions *all, const struct reduction *reduction, int g) {
    enum function function = reduction->function;
    const struct grouping *grouping = &reduction->grouping;
    if (normalises(function))
        g = apply_to(all, function == FUNCTION_softmax ? SOFTMAX : LOG_SOFTMAX_REVERSE, reduction,
                     g);
    else
        g = apply_to(
            all, FACTORS[function].of_entry, reduction,
            spread_over(all, grouping, apply_to(all, FACTORS[function].of_group, reduction, g)));
    return only_arrivals(all, grouping, g);
}

int push_through_reduction(struct expressions *all, const struct reduction *reduction, int t) {
    enum function function = reduction->function;
    const struct grouping *grouping = &reduction->grouping;
    if (normalises(function))
        return only_arrivals(all, grouping,
                             apply_to(all,
                                      function == FUNCTION_softmax ? SOFTMAX : LOG_SOFTMAX_FORWARD,
                                      reduction, t));
    t = reduce_over(all, grouping, FUNCTION_sum,
                    apply_to(all, FACTORS[function].of_entry, reduction, t));
    return apply_to(all, FACTORS[function].of_group, reduction, t);
}
